package tracer

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

// namedSource delivers its name when it starts, and notes when it is closed.
type namedSource struct {
	Source
	name string
	log  chan<- string
}

func (s *namedSource) Run(ctx context.Context, deliver func(event.Event)) error {
	deliver(&event.Load{Path: s.name})
	<-ctx.Done()
	return nil
}

func (s *namedSource) Close() { s.log <- "closed " + s.name }

func TestARelayHandsOverOnlyToASourceThatOpens(t *testing.T) {
	log := make(chan string, 8)
	r := newRelay(&namedSource{name: "first", log: log}, func(err error) { t.Error(err) }, func(selectors []selector.Selector) (Source, error) {
		if len(selectors) == 0 {
			return nil, errors.New("refused")
		}
		return &namedSource{name: selectors[0].Value, log: log}, nil
	})
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer stop()
		if r.Select(nil) == nil || r.Select([]selector.Selector{{Value: "second"}}) != nil {
			t.Error("Select must fail just when the source can't open")
		}
	}()
	err := r.Run(ctx, func(e event.Event) {
		if load, ok := e.(*event.Load); ok {
			log <- "ran " + load.Path
		} else if _, ok := e.(*event.Release); ok {
			log <- "released"
		}
	})
	r.Close()
	close(log)
	var got []string
	for line := range log {
		got = append(got, line)
	}
	if want := []string{"ran first", "closed first", "released", "ran second", "closed second"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
