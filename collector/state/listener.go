package state

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
)

// Listener is a listening socket, for as long as a traced process holds it.
type Listener struct {
	object  event.Object
	Address event.Address
	// Creator is the process that called listen or, for an Adopted listener, the first seen to hold it.
	Creator             *Process
	Adopted, Unfinished bool
	Opened, Closed      time.Time
	Accepted            int

	// Node is the place of the listener's span, kept here for package tracing.
	Node *job.Node

	holders holders
}

// Holders returns the descriptors that keep the listener open.
func (l *Listener) Holders() []*Holding { return l.holders }

func (s *State) gainListener(h *Holding) {
	h.Listener = s.listeners[h.Object]
	if h.Listener != nil {
		h.Listener.holders.add(h)
		return
	}
	l := &Listener{object: h.Object, Creator: h.Process, Adopted: h.GainedBy != event.ByCreate, Opened: s.now}
	if h.Address != nil {
		l.Address = *h.Address
	}
	h.Listener, s.listeners[h.Object] = l, l
	l.holders.add(h)
	s.notify(func(o Observer) { o.ListenerOpened(l) })
}

func (s *State) releaseListener(h *Holding) {
	h.Listener.holders.remove(h)
	if len(h.Listener.holders) == 0 {
		s.closeListener(h.Listener)
	}
}

func (s *State) closeListener(l *Listener) {
	l.Closed = s.now
	delete(s.listeners, l.object)
	s.notify(func(o Observer) { o.ListenerClosed(l) })
}

func (s *State) accept(p *Process, listener event.Object) {
	if l := s.listeners[listener]; l != nil {
		l.Accepted++
		s.notify(func(o Observer) { o.Accepted(p, l) })
	}
}
