package exporters

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/span"
)

// source holds the spans that wait, in memory or in a spool, and chooses those of each request.
type source interface {
	// next returns the spans to send, and when they are due. With none, it may block, or give a time to ask again.
	next() (spans []*span.Span, due time.Time)
	// update takes the outcome of sending those spans. It may give some up, by changing that outcome.
	update(*attempt)
	// resetBackoff makes every refused span due now.
	resetBackoff()
}

// sender is the retry loop of one destination. It waits out what holds up all spans alike,
// and leaves what to do about a refused request to the source.
type sender struct {
	destination Destination
	buffer      *buffer
	tally       *tally
	// outage lasts while the destination is unreachable, or has asked for a pause.
	outage             *retrySchedule
	failures, warnings troubleLog
}

func newSender(d Destination, b *buffer, t *tally, log zerolog.Logger) *sender {
	return &sender{
		destination: d, buffer: b, tally: t, outage: newRetrySchedule(),
		failures: troubleLog{log: log}, warnings: troubleLog{log: log},
	}
}

// run sends until the source is empty for good, or it is time to give up. A source that
// does not block signals its new spans on arrivals, which is closed after the last.
func (s *sender) run(ctx context.Context, from source, arrivals <-chan struct{}) {
	closing := s.buffer.closing
	for ctx.Err() == nil {
		spans, due := from.next()
		if len(spans) > 0 {
			due = later(due, s.outage.due())
		}
		switch {
		case len(spans) > 0 && !due.After(time.Now()):
			if !s.send(ctx, from, spans) {
				return
			}
			continue
		case due.IsZero() && arrivals == nil:
			return
		}

		select {
		case <-timerAt(due):
		case _, more := <-arrivals:
			if !more {
				arrivals = nil
			}
		case <-closing:
			// An exit does not wait out a long backoff.
			closing = nil
			s.outage.reset()
			from.resetBackoff()
		case <-ctx.Done():
		}
	}
}

// timerAt never fires for the zero time.
func timerAt(due time.Time) <-chan time.Time {
	if due.IsZero() {
		return nil
	}
	return time.After(time.Until(due))
}

// send makes one request, and reports whether to go on.
func (s *sender) send(ctx context.Context, from source, spans []*span.Span) bool {
	a := &attempt{spans: spans, atExit: s.buffer.closed()}
	a.setError(s.destination.Send(ctx, spans))
	if ctx.Err() != nil && a.arrived() < len(spans) {
		return false // it was cut short, which is no refusal
	}
	from.update(a)
	s.tally.record(a)
	if len(a.Retry) > 0 {
		s.buffer.recheck() // a failure is a reason to stop waiting for room
	}
	s.report(a)
	s.buffer.reportOverflow()

	s.outage.throttle(a.After)
	if a.progressed() {
		s.outage.reset()
	}
	if a.unreachable() {
		s.outage.backOff()
		return !a.atExit
	}
	return true
}

func (s *sender) report(a *attempt) {
	switch {
	case a.Err == nil:
		s.failures.recovery().Msg("spans are getting through again")
	case a.arrived() == len(a.spans):
		s.failures.recovery().Msg("spans are getting through again")
		s.warnings.trouble().Err(oneLine{a.Err}).Msg("spans were accepted with a warning")
	case s.buffer.closed():
		// The error from Close tells of it.
	case len(a.Retry) > 0:
		s.failures.trouble().Err(oneLine{a.Err}).Msg("cannot send spans; retrying")
	default:
		s.failures.trouble().Err(oneLine{a.Err}).Int("spans", a.Lost).Msg("spans were refused and are lost")
	}
}
