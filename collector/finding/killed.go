package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// shutdownLasts covers a service manager's wait between SIGTERM and SIGKILL.
	shutdownLasts = 5 * time.Minute
	// sameKill is how close together the signals of one kill of a whole group come.
	sameKill = time.Second
)

var stopSignals = []string{"SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP"}

var crashAdvice = adviceByOS{
	unix:    "Look at its core dump or its last output.",
	windows: "Look at its last output, and for the faulting module in the Application event log.",
}

func isStopSignal(name string) bool { return slices.Contains(stopSignals, name) }

type death uint8

const (
	ordinaryEnd death = iota
	crash
	outOfMemory
	fromOutside
)

func deathOf(p *state.Process) death {
	signal, sent := p.FatalSignal()
	switch {
	case p.Ending != state.Exited || failedInLoader(p):
		return ordinaryEnd
	case p.Status.OutOfMemory:
		return outOfMemory
	case sent && !signal.FromKernel && signal.Sender != p:
		if isOfTree(signal, p) || (p.IsAgent() || p.IsSupervisor()) && isStopSignal(signal.Name) {
			return ordinaryEnd
		}
		return fromOutside
	case failure.IsCrash(p.Status):
		return crash
	default:
		return ordinaryEnd
	}
}

func isOfTree(signal state.Signal, p *state.Process) bool {
	if signal.Sender != nil {
		return signal.Sender.Agent == p.Agent
	}
	// A parent's death signal goes out after the parent has left the state.
	return p.Parent != nil && signal.SenderPID == p.Parent.ID.PID
}

type killedRule struct{ rule }

func newKilled(base rule) observer { return &killedRule{base} }

func (r *killedRule) ProcessEnded(p *state.Process) {
	if !p.Status.Failed() {
		return
	}
	f := Finding{Victim: p.ID.PID, cause: causeOf(p, p.Title(), p.Status.Signal, p.Status.Name)}
	ran := duration(p.Ended.Sub(p.Started))
	switch deathOf(p) {
	case ordinaryEnd:
		return
	case crash:
		f.Message = fmt.Sprintf("%s crashed after %s: it %s.%s", command(p), ran, howEnded(p.Status), withLibraries(p.Libraries))
		f.advice = crashAdvice.on(p.Program.Windows) + " The fault is in " + p.Program.Path + ", a library of its, or a limit set on it."
	case outOfMemory:
		f.Message = fmt.Sprintf("%s was ended with SIGKILL by the kernel's out-of-memory (OOM) killer, after %s", command(p), ran)
		if use := failure.MemoryUse(p); use != "" {
			f.Message += ": " + use
		}
		f.Message += "."
		f.advice, f.cause = "Raise the memory limit of its cgroup or host, or make it use less.", f.cause+"OOM"
	case fromOutside:
		// The agent's own signal may come later in the same sweep.
		r.afterOrAtEnd(p, raceWindow, func() { r.judgeSignal(p, f) })
		return
	}
	r.report(Report{Finding: f, Subject: p})
}

func (r *killedRule) judgeSignal(p *state.Process, f Finding) {
	signal, _ := p.FatalSignal()
	// After a loss, a sender that seems a stranger may be a descendant.
	if !r.e.state.IntactSince(signal.Time.Add(-lossRecoveryTime)) || isShutdown(p, signal) || diedWithParent(p, signal) {
		return
	}
	sender := senderLabel(signal)
	if signal.SenderPID == 0 {
		sender = signal.SenderName + ", in another pid namespace"
	}
	f.Culprit, f.cause = signal.SenderPID, fmt.Sprint(f.cause, signal.SenderName)
	f.Message = fmt.Sprintf("%s was killed by %s from %s, which is outside the tree of %s.", command(p), signal.Name, sender, label(p.Agent.Process))
	f.advice = "Find why that process sends it: look for a watchdog, a security agent, a cleanup job or an operator's kill."
	r.report(Report{Finding: f, Subject: p})
}

// isShutdown reports whether the sender has also asked the agent, or its supervisor, to stop.
func isShutdown(p *state.Process, signal state.Signal) bool {
	for _, name := range stopSignals {
		window := shutdownLasts
		if name == "SIGHUP" { // more often a reload
			window = sameKill
		}
		for top := p.Agent.Process; top != nil; top = top.Parent {
			if stop, sent := top.Received(name); sent && stop.SenderPID == signal.SenderPID && signal.Time.Sub(stop.Time).Abs() < window {
				return true
			}
		}
	}
	return false
}

// diedWithParent reports whether one kill took the parent too, in which case the parent's finding covers both.
func diedWithParent(p *state.Process, signal state.Signal) bool {
	if p.Parent == nil || p.Parent.Ending != state.Exited {
		return false
	}
	theirs, sent := p.Parent.FatalSignal()
	return sent && theirs.SenderPID == signal.SenderPID && signal.Time.Sub(theirs.Time).Abs() < sameKill
}
