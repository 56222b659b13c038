package inspect

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

type query struct {
	run  func(*View)
	done func(error)
}

// batch runs queries, in order, against one view.
type batch struct {
	began   time.Time
	queries []*query
	// claimed counts the queries that run has begun, or that have been taken back.
	claimed atomic.Int64
	// current is when run began its latest query, as an offset from began.
	current  atomic.Int64
	outcomes chan error
	ended    atomic.Bool
	// queries[delivered:kept] are still to be delivered. Only the Runner's goroutine uses these two fields.
	delivered, kept int
}

func newBatch(queries []*query) *batch {
	b := &batch{began: time.Now(), queries: queries, outcomes: make(chan error, len(queries)), kept: len(queries)}
	b.claimed.Store(1) // the first query can't be taken back, so a slow opening of the view counts against it
	return b
}

func (b *batch) run(inspector event.Inspector, args redact.Mode, ended chan<- struct{}) {
	raw, err := inspector.Look()
	view := NewView(raw, args)
	for i := 0; i < len(b.queries); i = int(b.claimed.Add(1)) - 1 {
		if err != nil {
			b.outcomes <- err
			continue
		}
		b.queries[i].run(view)
		b.queries[i].run = nil // or what each look worked out would be kept until the whole batch ends
		b.current.Store(int64(time.Since(b.began)))
		b.outcomes <- raw.Err()
		if raw.Err() != nil {
			break // the remaining queries get a fresh view
		}
	}
	b.ended.Store(true)
	select {
	case ended <- struct{}{}:
	default:
	}
}

func (b *batch) isPending() bool { return b.delivered < b.kept }

func (b *batch) runningFor() time.Duration {
	return time.Since(b.began) - time.Duration(b.current.Load())
}

// results yields the queries that have finished since the last call.
func (b *batch) results() iter.Seq2[*query, error] {
	return func(yield func(*query, error) bool) {
		for b.isPending() && len(b.outcomes) > 0 {
			b.delivered++
			if !yield(b.queries[b.delivered-1], <-b.outcomes) {
				return
			}
		}
	}
}

// takeBack returns the queries that run has not begun, and never will.
func (b *batch) takeBack() []*query {
	begun := min(int(b.claimed.Swap(int64(len(b.queries)))), b.kept)
	rest := slices.Clone(b.queries[begun:b.kept])
	b.kept = begun
	return rest
}

// abandon returns the queries whose results will now be ignored.
func (b *batch) abandon() []*query {
	rest := b.queries[b.delivered:b.kept]
	b.delivered = b.kept
	return rest
}
