package exporters

import (
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	firstRetry = 250 * time.Millisecond
	// maxRetryGap also bounds how late a backend's return is noticed.
	maxRetryGap = 10 * time.Second
	// maxThrottle guards against a backend that asks for a pause of years.
	maxThrottle = 5 * time.Minute
)

// retrySchedule says when the next attempt is due: after our own backoff, and after any pause that the backend asked for.
type retrySchedule struct {
	gaps                        *backoff.ExponentialBackOff
	backoffUntil, throttleUntil time.Time
}

func newRetrySchedule() *retrySchedule {
	gaps := backoff.NewExponentialBackOff()
	gaps.InitialInterval, gaps.MaxInterval = firstRetry, maxRetryGap
	gaps.Reset()
	return &retrySchedule{gaps: gaps}
}

func (r *retrySchedule) due() time.Time { return later(r.backoffUntil, r.throttleUntil) }

func (r *retrySchedule) ready() bool { return !r.due().After(time.Now()) }

// delayUntil replaces the current backoff, and leaves the length of the next.
func (r *retrySchedule) delayUntil(t time.Time) { r.backoffUntil = t }

// backOff puts the next attempt off, for longer each time.
func (r *retrySchedule) backOff() { r.backoffUntil = time.Now().Add(r.gaps.NextBackOff()) }

func (r *retrySchedule) throttle(pause time.Duration) {
	r.throttleUntil = time.Now().Add(min(pause, maxThrottle))
}

// reset ends our own backoff, but not the backend's pause.
func (r *retrySchedule) reset() {
	r.gaps.Reset()
	r.backoffUntil = time.Time{}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
