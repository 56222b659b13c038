package finding

import (
	"cmp"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// pipeHeldRule makes a pipe a candidate once it has a reader and a writer has let go, in whichever order.
// The monitor then looks at the pipe's readers.
type pipeHeldRule struct {
	rule
	candidates map[*state.Pipe]*candidate
	adopted    []*state.Process
}

// candidate is a pipe that events say may be held. Only a look makes a suspect of it.
type candidate struct {
	since, due time.Time
	// changes counts how often the pipe's holders have changed. A look can't clear a pipe that changed after the look was prepared.
	changes int
	// readers are the processes that had a case when the pipe was last due for a look, or was adopted.
	readers []*state.Process
}

func newPipeHeld(e *Engine) *pipeHeldRule {
	return &pipeHeldRule{rule: rule{e: e}, candidates: map[*state.Pipe]*candidate{}}
}

func (r *pipeHeldRule) ProcessStarted(p *state.Process) {
	if p.Adopted || p.Recovered {
		r.adopted = append(r.adopted, p)
	}
}

func (r *pipeHeldRule) PipeReleased(h *state.Holding) {
	pipe := h.Pipe
	switch {
	case pipe.Adopted:
		r.noteChange(pipe, h.Released, h.Released)
	case !pipe.Shared || h.Process != pipe.Creator && !pipe.IsRecipient(h):
	case h.End&event.Write != 0 && !wasSpareCopy(h):
		r.startClock(pipe, h.Released)
	default:
		r.noteChange(pipe, h.Released, h.Released)
	}
}

// wasSpareCopy is true of an end that a child merely inherited and the creator still has, such as the reader's half of a socket pair.
func wasSpareCopy(h *state.Holding) bool {
	pipe, side := h.Pipe, h.Pipe.SideOf(h.Descriptor)
	return !pipe.Recipients(side).Deliberate && pipe.IsHeldBy(pipe.Creator, side)
}

func (r *pipeHeldRule) PipeHandedToReader(h *state.Holding) {
	pipe := h.Pipe
	if released := pipe.LastRelease[pipe.SideOf(h.Descriptor).Other()]; !pipe.Adopted && !released.IsZero() && pipe.IsOpen() {
		r.noteChange(pipe, released, h.Gained)
	}
}

// PipeSighted stands in for the release by a writer that came and went between two polls.
func (r *pipeHeldRule) PipeSighted(h *state.Holding) {
	if pipe := h.Pipe; pipe.Shared && (pipe.Adopted || missedItsWriter(pipe)) && r.candidates[pipe] == nil {
		r.startClock(pipe, h.Gained)
	}
}

func missedItsWriter(pipe *state.Pipe) bool {
	return pipe.Approximate && len(pipe.Recipients(state.WriteSide).Processes) == 0
}

func (r *pipeHeldRule) PipeClosed(pipe *state.Pipe) { delete(r.candidates, pipe) }

func (r *pipeHeldRule) startClock(pipe *state.Pipe, since time.Time) {
	r.candidates[pipe] = &candidate{since: since, due: since.Add(r.e.firstLook)}
}

// noteChange is for a change that doesn't restart the clock, since a busy parent could otherwise put a finding off for ever.
func (r *pipeHeldRule) noteChange(pipe *state.Pipe, since, changed time.Time) {
	if cand := r.candidates[pipe]; cand != nil {
		cand.changes++
		return
	}
	r.startClock(pipe, since)
	if changed.After(since) {
		r.candidates[pipe].due = changed.Add(r.e.firstLook)
	}
}

func (r *pipeHeldRule) Ticked() {
	// A hang may have begun before tracing did.
	for _, p := range r.adopted {
		for _, h := range p.Holdings() {
			if h.Pipe != nil && r.candidates[h.Pipe] == nil {
				r.startClock(h.Pipe, p.Started)
				r.candidates[h.Pipe].due = r.now().Add(min(r.e.firstLook, firstLookAt))
			}
		}
	}
	r.adopted = nil

	for pipe, cand := range r.candidates {
		if r.now().Before(cand.due) {
			continue
		}
		cand.due, cand.readers = r.now().Add(r.e.nextLookIn(r.now().Sub(cand.since))), nil
		cases := r.cases(pipe, cand)
		if len(cases) == 0 {
			delete(r.candidates, pipe)
		} else if !r.e.runner.IsLive() {
			r.reportUnconfirmed(pipe, cases)
		}
		for _, c := range cases {
			cand.readers = append(cand.readers, r.e.state.Process(c.reader.PID))
			r.e.monitor.lookAt(r.e.state.Process(c.reader.PID))
		}
	}
}

// casesOf returns the candidate pipes that a job's processes read.
func (r *pipeHeldRule) casesOf(w *watched) (all []*pipeCases) {
	isMember := func(p *state.Process) bool { return p.Group == w.group }
	for pipe, cand := range r.candidates {
		if !slices.ContainsFunc(cand.readers, isMember) {
			continue
		}
		cases := r.cases(pipe, cand)
		p := &pipeCases{pipe: pipe, candidate: cand, changes: cand.changes, since: cand.since, isShared: slices.ContainsFunc(cand.readers, func(p *state.Process) bool { return !isMember(p) })}
		p.cases = slices.DeleteFunc(cases, func(c heldCase) bool { return !isMember(r.e.state.Process(c.reader.PID)) })
		p.complete = func(report *Report, held *heldPipe) bool { return r.complete(report, pipe, held) }
		for _, side := range []state.Side{state.ReadSide, state.WriteSide} {
			holders := pipe.Holders(side)
			for _, h := range holders[:min(len(holders), maxBelow)] {
				p.holders = append(p.holders, h.Process.ID.PID)
			}
		}
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *pipeCases) int { return cmp.Compare(a.pipe.Object.Number, b.pipe.Object.Number) })
	return all
}

