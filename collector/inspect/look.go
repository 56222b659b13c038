package inspect

import (
	"sync/atomic"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

// look answers a batch of requests, in order, from one view.
type look struct {
	began    time.Time
	requests []request
	// claimed counts the requests that run has begun, or that stop has taken back.
	claimed atomic.Int64
	answers chan func()
	done    chan error
}

func newLook(requests []request) *look {
	return &look{began: time.Now(), requests: requests, answers: make(chan func(), len(requests)), done: make(chan error, 1)}
}

func (l *look) run(inspector event.Inspector, args redact.Mode) error {
	view, err := inspector.Look()
	if err != nil {
		l.claimed.Store(int64(len(l.requests)))
		return err
	}
	var expected []event.Object
	for _, r := range l.requests {
		expected = append(expected, r.about...)
	}
	view.Expect(expected)
	sight := NewSight(view, args)
	for {
		next := int(l.claimed.Add(1)) - 1
		if next >= len(l.requests) {
			return nil
		}
		then := l.requests[next].question(sight)
		if err := view.Err(); err != nil {
			return err
		}
		l.answers <- then
	}
}

// stop lets run begin nothing more, and says what became of the requests.
func (l *look) stop() (answers []func(), failed, notBegun []request) {
	all := int64(len(l.requests))
	begun := min(l.claimed.Swap(all), all)
	for len(l.answers) > 0 {
		answers = append(answers, <-l.answers)
	}
	return answers, l.requests[len(answers):begun], l.requests[begun:]
}
