package main

import (
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/etw"
)

func openSource(request sourceRequest) (liveSource, error) {
	log := serviceLog()
	if len(request.selectors) == 0 { // it is not the service that asks
		log = commandLog()
	}
	warn := func(err error) { log.Warn().Msg(span.Printable(err.Error())) }
	return etw.Open(etw.Options{Families: request.families, Selectors: request.selectors, Warn: warn})
}

func openInspector() (inspector, error) { return etw.NewInspector(), nil }
