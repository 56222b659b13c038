package main

import (
	"github.com/kinspan/kinspan/bpf"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

func openSource(families event.Families, selectors []selector.Selector) (liveSource, error) {
	return bpf.Open(bpf.Options{Families: families, Selectors: selectors})
}

func openInspector() (inspector, error) { return bpf.OpenInspector() }
