package bpf

import (
	"errors"
	"fmt"
	"time"

	"github.com/kinspan/kinspan/bpf/internal/pods"
	"github.com/kinspan/kinspan/bpf/internal/selection"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

// Selectors that took effect only in part are applied again, at intervals that double from firstRetry to lastRetry.
const firstRetry, lastRetry = time.Second, time.Minute

type change struct {
	selectors []selector.Selector
	pods      pods.List
	done      chan error
}

// Select replaces the selectors while Run runs, one call at a time. Agents whose selector
// stays are undisturbed. After an error, for a wrong selector or a source that has stopped, nothing has changed.
func (s *Source) Select(selectors []selector.Selector) error {
	c := change{selectors, s.pods.ListFor(selectors), make(chan error, 1)}
	select {
	case s.changes <- c:
		s.wake()
	case <-s.stopped:
	}
	select {
	case err := <-c.done:
		return err
	case <-s.stopped:
		return errors.New("tracing has stopped")
	}
}

// reselect returns an error only if nothing has changed. After a later failure it warns, and tries again.
func (s *Source) reselect(selectors []selector.Selector, listed pods.List, deliver func(event.Event)) error {
	defer func() { s.names.KeepOnly(s.selection) }()
	next, err := selection.NewSet(selectors, listed, s.selection, &s.names)
	if err != nil {
		return err
	}
	released, releaseErr := s.kernel.Withdraw(s.selection, next)
	s.selection = next
	s.pods.Discard() // a listing that is under way may be older than this one
	s.census.Restart()
	readErr := s.catchUp(deliver)
	for agent := range released {
		deliver(&event.Release{Header: event.Header{Time: s.decoder.Latest(), Process: agent}})
	}

	adopted, err := s.kernel.Apply(next, s.census.Adopt)
	for _, e := range adopted {
		deliver(e)
	}
	s.selectedAt = s.clock.Now()
	if err := errors.Join(releaseErr, readErr, err); err != nil {
		s.retryLater(err)
	} else {
		s.retryGap = 0
	}
	return nil
}

func (s *Source) retryLater(cause error) {
	s.selectedAt, s.retryGap = s.clock.Now(), min(max(2*s.retryGap, firstRetry), lastRetry)
	s.warn(fmt.Errorf("the selectors took effect only in part, and will be tried again in %v: %w", s.retryGap, cause))
}

func (s *Source) retryIfDue(deliver func(event.Event)) {
	if s.retryGap == 0 || s.clock.Now().Sub(s.selectedAt) < s.retryGap {
		return
	}
	if err := s.reselect(s.selection.Selectors, s.selection.Pods, deliver); err != nil {
		s.retryLater(err)
	}
}

// followPods applies the selectors again when the pods that they stand for have changed.
func (s *Source) followPods(deliver func(event.Event)) {
	s.warnOfPodLimit()
	if listed, ready := s.pods.Finished(); ready {
		s.applyPods(listed, deliver)
	}
	if s.selection.ByPod() {
		s.pods.StartIfDue(s.selection.Pods, s.wake)
	}
}

func (s *Source) applyPods(listed pods.List, deliver func(event.Event)) {
	if !s.selection.IsChangedBy(listed) {
		s.selection.Pods = listed
		return
	}
	if err := s.reselect(s.selection.Selectors, listed, deliver); err != nil {
		s.pods.BackOff()
		s.warn(fmt.Errorf("new pods are not traced: %w", err))
	}
}

func (s *Source) warnOfPodLimit() {
	if s.warnedPodLimit {
		return
	}
	if err := s.selection.CheckPodLimit(); err != nil {
		s.warnedPodLimit = true
		s.warn(err)
	}
}

func (s *Source) reportUnmatched() {
	// A selector's MatchWithin began before the probes were loaded, and loading may have used all of it.
	if time.Since(s.opened) >= selection.MatchWithin {
		s.selection.ReportUnmatched(&s.names, s.options.Unmatched)
	}
}

func (s *Source) warn(err error) {
	if s.options.Warn != nil {
		s.options.Warn(err)
	}
}
