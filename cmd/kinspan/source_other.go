//go:build !linux && !windows && !freebsd

package main

import (
	"fmt"
	"runtime"
)

func openSource(sourceRequest) (liveSource, error) {
	return nil, fmt.Errorf("there is no tracer for %s: 'kinspan show' and 'kinspan replay' work here", runtime.GOOS)
}

func openInspector() (inspector, error) {
	return nil, fmt.Errorf("processes can't be inspected on %s", runtime.GOOS)
}
