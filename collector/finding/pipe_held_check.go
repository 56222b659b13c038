package finding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/wait"
)

// heldCase is a reader that may be waiting for an end-of-file that will never come.
type heldCase struct {
	reader event.ID
	fd     int
	object event.Object
	// history is nil if the pipe was not traced from its start.
	history *heldHistory
}

type heldHistory struct {
	creator int
	// formerWriters are intended writers that closed the pipe and live on.
	formerWriters []int
	// traced are the write end's traced holders.
	traced map[int]bool
	// deliberate is set if the intended writers put the pipe in place themselves.
	deliberate bool
}

// heldPipe is a case that a look has confirmed.
type heldPipe struct {
	heldCase
	culprit                   event.ID
	readerLabel, culpritLabel string
	holders                   *inspect.Side
	// fds are the culprit's descriptors, for every pipe that the reader waits on.
	fds []int
	// What can be told without history: the pipe, the reader's exited child, and how long the culprit has run.
	noun, exited string
	age          time.Duration
	unconfirmed  bool
	onWindows    bool
}

// pipeCase is a candidate pipe.
type pipeCase struct {
	readers []heldCase
	since   time.Time
	// holders are some of the pipe's traced holders.
	holders []int

	// The look sets these. mayHold means that it could not rule the pipe out.
	mayHold bool
	held    *heldPipe
	suspect *suspect
}

type pipeCases []*pipeCase

func findHeldPipes(c *check) []*suspect { return pipesBeingRead(c).find(c) }

func pipesBeingRead(c *check) (pipes pipeCases) {
	for _, pid := range c.withChain() {
		reader, pipe := c.graph.Node(pid), &pipeCase{since: c.at}
		for _, d := range reader.Reads {
			pipe.readers = append(pipe.readers, heldCase{reader: reader.Live.ID, fd: d.FD, object: d.Object})
		}
		pipes = append(pipes, pipe)
	}
	return pipes
}

func (pipes pipeCases) pids() (pids []int) {
	for _, pipe := range pipes {
		pids = append(pids, pipe.holders...)
	}
	return pids
}

func (pipes pipeCases) find(c *check) (found []*suspect) {
	var objects []event.Object
	for _, pipe := range pipes {
		for _, h := range pipe.readers {
			d, _ := c.view.Descriptor(h.reader.PID, h.fd)
			objects = append(objects, d.Far())
		}
	}
	c.view.Expect(objects)

	blamed := map[event.ID]bool{}
	for _, pipe := range pipes {
		pipe.held, pipe.mayHold = confirmHeld(c, pipe.readers)
		held := pipe.held
		if held == nil || blamed[held.culprit] {
			continue
		}
		blamed[held.culprit] = true
		held.describe(c)
		pipe.suspect = &suspect{Finding: held.finding(), lasted: c.at.Sub(pipe.since), involved: held.involved(), about: held.object}
		found = append(found, pipe.suspect)
	}
	return found
}

// confirmHeld returns the first case that the look confirms.
// If there is none, mayYet says whether a later look could confirm one.
func confirmHeld(c *check, cases []heldCase) (held *heldPipe, mayYet bool) {
	for _, h := range cases {
		d, open := c.view.Descriptor(h.reader.PID, h.fd)
		if !open || d.Object != h.object || !c.view.IsAlive(h.reader) {
			continue
		}
		holders := c.view.Across(d, event.Write)
		culprit := h.blame(c, d, holders)
		// A reader that holds the write end itself is judged by what it waits on, which changes.
		mayYet = mayYet || culprit != 0 || h.history != nil && len(holders.PIDs) > 0
		if culprit == 0 || !c.graph.Node(h.reader.PID).IsBlocked(event.ToRead, h.fd) {
			continue
		}
		if culprit != h.reader.PID && isBackgroundFilter(c.view, h.reader.PID, d) {
			continue
		}

		return &heldPipe{heldCase: h, culprit: c.view.Process(culprit).ID, holders: holders, noun: wait.PipeNoun(d)}, true
	}
	return nil, mayYet
}

func (h *heldPipe) describe(c *check) {
	reader, culprit := h.reader.PID, h.culprit.PID
	h.readerLabel, h.culpritLabel = c.view.Label(reader), c.view.Label(culprit)
	h.onWindows = c.view.Process(culprit).Program.Windows
	h.fds, h.age = c.view.FarFDs(c.graph.Node(reader).Reads, culprit), c.view.Process(culprit).Age
	if _, zombies := c.view.ChildrenBy(reader); len(zombies) == 1 {
		h.exited = c.view.Label(zombies[0])
	}
}

func (h *heldPipe) involved() []int { return append(slices.Clip(h.holders.PIDs), h.reader.PID) }

// blame returns the holder that keeps end-of-file from the reader, or 0 if any holder may still be writing.
func (h heldCase) blame(c *check, d event.Descriptor, holders *inspect.Side) int {
	reader := h.reader.PID
	if !holders.HasOtherThan(reader) {
		if holders.Has(reader) && waitsOnItself(c, reader, d, h.history != nil) {
			return reader
		}
		return 0
	}
	// A process that holds both ends shares a queue with its workers.
	if holders.Has(reader) && (h.history == nil || !c.graph.Node(reader).OnlyReads) {
		return 0
	}
	culprit := 0
	for _, pid := range holders.PIDs {
		if pid == reader {
			continue
		}
		if h.mayWrite(c, pid, d) {
			return 0
		}
		culprit = cmp.Or(culprit, pid)
	}
	return culprit
}

// mayWrite reports whether another process has a reason to hold the write end.
func (h heldCase) mayWrite(c *check, holder int, d event.Descriptor) bool {
	switch {
	case h.isExpected(c.view, holder, d):
		return true
	case h.history == nil:
		return !isStray(c.view, holder, h.reader.PID, d)
	case holder == h.history.creator && !isHeldUpBy(c, holder, h.reader.PID):
		return true // a supervisor keeps a log pipe open for its next child
	default:
		return slices.ContainsFunc(h.history.formerWriters, func(writer int) bool { return isAttached(c.view, holder, writer) })
	}
}

// isHeldUpBy is false if only one thread of several reads the other process's output, since the remaining threads may still write.
func isHeldUpBy(c *check, pid, other int) bool {
	node := c.graph.Node(pid)
	return c.graph.WaitsOn(pid, other) && (node.OneThread || node.OnlyReads || node.AwaitsChild())
}

// waitsOnItself reports whether a reader that holds the only write end could never write to it.
func waitsOnItself(c *check, pid int, d event.Descriptor, wasHandedOn bool) bool {
	if d.Kind == event.FIFO || !c.graph.Node(pid).OnlyReads {
		return false
	}
	// Without history, this may be the pipe that signal handlers write to, such as SIGCHLD's.
	living, _ := c.view.ChildrenBy(pid)
	waits := c.view.Waits(pid)
	return wasHandedOn || len(living) == 0 && len(waits) == 1 && !waits[0].Polled
}

func (h *heldPipe) cause() string { return fmt.Sprint(h.culprit) }
