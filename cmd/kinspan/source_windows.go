package main

import (
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/etw"
)

func openSource(families event.Families, selectors []selector.Selector) (liveSource, error) {
	log := serviceLog()
	if len(selectors) == 0 { // only run has none
		log = commandLog()
	}
	warn := func(err error) { log.Warn().Msg(span.Printable(err.Error())) }
	return etw.Open(etw.Options{Families: families, Selectors: selectors, Warn: warn})
}

func openInspector() (inspector, error) { return etw.NewInspector(), nil }
