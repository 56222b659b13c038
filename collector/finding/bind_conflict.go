package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

type bindConflictRule struct {
	rule
	refused map[*state.Process]*conflict
}

// conflict is a process's failed binds, since its last successful bind or the last loss of events.
type conflict struct {
	since   time.Time
	address event.Address
	others  []string
	holder  portHolder
	// looked is set once the holder has been sought, and due once the binder has given up.
	looked, due bool
	deadline    *timer
}

type portHolder struct {
	pid   int
	label string
	fd    int
	// origin says where the holder got the socket.
	origin string
}

func newBindConflict(base rule) observer {
	return &bindConflictRule{rule: base, refused: map[*state.Process]*conflict{}}
}

func (r *bindConflictRule) size() int { return len(r.refused) }

func (r *bindConflictRule) forget(p *state.Process) {
	if c := r.refused[p]; c != nil {
		r.e.timers.stop(c.deadline)
		delete(r.refused, p)
	}
}

func (r *bindConflictRule) ListenFailed(p *state.Process, e *event.ListenFailed) {
	if e.Err != "EADDRINUSE" {
		return
	}
	if c := r.refused[p]; c != nil && r.e.state.IntactSince(c.since) {
		if tried := e.Address.String(); e.Address != c.address && len(c.others) < maxTracked && !slices.Contains(c.others, tried) {
			c.others = append(c.others, tried)
		}
		return
	}
	r.forget(p)
	c := &conflict{since: r.now(), address: e.Address, holder: r.tracedHolder(e.Address)}
	r.refused[p] = c
	c.deadline = r.after(p, r.e.hangAfter, func() { r.giveUp(p, c) })
	c.looked = c.holder.pid != 0
	if c.looked {
		return
	}
	query(&r.rule, p, func(view *inspect.View) portHolder { return seenHolder(view, e.Address, e.Process.PID) }, func(holder portHolder, err error) {
		if err == nil {
			c.holder, c.looked = holder, true
			r.judge(p, c)
		} else if r.refused[p] == c { // the holder may be the binder itself, so nothing can be said
			r.forget(p)
		}
	})
}

// Bound drops a conflict, unless this is the same port again, where the listen may still fail.
func (r *bindConflictRule) Bound(p *state.Process, address event.Address) {
	if c := r.refused[p]; c != nil && (address.Path != "" || address.IP.Port() != c.address.IP.Port()) {
		r.forget(p)
	}
}

func (r *bindConflictRule) ListenerOpened(l *state.Listener) { r.forget(l.Creator) }

func (r *bindConflictRule) ProcessEnded(p *state.Process) {
	if c := r.refused[p]; c != nil && p.Ending == state.Exited {
		r.giveUp(p, c)
	} else {
		r.forget(p)
	}
}

func (r *bindConflictRule) giveUp(p *state.Process, c *conflict) {
	c.due = true
	r.judge(p, c)
}

func (r *bindConflictRule) judge(p *state.Process, c *conflict) {
	if r.refused[p] != c || !c.due || !c.looked {
		return
	}
	r.forget(p)
	// A server that binds both families finds its second address taken by its own first socket.
	if c.holder.pid == p.ID.PID && p.Ending == state.Alive || !r.e.state.IntactSince(c.since) {
		return
	}
	f := Finding{Victim: p.ID.PID, Culprit: c.holder.pid, cause: causeOf(p, c.address.String())}
	f.Message = fmt.Sprintf("%s could not listen on %s (EADDRINUSE): ", label(p), c.address)
	switch {
	case c.holder.pid == p.ID.PID && !p.Failed():
		return
	case c.holder.pid != 0 && p.Program.Windows: // Windows does not report a socket's handle
		f.Message += fmt.Sprintf("%s holds it%s.", c.holder.label, c.holder.origin)
		f.advice = "End the holder or choose another address."
	case c.holder.pid != 0:
		f.Message += fmt.Sprintf("%s holds it as fd %d%s.", c.holder.label, c.holder.fd, c.holder.origin)
		f.advice = "End the holder or choose another address. If the holder only inherited the socket, open it with close-on-exec."
	case c.address.Path != "":
		f.Message += "the file exists, and no process was found listening on it."
		f.advice = "Remove the stale socket file before binding."
	case p.Program.Windows:
		f.Message += "no process was found listening on it."
		f.advice = "Look for a socket that is only bound, with netstat -anoq, or choose another address."
	default:
		f.Message += "no process was found holding it, so closed connections may still be in TIME_WAIT."
		f.advice = "Set SO_REUSEADDR before binding, or wait a minute."
	}
	if len(c.others) > 0 {
		f.Message += " It also tried " + listSome(c.others) + "."
	}
	r.report(Report{Finding: f, Subject: p})
}

func (r *bindConflictRule) tracedHolder(address event.Address) portHolder {
	l := tracedListener(r.e.state, address, overlaps)
	if l == nil {
		return portHolder{}
	}
	h := slices.MinFunc(l.Holders(), func(a, b *state.Holding) int { return a.Process.Started.Compare(b.Process.Started) })
	holder := portHolder{pid: h.Process.ID.PID, label: label(h.Process), fd: h.FD}
	switch {
	case h.Process != l.Creator && l.Creator.Ending == state.Alive:
		holder.origin = ", inherited from " + label(l.Creator)
	case h.Process != l.Creator:
		holder.origin = ", inherited from " + label(l.Creator) + ", which has exited"
	case !l.Adopted:
		holder.origin = ", a socket that it opened itself " + duration(r.now().Sub(l.Opened)) + " ago"
	}
	return holder
}

func seenHolder(view *inspect.View, address event.Address, binder int) portHolder {
	// The binder's own socket may be bound, and have failed only to listen.
	holders := slices.DeleteFunc(boundSockets(view, address, overlaps), func(h event.Holder) bool {
		return h.PID == binder && h.Kind != event.Listener
	})
	if len(holders) == 0 {
		return portHolder{}
	}
	h := holders[max(slices.IndexFunc(holders, func(h event.Holder) bool { return h.Kind == event.Listener }), 0)]
	holder := portHolder{pid: h.PID, label: view.Label(h.PID), fd: h.FD}
	if view.Process(h.PID).Orphan {
		holder.origin = ", perhaps inherited from its parent, which has exited"
	}
	return holder
}
