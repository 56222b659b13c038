package main

import (
	"fmt"
	"runtime"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

func openSource(event.Families, []selector.Selector) (liveSource, error) {
	return nil, fmt.Errorf("there is no tracer for %s yet: trace on Linux; 'kinspan show' works here", runtime.GOOS)
}

func openInspector() (inspector, error) {
	return nil, fmt.Errorf("processes can't be inspected on %s", runtime.GOOS)
}
