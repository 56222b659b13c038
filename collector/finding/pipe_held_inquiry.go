package finding

import (
	"cmp"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// pipeInquiry asks a look about the candidate pipes that a job's processes read.
type pipeInquiry struct {
	rule  *pipeHeldRule
	pipes []askedPipe
}

type askedPipe struct {
	*pipeCase
	pipe *state.Pipe
	// known has what events know of each of the case's readers.
	known     []pipeReader
	candidate *candidate
	// changes is the candidate's count when the look was prepared.
	changes int
	// isShared is set if the pipe has a reader in another job, which this look does not judge.
	isShared bool
}

func (r *pipeHeldRule) inquire(w *watched) inquiry {
	isMember := func(p *state.Process) bool { return p.Group == w.group }
	isOutsider := func(p *state.Process) bool { return !isMember(p) }
	q := &pipeInquiry{rule: r}
	for pipe, cand := range r.candidates {
		if !slices.ContainsFunc(cand.readers, isMember) {
			continue
		}
		readers := slices.DeleteFunc(r.readersOf(pipe, cand), func(reader pipeReader) bool { return isOutsider(reader.process) })
		c := &pipeCase{since: cand.since, holders: someHolders(pipe)}
		for _, reader := range readers {
			c.readers = append(c.readers, reader.heldCase)
		}
		q.pipes = append(q.pipes, askedPipe{
			pipeCase: c, pipe: pipe, known: readers,
			candidate: cand, changes: cand.changes, isShared: slices.ContainsFunc(cand.readers, isOutsider),
		})
	}
	if len(q.pipes) == 0 {
		return nil
	}
	slices.SortFunc(q.pipes, func(a, b askedPipe) int { return cmp.Compare(a.pipe.Object.Number, b.pipe.Object.Number) })
	return q
}

func someHolders(pipe *state.Pipe) (pids []int) {
	for _, side := range []state.Side{state.ReadSide, state.WriteSide} {
		holders := pipe.Holders(side)
		for _, h := range holders[:min(len(holders), maxBelow)] {
			pids = append(pids, h.Process.ID.PID)
		}
	}
	return pids
}

func (q *pipeInquiry) cases() cases {
	var all pipeCases
	for _, p := range q.pipes {
		all = append(all, p.pipeCase)
	}
	return all
}

// checked forgets the pipes that the look has cleared.
func (q *pipeInquiry) checked(look *sample) {
	for _, p := range q.pipes {
		isCleared := !p.mayHold && !p.isShared && !look.skipped
		isUnchanged := q.rule.candidates[p.pipe] == p.candidate && p.changes == p.candidate.changes
		if isCleared && isUnchanged {
			delete(q.rule.candidates, p.pipe)
		}
	}
}

func (q *pipeInquiry) complete(found *suspect, report *Report) bool {
	p := q.pipes[slices.IndexFunc(q.pipes, func(p askedPipe) bool { return p.suspect == found })]
	reader := p.known[slices.Index(p.readers, p.held.heldCase)]
	return q.rule.complete(report, p.pipe, reader, p.held)
}

// reportUnconfirmed is for a recording, which can't show that the reader waits.
func (r *pipeHeldRule) reportUnconfirmed(pipe *state.Pipe, readers []pipeReader) {
	for _, reader := range readers {
		if reader.history == nil || reader.writer.Ending != state.Exited {
			continue
		}
		var oldest *state.Process
		var holders []event.Holder
		for _, h := range pipe.Holders(reader.writeSide) {
			p := h.Process
			if p != pipe.Creator && p != reader.process && (oldest == nil || p.Started.Before(oldest.Started)) {
				oldest = p
			}
			holders = append(holders, event.Holder{PID: p.ID.PID, Descriptor: h.Descriptor})
		}
		if oldest == nil {
			continue
		}
		held := &heldPipe{
			heldCase: reader.heldCase, readerLabel: label(reader.process), culprit: oldest.ID, culpritLabel: label(oldest),
			holders: inspect.SideOf(holders), unconfirmed: true, onWindows: pipe.Creator.Program.Windows,
		}
		held.fds = held.holders.FDs[oldest.ID.PID]
		report := Report{Finding: held.finding(), Hang: &Hang{PIDs: held.involved(), Pipes: []*state.Pipe{pipe}}}
		report.pipe = pipe.Object.Number
		r.complete(&report, pipe, reader, held)
		r.report(report)
		return
	}
}
