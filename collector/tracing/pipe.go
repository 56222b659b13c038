package tracing

import (
	"slices"
	"strconv"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/membership"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// handedWithin is how soon after its creation a pipe must be inherited to count as that child's.
const handedWithin = time.Second

var pipeTypes = map[event.Kind]string{event.Pipe: "pipe", event.FIFO: "fifo", event.SocketPair: "socketpair"}

// pipeSpans makes a span of each pipe, FIFO and socket pair that passed between processes.
type pipeSpans struct {
	state      *state.State
	out        *outbox
	activities *activitySpans
}

func (ps *pipeSpans) closed(pipe *state.Pipe) {
	if !needsNoSpan(pipe) {
		ps.out.finish(ps.spanOf(pipe), ps.nodeOf(pipe), pipe.Closed)
	}
}

func (ps *pipeSpans) continueOld() {
	for pipe := range ps.state.Pipes() {
		if needsNoSpan(pipe) || ps.state.Now().Sub(pipe.Opened) < job.LongestSpan {
			continue
		}
		pipe.Node = ps.out.continued(ps.nodeOf(pipe), func() *span.Span {
			defer pipe.ForgetHistory()
			return ps.spanOf(pipe)
		})
	}
}

// needsNoSpan is true of a pipe that never left its process, and of an agent's own
// standard streams, unless a descendant keeps them after the agent has gone.
func needsNoSpan(pipe *state.Pipe) bool {
	agent := pipe.Creator
	cameWithAgent := pipe.Adopted && agent.IsAgent() && !agent.Adopted && pipe.Opened.Equal(agent.Started)
	return pipe.IsInternal() || cameWithAgent && (agent.Ending == state.Alive || !pipe.Closed.After(agent.Ended))
}

// nodeOf puts a pipe under its creator or, if the creator is an agent, in the job that the pipe was handed to.
func (ps *pipeSpans) nodeOf(pipe *state.Pipe) *job.Node {
	if pipe.Node != nil {
		return pipe.Node
	}
	owner := pipe.Creator
	if membership.IsLongLived(owner, pipe.Opened) && !pipe.Adopted {
		if recipient := firstRecipient(pipe); recipient != nil {
			owner = recipient
		}
	}
	switch {
	case pipe.Adopted:
		pipe.Node = owner.Node.Child(pipe.Opened)
	case owner.Ending == state.Alive && ps.state.Now().Sub(pipe.Opened) < longestActivity:
		pipe.Node = ps.activities.nodeBelow(owner, pipe.Opened)
	default:
		pipe.Node = nodeBelow(owner, pipe.Opened)
	}
	return pipe.Node
}

func firstRecipient(pipe *state.Pipe) (first *state.Process) {
	deliberate := pipe.Recipients(state.ReadSide).Deliberate || pipe.Recipients(state.WriteSide).Deliberate
	for _, side := range [...]state.Side{state.ReadSide, state.WriteSide} {
		recipients := pipe.Recipients(side)
		if len(recipients.Processes) == 0 || recipients.Deliberate != deliberate {
			continue
		}
		recipient := recipients.Processes[0]
		if (deliberate || recipient.Started.Sub(pipe.Opened) < handedWithin) && (first == nil || recipient.Started.Before(first.Started)) {
			first = recipient
		}
	}
	return first
}

func (ps *pipeSpans) spanOf(pipe *state.Pipe) *span.Span {
	s := ps.out.newSpan(span.KindPipe, pipeName(pipe), pipe.Creator, 3)
	text(s, span.PipeID, strconv.FormatUint(pipe.Object.Number, 10))
	text(s, span.PipeType, pipeTypes[pipe.Kind])
	text(s, semconv.FilePathKey, pipe.Path)
	flag(s, span.Adopted, pipe.Adopted)
	flag(s, span.Approximate, pipe.Approximate)
	flag(s, span.Truncated, pipe.Truncated)
	flag(s, span.Unfinished, pipe.Unfinished)

	const perEvent = 4
	history, dropped := pipe.History()
	s.Events, s.DroppedEvents = make([]span.Event, len(history)), dropped
	attributes := make(span.Attributes, 0, perEvent*len(history))
	for i, t := range history {
		attributes = append(attributes,
			semconv.ProcessPID(t.PID), span.PipeFD.Int(t.FD), span.PipeEnd.String(t.End.String()), span.PipeHow.String(string(t.How)))
		s.Events[i] = span.Event{Name: span.EventGain, Time: t.Time, Attributes: slices.Clip(attributes[perEvent*i:])}
		if t.Release {
			s.Events[i].Name = span.EventRelease
		}
	}
	return s
}

func pipeName(pipe *state.Pipe) string {
	kind := pipeTypes[pipe.Kind]
	switch {
	case pipe.Path != "":
		return kind + " " + argv.Base(pipe.Path)
	case pipe.Adopted:
		return kind + " of " + pipe.Creator.Name()
	case pipe.Kind == event.SocketPair:
		return kind + " " + nameUsers(pipe, " ↔ ")
	default:
		return kind + " " + nameUsers(pipe, " → ")
	}
}

// nameUsers names the writer and the reader. Between two copies of one program, a child is named by its role.
func nameUsers(pipe *state.Pipe, arrow string) string {
	writer, reader := userOf(pipe, state.WriteSide), userOf(pipe, state.ReadSide)
	name := func(p *state.Process) string {
		if writer.Name() == reader.Name() && p != pipe.Creator {
			return processName(p)
		}
		return p.Name()
	}
	return name(writer) + arrow + name(reader)
}

// userOf is the process that one side was meant for.
func userOf(pipe *state.Pipe, side state.Side) *state.Process {
	recipients := pipe.Recipients(side)
	// A child that only inherited this side was not meant to use it, if it took the other side.
	if len(recipients.Processes) == 0 || !recipients.Deliberate && pipe.Recipients(side.Other()).Deliberate {
		return pipe.Creator
	}
	return recipients.Processes[0]
}
