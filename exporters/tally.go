package exporters

import (
	"errors"
	"sync"
	"time"
)

var (
	errTooSlow  = errors.New("it did not keep up, and the queue filled")
	errNoAnswer = errors.New("it did not take them before kinspan had to stop")
)

// tally accounts for every span that was pushed. Any goroutine may use it.
type tally struct {
	mu  sync.Mutex
	now outcome
}

// outcome is a tally at one moment.
type outcome struct {
	stats Stats
	// missing counts the spans that have not arrived: those that wait, and those that never will.
	missing   int
	lossCause error
	// failure is the latest attempt's, if that is to be repeated.
	failure      *SendError
	failingSince time.Time
}

func (t *tally) read() outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.now
}

// expect counts n more spans as missing, or fewer if it is negative.
func (t *tally) expect(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.now.missing += n
}

// drop counts spans that found no room in memory.
func (t *tally) drop(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.now.stats.Dropped += uint64(n)
	t.now.lossCause = t.now.whyStuck(errTooSlow)
}

func (t *tally) record(a *attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := &t.now
	o.missing -= a.arrived()
	o.stats.Sent += uint64(a.arrived())
	o.stats.Refused += uint64(a.Lost)
	o.stats.Failing = len(a.Retry) > 0 || a.arrived() == 0
	if a.Lost > 0 {
		o.lossCause = a.Err
	}
	if len(a.Retry) == 0 {
		o.failure = nil
		return
	}
	o.stats.Retries++
	if o.failure == nil {
		o.failingSince = time.Now()
	}
	o.failure = &a.SendError
}

// longFailing reports whether even a blocking Push should stop waiting.
func (o outcome) longFailing() bool {
	return o.failure != nil && time.Since(o.failingSince) >= blockPatience
}

func (o outcome) whyStuck(otherwise error) error {
	if o.failure != nil {
		return o.failure.Err
	}
	return otherwise
}
