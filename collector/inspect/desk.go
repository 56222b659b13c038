// Package inspect puts questions to the OS without holding up the collector,
// and puts the answers in words.
package inspect

import (
	"slices"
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

// request is a question, and what to do if it will never be answered.
type request struct {
	question   Question
	unanswered func()
	about      []event.Object
}

// Trouble counts what has gone wrong at a Desk.
type Trouble struct {
	// Stuck counts the looks that were left behind, and Dropped the questions that got no answer.
	Stuck, Dropped uint64
	// Halted is set while too many looks are still stuck for another to begin.
	Halted bool
	// Err is why a look last failed.
	Err error
}

// Desk gathers questions, and answers each batch from one look.
type Desk struct {
	inspector event.Inspector
	args      redact.Mode
	asked     []request
	current   *look
	looking   atomic.Int32
	trouble   Trouble
}

// NewDesk returns a Desk. With a nil inspector it answers from a view that sees nothing.
func NewDesk(inspector event.Inspector, args redact.Mode) *Desk {
	return &Desk{inspector: inspector, args: args}
}

// IsLive reports whether there is an OS to ask.
func (d *Desk) IsLive() bool { return d.inspector != nil }

// Trouble is what has gone wrong so far.
func (d *Desk) Trouble() Trouble {
	trouble := d.trouble
	trouble.Halted = d.current == nil && d.looking.Load() >= maxStuck
	return trouble
}

// Ask queues a question, and names the objects that it is about. When too many are
// waiting, or its look fails or sticks, it is never answered. That suits one that is asked again.
func (d *Desk) Ask(q Question, about ...event.Object) { d.AskOr(q, func() {}, about...) }

// AskOr is Ask, and calls unanswered, perhaps at once, in place of an answer that will never come.
func (d *Desk) AskOr(q Question, unanswered func(), about ...event.Object) {
	if r := (request{q, unanswered, about}); len(d.asked) < maxQuestions {
		d.asked = append(d.asked, r)
	} else {
		d.drop(r)
	}
}

// Insist is Ask, and falls back on a view that sees nothing. So q may run twice at once.
func (d *Desk) Insist(q Question) { d.AskOr(q, func() { d.answerBlind(q) }) }

// Turn applies the answers that have come, and sends off the questions that have gathered.
func (d *Desk) Turn() {
	for !d.IsLive() && len(d.asked) > 0 {
		for _, r := range d.take() {
			d.answerBlind(r.question)
		}
	}
	if d.current != nil {
		select {
		case err := <-d.current.done:
			d.collect(err)
		default:
			if time.Since(d.current.began) < stuckAfter {
				return
			}
			d.trouble.Stuck++
			d.collect(nil)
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
		case err := <-d.current.done:
			d.collect(err)
		case <-timeout:
			return
		}
	}
}

// Clear applies the answers that have come, and gives up on the rest.
func (d *Desk) Clear() {
	if d.current != nil {
		d.collect(nil)
	}
	for len(d.asked) > 0 {
		d.drop(d.take()...)
	}
}

func (d *Desk) take() (requests []request) {
	requests, d.asked = d.asked, nil
	return requests
}

func (d *Desk) send() {
	if len(d.asked) == 0 {
		return
	}
	if d.looking.Load() >= maxStuck {
		d.drop(d.take()...)
		return
	}
	l := newLook(d.take())
	d.current = l
	d.looking.Add(1)
	go func() {
		err := l.run(d.inspector, d.args)
		d.looking.Add(-1)
		l.done <- err
	}()
}

// collect ends the current look, however far it has got.
func (d *Desk) collect(err error) {
	answers, failed, notBegun := d.current.stop()
	d.current, d.asked = nil, slices.Concat(notBegun, d.asked)
	if err != nil {
		d.trouble.Err = err
	}
	for _, then := range answers {
		apply(then)
	}
	d.drop(failed...)
}

func (d *Desk) drop(requests ...request) {
	for _, r := range requests {
		d.trouble.Dropped++
		r.unanswered()
	}
}

func (d *Desk) answerBlind(q Question) { apply(q(NewSight(event.Blind{}, d.args))) }

func apply(then func()) {
	if then != nil {
		then()
	}
}
