// Package inspect runs queries against the OS without holding up the collector.
//
// It is kinspan's own, and stays importable only for compatibility.
package inspect

import (
	"errors"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

const (
	maxQueued = 65_536
	// maxBatches bounds the goroutines that a dead file server can take.
	maxBatches = 32
	// Once a query has run for slowAfter, the remaining queries go on without it. At stuckAfter the slow query fails.
	slowAfter, stuckAfter = 250 * time.Millisecond, 10 * time.Second
)

var (
	errStuck     = errors.New("a look at the host did not return in " + stuckAfter.String())
	errOverload  = errors.New("too many looks at the host are pending")
	errCancelled = errors.New("tracing has stopped")
)

// Stats count what has gone wrong in a Runner.
type Stats struct {
	// Stuck counts the queries that were left running, and Dropped counts all the queries that got no answer.
	Stuck, Dropped uint64
	// Halted is set while too many batches are still stuck for another batch to begin.
	Halted bool
	// Err is why a query last failed.
	Err error
}

// Runner gathers queries, and runs each batch against one view, on a goroutine of its own.
// Its methods are for the goroutine that owns the state.
type Runner struct {
	inspector event.Inspector
	args      redact.Mode
	queued    []*query
	batches   []*batch
	// ended wakes Wait when a batch ends.
	ended chan struct{}
	stats Stats
}

// NewRunner returns a Runner. With a nil inspector, queries get a view that sees nothing.
func NewRunner(inspector event.Inspector, args redact.Mode) *Runner {
	return &Runner{inspector: inspector, args: args, ended: make(chan struct{}, 1)}
}

// Run calls look on another goroutine, so look must not touch the state. It then calls done exactly
// once, on the state's goroutine: with the result, or with an error, after which look may still be running.
func Run[T any](r *Runner, look func(*View) T, done func(T, error)) {
	var result, zero T
	q := &query{
		run: func(v *View) { result = look(v) },
		done: func(err error) {
			if err != nil {
				done(zero, err)
			} else {
				done(result, nil)
			}
		},
	}
	if len(r.queued) < maxQueued {
		r.queued = append(r.queued, q)
	} else {
		r.finish(q, errOverload)
	}
}

// IsLive reports whether there is an OS to ask.
func (r *Runner) IsLive() bool { return r.inspector != nil }

// IsIntrusive reports whether the inspector should be used only when there is a specific reason to look.
func (r *Runner) IsIntrusive() bool {
	inspector, can := r.inspector.(event.Intrusive)
	return can && inspector.IsIntrusive()
}

// Stats is what has gone wrong so far.
func (r *Runner) Stats() Stats {
	stats := r.stats
	stats.Halted = len(r.batches) >= maxBatches && !r.isWaiting()
	return stats
}

// Poll delivers the results that are ready, and starts the queries that have gathered.
func (r *Runner) Poll() {
	for !r.IsLive() && len(r.queued) > 0 {
		for _, q := range r.take() {
			q.run(NewView(event.EmptyView{}, r.args))
			q.done(nil)
		}
	}
	r.batches = slices.DeleteFunc(r.batches, r.collect)
	isYoung := func(b *batch) bool { return time.Since(b.began) < slowAfter }
	switch {
	case len(r.queued) == 0 || slices.ContainsFunc(r.batches, isYoung):
	case len(r.batches) < maxBatches:
		b := newBatch(r.take())
		r.batches = append(r.batches, b)
		go b.run(r.inspector, r.args, r.ended)
	case !r.isWaiting():
		r.fail(r.take(), errOverload)
	}
}

// Wait polls until the time is up or every query is done, including the queries that results start.
func (r *Runner) Wait(timeout time.Duration) {
	// A query stays queued while the batch whose result started it is still ending.
	hasWork := func() bool { return r.isWaiting() || len(r.queued) > 0 }
	r.Poll()
	if !hasWork() {
		return
	}
	expired := time.After(timeout)
	for ; hasWork(); r.Poll() {
		select {
		case <-r.ended:
		case <-time.After(slowAfter):
		case <-expired:
			return
		}
	}
}

// Cancel delivers the results that are ready, and fails the rest.
func (r *Runner) Cancel() {
	for _, b := range r.batches {
		r.queued = append(b.takeBack(), r.queued...)
		r.collect(b)
		r.fail(b.abandon(), errCancelled)
	}
	for len(r.queued) > 0 {
		r.fail(r.take(), errCancelled)
	}
}

func (r *Runner) isWaiting() bool { return slices.ContainsFunc(r.batches, (*batch).isPending) }

func (r *Runner) take() (queries []*query) {
	queries, r.queued = r.queued, nil
	return queries
}

// collect delivers a batch's results, and reports whether its goroutine has ended.
func (r *Runner) collect(b *batch) (ended bool) {
	ended = b.ended.Load()
	for q, err := range b.results() {
		r.finish(q, err)
	}
	if ended || b.runningFor() >= slowAfter {
		r.queued = append(b.takeBack(), r.queued...)
	}
	if b.isPending() && b.runningFor() >= stuckAfter {
		r.stats.Stuck++
		r.fail(b.abandon(), errStuck)
	}
	return ended
}

func (r *Runner) fail(queries []*query, err error) {
	for _, q := range queries {
		r.finish(q, err)
	}
}

func (r *Runner) finish(q *query, err error) {
	if err != nil {
		r.stats.Dropped++
		r.stats.Err = err
	}
	q.done(err)
}
