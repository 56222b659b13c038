package decode

import (
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// rangeCloseOnExec is CLOSE_RANGE_CLOEXEC, with which close_range closes nothing yet.
const rangeCloseOnExec = 0x4

// fdCalls decodes the calls that make, copy and close descriptors.
type fdCalls struct {
	out     *output
	pending pendingParts
	fds     *fdTables
}

// pipe reports a new pipe. On FreeBSD both ends can read and write, but by convention the first is the read end.
func (c *fdCalls) pipe(p *process, r *record.Record) {
	end := event.Descriptor{Kind: event.Pipe, CloseOnExec: r.Bool("cloexec"), Object: event.Object{Number: r.Uint64("address")}}
	end.FD, end.End = r.Int("read"), event.Read
	c.fds.set(p, r, end, event.ByCreate)
	end.FD, end.End = r.Int("write"), event.Write
	c.fds.set(p, r, end, event.ByCreate)
}

func (c *fdCalls) pair(p *process, r *record.Record) {
	half := event.Descriptor{
		FD: r.Int("fd0"), Kind: event.SocketPair, End: event.Read | event.Write, CloseOnExec: r.Bool("cloexec"),
		Object: event.Object{Number: r.Uint64("pcb0")}, Peer: event.Object{Number: r.Uint64("pcb1")},
	}
	c.fds.set(p, r, half, event.ByCreate)
	half.FD, half.Object, half.Peer = r.Int("fd1"), half.Peer, half.Object
	c.fds.set(p, r, half, event.ByCreate)
}

func (c *fdCalls) fifo(p *process, r *record.Record) {
	descriptor := freebsd.FIFODescriptor(r.Int("fd"), r.Int("mode"), c.pending.of(r).walks[record.BaseWalk].path)
	descriptor.CloseOnExec = r.Bool("cloexec")
	c.fds.set(p, r, descriptor, event.ByOpen)
}

func (c *fdCalls) dup(p *process, r *record.Record) {
	descriptor := p.fds[r.Int("from")]
	descriptor.FD, descriptor.CloseOnExec = r.Int("to"), r.Bool("cloexec")
	c.fds.set(p, r, descriptor, event.ByDup)
}

func (c *fdCalls) closeOnExec(p *process, r *record.Record) {
	c.fds.setCloseOnExec(p, r, r.Int("fd"), r.Bool("on"))
}

func (c *fdCalls) close(p *process, r *record.Record) {
	c.fds.set(p, r, event.Descriptor{FD: r.Int("fd")}, event.ByClose)
}

func (c *fdCalls) closeRange(p *process, r *record.Record) {
	flags := r.Int64("flags")
	for _, fd := range p.heldBetween(r.Int("first"), r.Int("last")) {
		switch {
		case flags&rangeCloseOnExec != 0:
			c.fds.setCloseOnExec(p, r, fd, true)
		case flags == 0:
			c.fds.set(p, r, event.Descriptor{FD: fd}, event.ByClose)
		}
	}
}

func (c *fdCalls) outOfFDs(p *process, r *record.Record) {
	c.out.deliver(&event.OutOfFDs{Header: c.out.header(p, r), Err: errnoOf(r)})
}
