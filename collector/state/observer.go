package state

import "github.com/kinspan/kinspan/collector/event"

// Observer hears of each change once it has been made.
type Observer interface {
	ProcessStarted(*Process)
	ProcessExeced(*Process)
	// ProcessExiting comes while the process still holds its descriptors.
	ProcessExiting(*Process)
	ProcessEnded(*Process)
	Reaped(waiter *Process, e *event.Reap)
	RanOutOfFDs(*Process, *event.OutOfFDs)

	// PipeSighted comes when a source that polls finds an end. What came before may have been missed.
	PipeSighted(*Holding)
	// PipeHandedToReader comes when an end that can read is known to be meant for its holder.
	// For a new child that is once it has settled, which may be after its parent has let go.
	PipeHandedToReader(*Holding)
	// PipeReleased comes when an end is let go and the pipe stays open.
	PipeReleased(*Holding)
	PipeClosed(*Pipe)

	Bound(*Process, event.Address)
	ListenFailed(*Process, *event.ListenFailed)
	ListenerOpened(*Listener)
	Accepted(*Process, *Listener)
	ListenerClosed(*Listener)
	ConnectEnded(*Connect)

	ACLSeen(*Process, *event.ACLRead)
	ACLWritten(*ACLChange)

	Lost(*event.Lost)
	Ticked()
}

// Deaf is an Observer that ignores everything. Embed it to hear only some changes.
type Deaf struct{}

func (Deaf) ProcessStarted(*Process)                    {}
func (Deaf) ProcessExeced(*Process)                     {}
func (Deaf) ProcessExiting(*Process)                    {}
func (Deaf) ProcessEnded(*Process)                      {}
func (Deaf) Reaped(*Process, *event.Reap)               {}
func (Deaf) RanOutOfFDs(*Process, *event.OutOfFDs)      {}
func (Deaf) PipeSighted(*Holding)                       {}
func (Deaf) PipeHandedToReader(*Holding)                {}
func (Deaf) PipeReleased(*Holding)                      {}
func (Deaf) PipeClosed(*Pipe)                           {}
func (Deaf) Bound(*Process, event.Address)              {}
func (Deaf) ListenFailed(*Process, *event.ListenFailed) {}
func (Deaf) ListenerOpened(*Listener)                   {}
func (Deaf) Accepted(*Process, *Listener)               {}
func (Deaf) ListenerClosed(*Listener)                   {}
func (Deaf) ConnectEnded(*Connect)                      {}
func (Deaf) ACLSeen(*Process, *event.ACLRead)           {}
func (Deaf) ACLWritten(*ACLChange)                      {}
func (Deaf) Lost(*event.Lost)                           {}
func (Deaf) Ticked()                                    {}
