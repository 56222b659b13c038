// Package inspect puts questions to the OS without holding up the collector,
// and puts the answers in words.
package inspect

import (
	"sync/atomic"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

const (
	maxQuestions = 4096
	// A look that lasts this long is stuck, perhaps on a dead file server, and is left behind.
	stuckAfter = 10 * time.Second
	maxStuck   = 8
)

// Question runs on a goroutine of its own, so it must not touch the state. The
// function that it returns, unless nil, then runs on the state's.
type Question func(*Sight) (then func())

// Desk gathers questions, and answers each batch from one look.
type Desk struct {
	inspector event.Inspector
	args      redact.Mode
	asked     []Question
	expected  []event.Object
	current   *look
	looking   atomic.Int32
}

type look struct {
	began     time.Time
	abandoned atomic.Bool
	answers   chan []func()
}

// NewDesk returns a Desk. With a nil inspector it answers from a view that sees nothing.
func NewDesk(inspector event.Inspector, args redact.Mode) *Desk {
	return &Desk{inspector: inspector, args: args}
}

// IsLive reports whether there is an OS to ask.
func (d *Desk) IsLive() bool { return d.inspector != nil }

// Ask queues a question, and names the objects that it is about. When too many
// are waiting, or the OS can't be seen, it is never answered.
func (d *Desk) Ask(q Question, about ...event.Object) {
	if len(d.asked) < maxQuestions {
		d.asked, d.expected = append(d.asked, q), append(d.expected, about...)
	}
}

// Turn applies the answers that have come, and sends off the questions that have gathered.
func (d *Desk) Turn() {
	if !d.IsLive() {
		for len(d.asked) > 0 {
			apply(answer(NewSight(event.Blind{}, d.args), d.take(), new(look)))
		}
		return
	}
	if d.current != nil {
		select {
		case answers := <-d.current.answers:
			d.current = nil
			apply(answers)
		default:
			if time.Since(d.current.began) < stuckAfter || d.looking.Load() >= maxStuck {
				return
			}
			d.current.abandoned.Store(true)
			d.current = nil
		}
	}
	d.send()
}

// Settle answers all that was asked, and all that follows from it, unless that takes too long.
func (d *Desk) Settle(patience time.Duration) {
	if d.Turn(); d.current == nil {
		return
	}
	for timeout := time.After(patience); d.current != nil; d.Turn() {
		select {
		case answers := <-d.current.answers:
			d.current = nil
			apply(answers)
		case <-timeout:
			return
		}
	}
}

func (d *Desk) take() (questions []Question) {
	questions, d.asked, d.expected = d.asked, nil, nil
	return questions
}

func (d *Desk) send() {
	if len(d.asked) == 0 {
		return
	}
	l := &look{began: time.Now(), answers: make(chan []func(), 1)}
	expected := d.expected
	questions := d.take()
	d.current = l
	d.looking.Add(1)
	go func() {
		defer d.looking.Add(-1)
		view, err := d.inspector.Look()
		if err != nil {
			l.answers <- nil
			return
		}
		view.Expect(expected)
		l.answers <- answer(NewSight(view, d.args), questions, l)
	}()
}

func answer(sight *Sight, questions []Question, l *look) (answers []func()) {
	for _, q := range questions {
		if l.abandoned.Load() {
			return nil
		}
		if then := q(sight); then != nil {
			answers = append(answers, then)
		}
	}
	return answers
}

func apply(answers []func()) {
	for _, then := range answers {
		then()
	}
}
