package finding

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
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

func newPipeHeld(base rule) tracker {
	return &pipeHeldRule{rule: base, candidates: map[*state.Pipe]*candidate{}}
}

func (r *pipeHeldRule) size() int { return len(r.candidates) }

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
		readers := r.readersOf(pipe, cand)
		if len(readers) == 0 {
			delete(r.candidates, pipe)
		} else if !r.e.runner.IsLive() {
			r.reportUnconfirmed(pipe, readers)
		}
		for _, reader := range readers {
			cand.readers = append(cand.readers, reader.process)
			r.e.monitor.lookAt(reader.process)
		}
	}
}
