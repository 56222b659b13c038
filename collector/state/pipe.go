package state

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
)

// Side is one of a pipe's two ends, or of a socket pair's two halves.
type Side uint8

// A socket pair's first half counts as its ReadSide.
const (
	ReadSide Side = iota
	WriteSide
)

// Other is the opposite side.
func (s Side) Other() Side { return 1 - s }

// Pipe is a pipe, a FIFO or a socket pair, for as long as a traced process holds it.
type Pipe struct {
	Object event.Object
	Kind   event.Kind
	// Path is set for a FIFO.
	Path string
	// Creator is the process that made the pipe or, for an Adopted pipe or a FIFO, the first seen to hold it.
	Creator *Process
	// Adopted is set if the pipe was made before tracing, or outside the traced tree.
	Adopted, Approximate, Unfinished bool
	// Truncated is set if some of the pipe's holders went unrecorded.
	Truncated bool
	// Shared is set once a second process has held the pipe.
	Shared         bool
	Opened, Closed time.Time

	// Takers holds each side's Recipients.
	//
	// Deprecated: Use Recipients.
	Takers [2]Recipients
	// LastHolder is the process that last let go of each side, if that is known, and LastRelease is when.
	LastHolder  [2]*Process
	LastRelease [2]time.Time

	// Node is the place of the pipe's span, kept here for package tracing.
	Node *job.Node

	state     *State
	peer      event.Object
	omitted   [2]bool
	holders   holders
	undecided int
	closed    bool
	history   []Transfer
	dropped   int
}

// SideOf tells which side a descriptor is. A FIFO that is open both ways can write.
func (p *Pipe) SideOf(d event.Descriptor) Side {
	if p.Kind == event.SocketPair && d.Object == p.Object || p.Kind != event.SocketPair && d.End == event.Read {
		return ReadSide
	}
	return WriteSide
}

// Holders returns the traced holders of one side.
func (p *Pipe) Holders(side Side) (holdings []*Holding) {
	for _, h := range p.holders {
		if p.SideOf(h.Descriptor) == side {
			holdings = append(holdings, h)
		}
	}
	return holdings
}

// IsHeld reports whether a traced process holds that side.
func (p *Pipe) IsHeld(side Side) bool {
	return slices.ContainsFunc(p.holders, func(h *Holding) bool { return p.SideOf(h.Descriptor) == side })
}

// IsHeldBy reports whether one process holds that side.
func (p *Pipe) IsHeldBy(process *Process, side Side) bool {
	return slices.ContainsFunc(p.holders, func(h *Holding) bool { return h.Process == process && p.SideOf(h.Descriptor) == side })
}

// IsOpen reports whether a traced process still holds the pipe.
func (p *Pipe) IsOpen() bool { return len(p.holders) > 0 }

func (s *State) recordGain(h *Holding) {
	pipe := h.Pipe
	pipe.record(Transfer{Time: h.Gained, PID: h.Process.ID.PID, FD: h.FD, End: h.End, How: h.GainedBy})
	if h.Process == pipe.Creator {
		return
	}
	pipe.Shared = true
	pipe.Recipients(pipe.SideOf(h.Descriptor)).consider(h, pipe.Creator)
	if h.End&event.Read != 0 && pipe.IsRecipient(h) {
		s.notify(func(o Observer) { o.PipeHandedToReader(h) })
	}
}

func (s *State) gainPipe(h *Holding) {
	pipe := s.pipeFor(h)
	h.Pipe = pipe
	pipe.holders.add(h)
	pipe.Approximate = pipe.Approximate || h.Approximate
	if pipe.Path == "" && h.Address != nil {
		pipe.Path = h.Address.Path
	}
	if p := h.Process; p.unconfirmed && p != pipe.Creator {
		h.tentative = true
		p.tentative = append(p.tentative, h)
		pipe.undecided++
		s.tentative++
		return
	}
	s.recordGain(h)
	if h.Approximate {
		s.notify(func(o Observer) { o.PipeSighted(h) })
	}
}

func (s *State) pipeFor(h *Holding) *Pipe {
	if pipe := s.pipes[h.Object]; pipe != nil {
		return pipe
	}
	pipe := &Pipe{
		Object: h.Object, Kind: h.Kind, Creator: h.Process, Opened: s.now, state: s, peer: h.Peer,
		Adopted: h.GainedBy != event.ByCreate && (h.Kind != event.FIFO || h.GainedBy != event.ByOpen),
	}
	s.pipes[h.Object] = pipe
	if h.Peer != (event.Object{}) {
		s.pipes[h.Peer] = pipe
	}
	return pipe
}

func (s *State) releasePipe(h *Holding) {
	pipe := h.Pipe
	pipe.holders.remove(h)
	if !pipe.IsOpen() {
		pipe.Closed = s.now
		s.forget(pipe)
	}
	if !h.tentative {
		s.recordRelease(h)
	}
	s.closeIfUnheld(pipe)
}

func (s *State) recordRelease(h *Holding) {
	pipe := h.Pipe
	pipe.record(Transfer{Time: h.Released, PID: h.Process.ID.PID, FD: h.FD, End: h.End, How: h.releasedBy, Release: true})
	// A creator that lets go of a side which it handed on was never that side's user.
	side := pipe.SideOf(h.Descriptor)
	if (h.Process != pipe.Creator || !pipe.Recipients(side).Deliberate) && !h.Released.Before(pipe.LastRelease[side]) {
		pipe.LastRelease[side] = h.Released
		if !pipe.omitted[side] {
			pipe.LastHolder[side] = h.Process
		}
	}
	if pipe.IsOpen() {
		s.notify(func(o Observer) { o.PipeReleased(h) })
	}
}

// forget frees the pipe's identity: a FIFO that is opened again is a new pipe.
func (s *State) forget(pipe *Pipe) {
	for _, object := range []event.Object{pipe.Object, pipe.peer} {
		if s.pipes[object] == pipe {
			delete(s.pipes, object)
		}
	}
}

func (s *State) closeIfUnheld(pipe *Pipe) {
	if !pipe.IsOpen() && pipe.undecided == 0 {
		s.closePipe(pipe)
	}
}

// IsInternal reports whether the pipe never left the process that made it.
func (p *Pipe) IsInternal() bool { return !p.Shared && p.Kind != event.FIFO }

func (s *State) closePipe(pipe *Pipe) {
	if pipe.closed {
		return
	}
	pipe.closed = true
	s.forget(pipe)
	if pipe.IsInternal() && !pipe.Adopted {
		pipe.Creator.InternalPipes++
	}
	s.notify(func(o Observer) { o.PipeClosed(pipe) })
	s.transfers -= pipe.longHistory()
}
