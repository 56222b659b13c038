package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/wait"
)

// busyReaderFactor multiplies the time allowed to a reader that seems only to have other work.
const busyReaderFactor = 12

func findFullPipes(c *check) (found []*suspect) {
	writers := slices.Clone(c.members)
	if !c.traced {
		writers = c.withChain()
	}
	for _, cycle := range c.cycles {
		writers = append(writers, wait.Chain{Links: cycle}.PIDs()...)
	}
	for _, writer := range writers {
		for _, d := range c.graph.Node(writer).Writes {
			if s := judgeFull(c, writer, d); s != nil {
				found = append(found, s)
			}
		}
	}
	return found
}

// judgeFull looks at a process that is blocked writing. It returns nil if any reader may yet read.
func judgeFull(c *check, writer int, d event.Descriptor) *suspect {
	flow := c.view.Flow(d.Object)
	s := &suspect{fingerprint: flow.Drained, Finding: Finding{Victim: writer, pipe: d.Object.Number, cause: fmt.Sprint(d.Object)}}
	var reason string
	for _, reader := range c.view.FarPIDs(d, event.Read) {
		why, advice := "", "Read the child's output while it runs, all streams at once, and wait for it afterwards; or send the output to a file."
		switch {
		case reader == writer:
			continue
		case c.view.Process(reader).State == event.Stopped:
			why, advice = "is stopped", fmt.Sprintf("Resume the reader with `kill -CONT %d`, and find what stopped it.", reader)
		case c.graph.WaitsOn(reader, writer):
			why = "is waiting for that writer and does not read"
		case c.view.DescendsFrom(writer, reader):
			why = "started that writer and does not read"
			if isBusyReader(c, reader, writer, flow) {
				s.threshold = c.allowance(busyReaderFactor)
			}
		default:
			return nil // a slow stage of a pipeline, which an ancestor may hold too
		}
		if s.Culprit == 0 {
			s.Culprit, s.advice, reason = reader, advice, why
		}
	}
	if s.Culprit == 0 || !flow.Full {
		return nil
	}
	// Small reads don't wake the writer, so the length of its sleep equals the length of the hang only if the pipe was never read.
	if activity := c.view.Process(writer).Activity; activity != nil && d.Kind != event.SocketPair && !flow.Tapped {
		s.lasted = activity.Asleep
	}
	s.involved, s.explainsCulprit = []int{writer, s.Culprit}, true
	s.messageFor = func(stuck time.Duration) string {
		return fmt.Sprintf("%s is blocked writing to %s (fd %d), which is full and has not drained for %s; its reader, %s, %s.",
			c.view.Label(writer), wait.PipeNoun(d), d.FD, duration(stuck), c.view.Label(s.Culprit), reason)
	}
	s.about = d.Object
	return s
}

// isBusyReader reports whether a reader is a slow consumer, or takes another child first, and can go on without the writer.
func isBusyReader(c *check, reader, writer int, flow event.Flow) bool {
	return (flow.Tapped || c.graph.Node(reader).OneThread && len(c.graph.Providers(reader)) > 0) && !c.graph.Reaches(reader, writer)
}
