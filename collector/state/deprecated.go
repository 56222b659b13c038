package state

import "github.com/kinspan/kinspan/collector/event"

// Deaf is NopObserver.
//
// Deprecated: Use NopObserver.
type Deaf = NopObserver

// Objects are the pipe's identity, and the other half's if it is a socket pair.
//
// Deprecated: Use Pipe.Object. State.Pipe finds a socket pair by either half.
func (p *Pipe) Objects() []event.Object {
	if p.peer == (event.Object{}) {
		return []event.Object{p.Object}
	}
	return []event.Object{p.Object, p.peer}
}

// Takers is Recipients.
//
// Deprecated: Use Recipients.
type Takers = Recipients

// IsTaker is IsRecipient.
//
// Deprecated: Use IsRecipient.
func (p *Pipe) IsTaker(h *Holding) bool { return p.IsRecipient(h) }
