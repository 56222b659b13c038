package census

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/match"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// Table is the set of traced processes that a census corrects. A decode.Decoder is one.
type Table interface {
	// Traced returns the agent of each process, in a map that the caller may keep.
	Traced() map[event.ID]match.Agent
	// Reconcile takes the result of a scan that began at since.
	Reconcile(since time.Time, scanned []event.Running)
}

// Scheduler takes a census at intervals, and after a loss. It scans on a goroutine
// of its own, since sysctl waits for any process that is stuck in the kernel.
type Scheduler struct {
	Scanner Scanner
	Table   Table
	// Interval is the time between scans. IntervalAfterLoss replaces it when records have been lost.
	Interval, IntervalAfterLoss time.Duration
	// Warn is told of a scan that fails.
	Warn func(error)

	requested bool
	// last is when the latest scan began or, before the first scan, the time of the first event.
	last time.Time
	// current is nil between scans.
	current *scan
}

// scan is a census that has begun, and has not been applied yet.
type scan struct {
	// done is closed once processes, err and ended are set.
	done      chan struct{}
	processes []event.Running
	err       error
	ended     time.Time

	// exited has the processes that exited since the scan began, which it may still list.
	exited map[event.ID]bool
}

// Observe must be given each event, after it is delivered. Ticks drive the schedule.
func (s *Scheduler) Observe(e event.Event) {
	if s.last.IsZero() {
		s.last = e.Head().Time
	}
	switch e := e.(type) {
	case *event.Lost:
		s.requested = true
	case *event.Exit:
		if s.current != nil {
			s.current.exited[e.Process] = true
		}
	case *event.Tick:
		if s.current != nil && s.current.endedBefore(e) {
			s.apply()
		}
		if s.current == nil && s.isDue(e.Time) {
			s.start(e.Time)
		}
	}
}

func (s *Scheduler) isDue(now time.Time) bool {
	waited := now.Sub(s.last)
	return waited >= s.Interval || s.requested && waited >= s.IntervalAfterLoss
}

func (s *Scheduler) start(now time.Time) {
	current := &scan{done: make(chan struct{}), exited: map[event.ID]bool{}}
	s.requested, s.last, s.current = false, now, current
	traced := s.Table.Traced()
	go func() {
		defer close(current.done)
		current.processes, current.err = s.Scanner.Scan(traced)
		current.ended = time.Now()
	}()
}

// endedBefore reports whether the records have caught up with the scan's end, so that every exit during it is known.
func (c *scan) endedBefore(tick *event.Tick) bool {
	select {
	case <-c.done:
	default:
		return false
	}
	clockSetBack := time.Now().Round(0).Before(c.ended.Round(0)) // Round(0) drops the monotonic reading
	caughtUp := !tick.Time.Add(tick.WallOffset).Before(c.ended.Add(record.ClockNoise))
	return caughtUp || clockSetBack
}

func (s *Scheduler) apply() {
	finished := s.current
	s.current = nil
	if finished.err != nil {
		s.Warn(finished.err)
		s.requested = true
		return
	}
	s.Table.Reconcile(s.last, slices.DeleteFunc(finished.processes, func(p event.Running) bool { return finished.exited[p.ID] }))
}
