// Package state keeps the traced processes, and their pipes, sockets and ACLs,
// as events change them. It tells observers what changed, and judges nothing.
//
// One goroutine owns a State and everything reached from it.
//
// It is kinspan's own, and stays importable only for compatibility.
package state

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

// State is all that is known now.
type State struct {
	args      redact.Mode
	showArgs  []string
	observers []Observer

	now       time.Time
	lostUntil time.Time
	limits    limits
	overflow  uint64
	caps      map[string]Cap

	processes   map[int]*Process
	unconfirmed []*Process
	// These count the open holdings, the tentative holdings, and the transfers in long histories.
	holdings, tentative, transfers int

	pipes     map[event.Object]*Pipe
	listeners map[event.Object]*Listener
	connects  map[event.Object]*Connect
	acls      *aclCache
}

// New returns an empty State that redacts arguments as it stores them.
func New(args redact.Mode) *State {
	return &State{
		args:      args,
		limits:    newLimits(),
		caps:      map[string]Cap{},
		processes: map[int]*Process{},
		pipes:     map[event.Object]*Pipe{},
		listeners: map[event.Object]*Listener{},
		connects:  map[event.Object]*Connect{},
		acls:      newACLCache(),
	}
}

// Args is how arguments are redacted.
func (s *State) Args() redact.Mode { return s.args }

// ShowArgs has the arguments of these programs kept as under redact.Full. Each is a name or a path.
func (s *State) ShowArgs(programs []string) { s.showArgs = programs }

// Observe adds an observer. Each change reaches the observers in the order that they were added.
func (s *State) Observe(o Observer) { s.observers = append(s.observers, o) }

// Now is the time of the latest event.
func (s *State) Now() time.Time { return s.now }

// IntactSince reports whether no event has been lost from t on.
func (s *State) IntactSince(t time.Time) bool { return s.lostUntil.IsZero() || t.After(s.lostUntil) }

// Process returns the live process with that pid, or nil.
func (s *State) Process(pid int) *Process { return s.processes[pid] }

// Find returns the process with that exact id if it is alive, or nil.
func (s *State) Find(id event.ID) *Process {
	if p := s.processes[id.PID]; p != nil && p.ID == id {
		return p
	}
	return nil
}

// Pipe returns the open pipe that an object belongs to, or nil.
func (s *State) Pipe(object event.Object) *Pipe { return s.pipes[object] }

// Processes yields the live processes.
func (s *State) Processes() iter.Seq[*Process] { return maps.Values(s.processes) }

// Listeners yields the open listeners.
func (s *State) Listeners() iter.Seq[*Listener] { return maps.Values(s.listeners) }

// Pipes yields the open pipes.
func (s *State) Pipes() iter.Seq[*Pipe] {
	return func(yield func(*Pipe) bool) {
		for object, pipe := range s.pipes {
			if object == pipe.Object && !yield(pipe) {
				return
			}
		}
	}
}

// Apply takes in one event.
func (s *State) Apply(e event.Event) {
	// Records from different CPUs can be microseconds out of order.
	if at := e.Head().Time; at.After(s.now) {
		s.now = at
	}
	switch e := e.(type) {
	case *event.Tick:
		s.tick()
	case *event.Lost:
		s.lose(e)
	case *event.Census:
		s.reconcile(e)
	case *event.Adopt:
		s.adopt(&e.Running, e.Fresh, false)
	case *event.Release:
		s.stop(func(p *Process) bool { return p.Agent.first == e.Process || e.Process == event.ID{} })
	case *event.Connected:
		s.finishConnect(s.connects[e.Socket], e.Err)
	default:
		// An event of a process whose fork was lost waits for the census.
		if p := s.Find(e.Head().Process); p != nil {
			s.applyTo(p, e)
		}
	}
}

func (s *State) applyTo(p *Process, e event.Event) {
	switch e := e.(type) {
	case *event.Fork:
		s.fork(p, e)
	case *event.Exec:
		s.exec(p, e)
	case *event.ExecFailed:
		p.execFailed(e)
	case *event.CallFailed:
		s.callFailed(p, e)
	case *event.Load:
		p.load(e.Path)
	case *event.Signal:
		p.signalled(e, s.processes[e.SenderPID])
	case *event.Exit:
		p.Status = e.Status
		s.end(p, Exited)
	case *event.Reap:
		s.notify(func(o Observer) { o.Reaped(p, e) })
	case *event.SetFD:
		s.setFD(p, e.Descriptor, e.How)
	case *event.CloseRange:
		s.releaseIf(p, event.ByClose, func(h *Holding) bool { return h.FD >= e.First && h.FD <= e.Last })
	case *event.OutOfFDs:
		s.notify(func(o Observer) { o.RanOutOfFDs(p, e) })
	case *event.Bound:
		s.notify(func(o Observer) { o.Bound(p, e.Address) })
	case *event.ListenFailed:
		s.notify(func(o Observer) { o.ListenFailed(p, e) })
	case *event.Accept:
		s.accept(p, e.Listener)
	case *event.Connect:
		s.connect(p, e)
	case *event.ACLRead:
		s.readACL(p, e)
	case *event.ACLWrite:
		s.writeACL(p, e)
	}
}

func (s *State) notify(tell func(Observer)) {
	for _, o := range s.observers {
		tell(o)
	}
}

func (s *State) tick() {
	s.confirmOldHoldings()
	if s.overflow > 0 {
		s.lose(&event.Lost{Count: s.overflow, Place: "state", Until: s.now})
		s.overflow = 0
	}
	s.notify(Observer.Ticked)
}

func (s *State) lose(e *event.Lost) {
	if e.Place == event.PlaceTracedSet {
		s.Capped(e.Place, "the kernel's table of traced processes is full, so new ones go untraced")
	}
	for _, t := range []time.Time{s.now, e.Until} {
		if t.After(s.lostUntil) {
			s.lostUntil = t
		}
	}
	s.notify(func(o Observer) { o.Lost(e) })
}

// Stop ends everything that is still open, as unfinished.
func (s *State) Stop() { s.stop(func(*Process) bool { return true }) }

// stop ends the chosen processes as unfinished, with the pipes and listeners that only they hold.
func (s *State) stop(chosen func(*Process) bool) {
	isOthers := func(h *Holding) bool { return !chosen(h.Process) }
	for _, p := range s.processes {
		if chosen(p) {
			s.confirmHoldings(p, keepAll)
		}
	}
	for pipe := range s.Pipes() {
		if !slices.ContainsFunc(pipe.holders, isOthers) {
			pipe.Unfinished, pipe.Closed = true, s.now
			s.closePipe(pipe)
		}
	}
	for _, l := range s.listeners {
		if !slices.ContainsFunc(l.holders, isOthers) {
			l.Unfinished = true
			s.closeListener(l)
		}
	}
	for _, p := range s.processes {
		if chosen(p) {
			s.forgetHoldings(p)
			s.end(p, Unfinished)
		}
	}
}

// Sizes returns how many entries each table has.
func (s *State) Sizes() map[string]int {
	return map[string]int{
		"processes": len(s.processes), "descriptors": s.holdings, "pipes": len(s.pipes),
		"listeners": len(s.listeners), "connects": len(s.connects), "acls": s.acls.Len(),
	}
}
