package finding

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/state"
)

// pipeReader is a reader that, going by events, may be waiting for an end-of-file that will never come.
type pipeReader struct {
	heldCase
	process *state.Process
	// These are set if the case has a history. writer is the last intended writer, which let go of writeSide at the time in since.
	writer    *state.Process
	writeSide state.Side
	since     time.Time
}

func (r *pipeHeldRule) readersOf(pipe *state.Pipe, cand *candidate) []pipeReader {
	readers := r.readersOn(pipe, state.ReadSide, cand)
	if pipe.Kind == event.SocketPair {
		readers = append(readers, r.readersOn(pipe, state.WriteSide, cand)...)
	}
	return readers
}

// readersOn returns the readers on one side whose intended writers have all let go.
func (r *pipeHeldRule) readersOn(pipe *state.Pipe, side state.Side, cand *candidate) (readers []pipeReader) {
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
	for _, h := range pipe.Holders(side) {
		if len(readers) == maxListed {
			break
		}
		reader := pipeReader{heldCase: heldCase{reader: h.Process.ID, fd: h.FD, object: h.Object}, process: h.Process}
		if hasHistory {
			intended := intendedWriters(pipe, h, writing[pipe.Creator])
			if len(intended) == 0 || slices.ContainsFunc(intended, isStillWriting) {
				continue
			}
			reader.writer, reader.writeSide, reader.since = intended[len(intended)-1], side.Other(), cand.since
			reader.history = historyOf(pipe, side.Other(), intended)
		}
		readers = append(readers, reader)
	}
	return readers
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

func historyOf(pipe *state.Pipe, writeSide state.Side, intended []*state.Process) *heldHistory {
	h := &heldHistory{creator: pipe.Creator.ID.PID, deliberate: pipe.Recipients(writeSide).Deliberate, traced: map[int]bool{}}
	for _, p := range intended {
		if p.Ending == state.Alive && p != pipe.Creator {
			h.formerWriters = append(h.formerWriters, p.ID.PID)
		}
	}
	for _, holder := range pipe.Holders(writeSide) {
		h.traced[holder.Process.ID.PID] = true
	}
	return h
}
