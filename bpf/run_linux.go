package bpf

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

const (
	// pollEvery is how long a record can wait, since most records don't wake the reader.
	pollEvery = 50 * time.Millisecond
	// After idleAfter with no record, the reader polls only every idlePoll, and the next record
	// wakes it. Once it is too late for a hang to fall due, it polls every longIdlePoll, since
	// wakeups are most of what an idle collector costs.
	idleAfter, idlePoll, longIdlePoll = pollEvery, 400 * time.Millisecond, 2 * time.Second
	// maxBatch keeps ticks coming while the ring never empties.
	maxBatch = 8192
)

// Run implements event.Source.
func (s *Source) Run(ctx context.Context, deliver func(event.Event)) error {
	for _, e := range s.adopted {
		deliver(e)
	}
	s.adopted = nil
	defer close(s.stopped)
	defer context.AfterFunc(ctx, s.wake)()

	for pause := pollEvery; ctx.Err() == nil; {
		select {
		case c := <-s.changes:
			c.done <- s.reselect(c.selectors, c.pods, deliver)
		default:
		}
		s.followPods(deliver)
		s.retryIfDue(deliver)
		s.reportUnmatched()
		if err := s.census.Poll(); err != nil {
			s.warn(err)
		}
		reached, err := s.drain(time.Now().Add(pause), deliver)
		if err != nil {
			return err
		}
		s.reportLoss(reached, deliver)
		if census := s.census.Collect(reached); census != nil {
			deliver(census)
		}
		s.census.StartIfDue(reached)
		// An agent that was just adopted may be hung already, and send no record.
		pause = s.nextPause(min(reached.Sub(s.decoder.Latest()), reached.Sub(s.selectedAt)))
		tick := s.clock.Tick(reached)
		tick.Idle = pause > pollEvery
		deliver(tick)
	}
	return s.catchUp(deliver)
}

// nextPause is how long to wait for records. For a long pause, it asks the probes to wake the reader.
func (s *Source) nextPause(quiet time.Duration) time.Duration {
	if quiet < idleAfter || s.census.IsBusy() {
		return pollEvery
	}
	if err := s.probes.WakeupWanted.Set(true); err != nil {
		return pollEvery
	}
	if quiet < s.options.HangAfter+longIdlePoll || s.selection.ByPod() {
		return idlePoll
	}
	return longIdlePoll
}

// catchUp delivers all that has happened so far.
func (s *Source) catchUp(deliver func(event.Event)) error {
	for stop, reached := s.clock.Now(), (time.Time{}); reached.Before(stop); {
		var err error
		if reached, err = s.drain(time.Now(), deliver); err != nil {
			return err
		}
		s.reportLoss(reached, deliver)
		deliver(s.clock.Tick(reached))
	}
	return nil
}

// drain delivers records until the deadline, and returns the time up to which every record has been delivered.
func (s *Source) drain(deadline time.Time, deliver func(event.Event)) (reached time.Time, err error) {
	s.reader.SetDeadline(deadline)
	for n := range maxBatch {
		err := s.reader.ReadInto(&s.record)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// Check again after reading the clock, since this thread may have been preempted.
			now := s.clock.Now()
			if s.reader.AvailableBytes() == 0 {
				return now, nil
			}
			s.reader.SetDeadline(time.Now())
			continue
		}
		if err != nil {
			return reached, fmt.Errorf("read the ring buffer: %w", err)
		}
		e, err := s.decoder.Decode(s.record.RawSample)
		if err != nil {
			return reached, err
		}
		reached = s.decoder.Latest()
		if e != nil {
			s.census.Observe(e)
			s.losses.Observe(e)
			deliver(e)
		}
		if isUrgent(e) {
			s.reader.SetDeadline(time.Now())
		} else if n == 0 && time.Until(deadline) > pollEvery { // an idle wait is over
			s.reader.SetDeadline(time.Now().Add(pollEvery))
		}
	}
	return reached, nil
}

// isUrgent is true of events whose process or file must be inspected before it goes, so the next tick must not wait.
func isUrgent(e event.Event) bool {
	switch e := e.(type) {
	case *event.Exit:
		return e.Status.Failed()
	case *event.OutOfFDs, *event.ListenFailed, *event.Created:
		return true
	default:
		return false
	}
}

func (s *Source) reportLoss(reached time.Time, deliver func(event.Event)) {
	for _, lost := range s.losses.Check(reached, s.decoder.Latest()) {
		s.decoder.ForgetTables()
		s.census.Request()
		deliver(lost)
	}
}

// wake ends the wait for records. Any goroutine may call it.
func (s *Source) wake() { _ = s.reader.Flush() }
