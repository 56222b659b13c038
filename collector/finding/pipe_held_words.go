package finding

import (
	"fmt"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/prose"
	"github.com/kinspan/kinspan/collector/state"
)

const stopReadingAdvice = "or have the reader stop at the command's exit and not at end-of-file. Ending the holder frees the reader now."

var pipeHeldAdvice = adviceByOS{
	unix:    "Have whatever starts it redirect the standard streams (</dev/null >/dev/null 2>&1) and close other descriptors, " + stopReadingAdvice,
	windows: "Start it so that it inherits no handles, as a service, a scheduled task or Start-Process with no redirection does, " + stopReadingAdvice,
}

const ownPipeAdvice = "Close the write end in the parent as soon as the child has started."

func (h *heldPipe) finding() Finding {
	f := Finding{Kind: pipeHeld, Victim: h.reader.PID, Culprit: h.culprit.PID, advice: pipeHeldAdvice.on(h.onWindows), pipe: h.object.Number, cause: h.cause()}
	waitsFor := fmt.Sprintf("end-of-file on %s (%s)", h.noun, prose.Descriptor(h.fd, h.onWindows))
	if h.exited != "" {
		waitsFor += ", and its child " + h.exited + " has exited"
	}
	origin := fmt.Sprintf(", inherited when it started %s ago", duration(h.age))
	if h.culprit == h.reader || h.history != nil && h.culprit.PID == h.history.creator {
		f.advice, origin = ownPipeAdvice, ""
	}
	f.Message = h.message(waitsFor, origin)
	return f
}

func (h *heldPipe) message(waitsFor, origin string) string {
	holder := h.culpritLabel
	if h.culprit == h.reader {
		holder = "it"
	}
	text := fmt.Sprintf("%s is waiting for %s; %s still holds that pipe as %s%s.", h.readerLabel, waitsFor, holder, asFDs(h.fds, h.onWindows), origin)
	others := len(h.holders.PIDs) - 1
	if h.culprit != h.reader && h.holders.Has(h.reader.PID) {
		others--
	}
	switch {
	case h.unconfirmed:
		text += " This is unconfirmed: a recording can't show that the reader was blocked."
	case others == 1:
		text += " So does one more process."
	case others > 1:
		text += fmt.Sprintf(" So do %d more processes.", others)
	}
	return text
}

// complete adds a held pipe's history to its report. It returns false if the hang is over.
func (r *pipeHeldRule) complete(report *Report, pipe *state.Pipe, reader pipeReader, held *heldPipe) bool {
	live := r.e.state.Process(held.reader.PID)
	if live == nil || !pipe.IsOpen() {
		return false
	}
	report.Subject = live
	if reader.history != nil {
		if reader.writer != pipe.Creator {
			report.Subject = reader.writer
		}
		report.Message = held.message(reader.waitsFor(pipe, r.now()), reader.howObtained(pipe, held.culprit))
	}
	return true
}

func (r pipeReader) waitsFor(pipe *state.Pipe, now time.Time) string {
	switch writer := r.writer; {
	case writer == pipe.Creator:
		return fmt.Sprintf("the end of its input, which %s closed %s ago", label(writer), duration(now.Sub(r.since)))
	case writer.Ending == state.Alive:
		return fmt.Sprintf("the output of %s, which closed it %s ago", command(writer), duration(now.Sub(r.since)))
	default:
		return fmt.Sprintf("the output of %s, which exited %s ago", command(writer), duration(now.Sub(writer.Ended)))
	}
}

// howObtained says how the culprit came by the pipe.
func (r pipeReader) howObtained(pipe *state.Pipe, culprit event.ID) string {
	for _, h := range pipe.Holders(r.writeSide) {
		switch p := h.Process; {
		case p.ID != culprit:
		case p == pipe.Creator:
			return ", never closed since it made it"
		case h.GainedBy == event.ByReceive:
			return ", received over a socket"
		case h.GainedBy == event.ByOpen:
			return ", which it opened"
		case p.DescendsFrom(r.writer) && r.writer != pipe.Creator && p.Parent != r.writer:
			return ", inherited from " + label(r.writer) + " through " + parentLabel(p)
		default:
			return ", inherited from " + parentLabel(p)
		}
	}
	return ""
}
