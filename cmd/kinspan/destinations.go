package main

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters"
	"github.com/kinspan/kinspan/exporters/jsonl"
	"github.com/kinspan/kinspan/exporters/otlp"
)

// How long the last spans may take. A backend that doesn't answer must not hold
// up a command's caller, but a pager on the terminal may take its time.
const (
	backendPatience = 3 * time.Second
	localPatience   = time.Minute
)

// destinations are all the places that spans go.
type destinations struct {
	log     zerolog.Logger
	options exporters.QueueOptions
	queues  []queue
}

type queue struct {
	*exporters.Queue
	role     string
	patience time.Duration
}

func (d *destinations) add(role, name string, to exporters.Destination, patience time.Duration) {
	d.queues = append(d.queues, queue{exporters.NewQueue(name, to, d.log, d.options), role, patience})
}

func (d *destinations) addTerminal(to exporters.Destination) {
	d.add("terminal", "the terminal", to, localPatience)
}

// stats are keyed by role: backend, file or terminal.
func (d *destinations) stats() map[string]exporters.Stats {
	stats := make(map[string]exporters.Stats, len(d.queues))
	for _, q := range d.queues {
		stats[q.role] = q.Stats()
	}
	return stats
}

// addFromFlags opens the backend and the file. The file comes last, so that no other mistake costs its content.
func (d *destinations) addFromFlags(ctx context.Context, flags *traceFlags, openFile func(string) (*jsonl.Writer, error)) error {
	if otlp.Configured(flags.otlp) {
		backend, err := otlp.New(ctx, flags.otlp)
		if err != nil {
			return err
		}
		d.add("backend", backend.String(), backend, backendPatience)
	}
	if flags.output != "" {
		file, err := openFile(flags.output)
		if err != nil {
			return err
		}
		d.add("file", flags.output, file, localPatience)
	}
	return nil
}

func (d *destinations) export(spans []*span.Span) {
	for _, q := range d.queues {
		q.Push(spans)
	}
}

// close flushes them all at once, logs what didn't arrive, and reports whether all did.
func (d *destinations) close(ctx context.Context) (whole bool) {
	errs := make([]error, len(d.queues))
	var closed sync.WaitGroup
	for i, q := range d.queues {
		closed.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, q.patience)
			defer cancel()
			errs[i] = q.Close(ctx)
		})
	}
	closed.Wait()
	whole = true
	for _, err := range errs {
		if err != nil {
			whole = false
			d.log.Error().Msg(span.Printable(err.Error()))
		}
	}
	return whole
}
