package tracer

import (
	"context"
	"errors"
	"fmt"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

// Reselectable returns a source that can change its agents: the given source if it can, or else a relay around it.
func Reselectable(source Source, request Request) (Source, Reselecter) {
	if agents, can := source.(Reselecter); can {
		return source, agents
	}
	r := newRelay(source, request.warn, func(selectors []selector.Selector) (Source, error) {
		request.Selectors = selectors
		return Open(request)
	})
	return r, r
}

// relay changes the agents of a source that is no Reselecter, by handing over to a new
// source. Open spans end as unfinished, and the new source adopts the processes that still run.
type relay struct {
	Source
	open    func([]selector.Selector) (Source, error)
	warn    func(error)
	next    chan Source
	stopped chan struct{}
}

func newRelay(first Source, warn func(error), open func([]selector.Selector) (Source, error)) *relay {
	return &relay{Source: first, open: open, warn: warn, next: make(chan Source), stopped: make(chan struct{})}
}

// Select opens the successor first, so that a mistake leaves the old source running.
func (r *relay) Select(selectors []selector.Selector) error {
	successor, err := r.open(selectors)
	if err != nil {
		return err
	}
	select {
	case r.next <- successor:
		return nil
	case <-r.stopped:
		successor.Close()
		return errors.New("tracing has stopped")
	}
}

func (r *relay) Run(ctx context.Context, deliver func(event.Event)) error {
	defer close(r.stopped)
	for {
		successor, err := r.runCurrent(ctx, deliver)
		if successor == nil {
			return err
		}
		if err != nil {
			r.warn(fmt.Errorf("the tracer of the old selectors ended badly: %w", err))
		}
		r.Close()
		r.Source = successor
		deliver(&event.Release{})
	}
}

// runCurrent runs the present source until it ends or has a successor.
func (r *relay) runCurrent(ctx context.Context, deliver func(event.Event)) (Source, error) {
	ctx, stop := context.WithCancel(ctx)
	handed := make(chan Source, 1)
	go func() {
		defer stop()
		select {
		case successor := <-r.next:
			handed <- successor
		case <-ctx.Done():
			handed <- nil
		}
	}()
	err := r.Source.Run(ctx, deliver)
	stop()
	return <-handed, err
}