// checked forgets the pipes that a look has cleared.
func (r *pipeHeldRule) checked(all []*pipeCases, look *sample) {
	for _, p := range all {
		if !p.mayHold && !p.isShared && !look.skipped && p.changes == p.candidate.changes && r.candidates[p.pipe] == p.candidate {
			delete(r.candidates, p.pipe)
		}
	}
}

func (r *pipeHeldRule) cases(pipe *state.Pipe, cand *candidate) []heldCase {
	cases := r.casesFor(pipe, state.ReadSide, cand)
	if pipe.Kind == event.SocketPair {
		cases = append(cases, r.casesFor(pipe, state.WriteSide, cand)...)
	}
	return cases
}

// casesFor returns a case for each reader on one side whose intended writers have all let go.
func (r *pipeHeldRule) casesFor(pipe *state.Pipe, side state.Side, cand *candidate) (cases []heldCase) {
	writing := map[*state.Process]bool{}
	for _, h := range pipe.Holders(side.Other()) {
		writing[h.Process] = true
	}
	// A process that lent the pipe to a command of its own (`cmd >&3`) is not done with it.
	judged := map[*state.Process]bool{}
	var isStillWriting func(p *state.Process) bool
	isStillWriting = func(p *state.Process) bool {
		is, known := judged[p]
		if !known && p != nil {
			is = writing[p] || p != pipe.Creator && p.Parent != pipe.Creator && isStillWriting(p.Parent)
			judged[p] = is
		}
		return is
	}
	hasHistory := !pipe.Adopted && !missedItsWriter(pipe) && r.e.state.IntactSince(pipe.Opened)
	for _, reader := range pipe.Holders(side) {
		if len(cases) == maxListed {
			break
		}
		c := heldCase{reader: reader.Process.ID, fd: reader.FD, object: reader.Object}
		if hasHistory {
			intended := intendedWriters(pipe, reader, writing[pipe.Creator])
			if len(intended) == 0 || slices.ContainsFunc(intended, isStillWriting) {
				continue
			}
			c.history = historyOf(pipe, side.Other(), intended, cand.since)
		}
		cases = append(cases, c)
	}
	return cases
}

// intendedWriters returns the processes whose output the reader expects, or nil if that can't be told.
func intendedWriters(pipe *state.Pipe, reader *state.Holding, creatorCanWrite bool) []*state.Process {
	side := pipe.SideOf(reader.Descriptor)
	recipients := pipe.Recipients(side.Other())
	switch {
	case recipients.More:
		return nil
	case pipe.Kind == event.FIFO && reader.Process != pipe.Creator && !recipients.Deliberate:
		return []*state.Process{pipe.Creator}
	case recipients.Deliberate:
		// A process that was given both ends shares a queue or, like a fork server, only passes them on.
		return slices.DeleteFunc(slices.Clone(recipients.Processes), func(p *state.Process) bool {
			return pipe.Kind == event.Pipe && pipe.Recipients(side).Deliberate && slices.Contains(pipe.Recipients(side).Processes, p)
		})
	case reader.Process == pipe.Creator:
		// A creator that keeps a write end and gives none away on purpose has a queue, or a pipe to wake itself.
		if creatorCanWrite {
			return nil
		}
		return recipients.Processes
	case reader.FD == 0 && pipe.Recipients(side).Deliberate:
		return []*state.Process{pipe.Creator}
	default:
		return nil
	}
}

func historyOf(pipe *state.Pipe, writeSide state.Side, intended []*state.Process, since time.Time) *heldHistory {
	h := &heldHistory{creator: pipe.Creator.ID.PID, writer: intended[len(intended)-1], since: since, traced: map[int]bool{}}
	for _, p := range intended {
		if p.Ending == state.Alive && p != pipe.Creator {
			h.formerWriters = append(h.formerWriters, p.ID.PID)
		}
	}
	h.side, h.deliberate = writeSide, pipe.Recipients(writeSide).Deliberate
	for _, holder := range pipe.Holders(writeSide) {
		h.traced[holder.Process.ID.PID] = true
	}
	return h
}

// reportUnconfirmed is for a recording, which can't show that the reader waits.
func (r *pipeHeldRule) reportUnconfirmed(pipe *state.Pipe, cases []heldCase) {
	for _, c := range cases {
		if c.history == nil || c.history.writer.Ending != state.Exited {
			continue
		}
		held := &heldPipe{heldCase: c, unconfirmed: true, onWindows: pipe.Creator.Program.Windows}
		var holder *state.Process
		var holders []event.Holder
		for _, h := range pipe.Holders(c.history.side) {
			if h.Process != pipe.Creator && h.Process.ID != c.reader && (holder == nil || h.Process.Started.Before(holder.Started)) {
				holder = h.Process
			}
			holders = append(holders, event.Holder{PID: h.Process.ID.PID, Descriptor: h.Descriptor})
		}
		if holder != nil {
			held.culprit, held.culpritLabel = holder.ID, label(holder)
			held.holders = inspect.SideOf(holders)
			held.readerLabel, held.fds = label(r.e.state.Process(c.reader.PID)), held.holders.FDs[holder.ID.PID]
			report := Report{Finding: held.finding(), Hang: &Hang{PIDs: held.involved(), Pipes: []*state.Pipe{pipe}}}
			report.pipe = pipe.Object.Number
			r.complete(&report, pipe, held)
			r.e.report(report)
			return
		}
	}
}
