package main

import (
	"context"
	"errors"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

// relay changes the agents of a source that can't, by handing over to a new
// one. Open spans end as unfinished, and the new source adopts what still runs.
type relay struct {
	liveSource
	open    func([]selector.Selector) (liveSource, error)
	next    chan liveSource
	stopped chan struct{}
}

func newRelay(first liveSource, open func([]selector.Selector) (liveSource, error)) *relay {
	return &relay{liveSource: first, open: open, next: make(chan liveSource), stopped: make(chan struct{})}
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
		successor, err := r.leg(ctx, deliver)
		if successor == nil {
			return err
		}
		r.Close()
		r.liveSource = successor
		deliver(&event.Release{})
	}
}

// leg runs the present source until it ends or has a successor.
func (r *relay) leg(ctx context.Context, deliver func(event.Event)) (liveSource, error) {
	ctx, stop := context.WithCancel(ctx)
	handed := make(chan liveSource, 1)
	go func() {
		defer stop()
		select {
		case successor := <-r.next:
			handed <- successor
		case <-ctx.Done():
			handed <- nil
		}
	}()
	err := r.liveSource.Run(ctx, deliver)
	stop()
	return <-handed, err
}
