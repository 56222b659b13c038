package finding

import (
	"fmt"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

type pipeBrokenRule struct{ absorbingRule }

func newPipeBroken(base rule) observer { return &pipeBrokenRule{newAbsorbingRule(base)} }

func (r *pipeBrokenRule) ProcessExiting(writer *state.Process) {
	if _, sent := writer.FatalSignal(); writer.Status.Signal != "SIGPIPE" || sent {
		return
	}
	seen := map[event.Object]bool{}
	for _, h := range writer.Holdings() {
		if h.Pipe == nil || h.End&event.Write == 0 || seen[h.Object] {
			continue
		}
		seen[h.Object] = true
		far := h.Pipe.SideOf(h.Descriptor).Other()
		if h.Pipe.Truncated || h.Pipe.IsHeld(far) {
			continue
		}
		outcome := r.awaitOutcome(writer)
		// A reader closes its descriptors before it exits, so its status may be yet to come.
		r.afterOrAtEnd(writer, raceWindow, func() {
			outcome.unlessAbsorbed(func() { r.judge(writer, h, h.Pipe.LastHolder[far]) })
		})
	}
}

func (r *pipeBrokenRule) judge(writer *state.Process, h *state.Holding, reader *state.Process) {
	if reader == nil || reader == writer || reader.Ending != state.Exited || !reader.Failed() || hasOwnFinding(reader) {
		return
	}
	// Lost events may hide a later reader.
	if !r.e.state.IntactSince(h.Pipe.Opened) && !r.e.state.IntactSince(reader.Ended.Add(-lossRecoveryTime)) {
		return
	}
	// A reader that broke in turn, or was asked to stop, has not failed.
	if signal := reader.Status.Signal; signal == "SIGPIPE" || isStopSignal(signal) {
		return
	}
	// cmp stops at the first difference, and its 1 is an answer.
	if reader.Name() == "cmp" && reader.Status.Code == 1 {
		return
	}
	r.report(Report{Subject: writer, ended: reader, Finding: Finding{
		Victim: writer.ID.PID, Culprit: reader.ID.PID, pipe: h.Pipe.Object.Number,
		cause: causeOf(writer, writer.Program.Path, reader.Program.Path),
		Message: fmt.Sprintf("%s was ended by SIGPIPE when it wrote to fd %d: that pipe's last reader, %s, had failed; it %s.",
			label(writer), h.FD, command(reader), howEnded(reader.Status)),
		advice: "Find why the reader failed. To outlive it, the writer must ignore SIGPIPE and handle EPIPE, or write to a file.",
	}})
}

// hasOwnFinding reports whether another rule reports p's end, and so covers its consequences.
func hasOwnFinding(p *state.Process) bool {
	return failure.GaveUpExec(p) || failedInLoader(p) || deathOf(p) != ordinaryEnd
}
