package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/collector/span"
)

// reselecter is a source that can change its agents while it runs.
type reselecter interface {
	Select([]selector.Selector) error
}

// reloadOn reads the agents again at each signal, until ctx is done.
func reloadOn(ctx context.Context, signals <-chan os.Signal, source reselecter, flags *watchFlags, log zerolog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if count, err := reload(source, flags); err != nil {
			log.Error().Msg("the reload failed, and the agents stay as they were: " + span.Printable(err.Error()))
		} else {
			log.Info().Int("selectors", count).Msg("reloaded the agents")
		}
	}
}

func reload(source reselecter, flags *watchFlags) (selectors int, err error) {
	file, err := checkedConfig(flags.config)
	if err != nil {
		return 0, err
	}
	// An editor that is halfway through saving leaves an empty file.
	all := slices.Concat(flags.selectors, file.Agents)
	if len(all) == 0 {
		return 0, errors.New(flags.config + " names no agents")
	}
	return len(all), source.Select(all)
}
