package dtrace

import (
	"hash/fnv"
	"math"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
)

const (
	// rangeCloseOnExec is CLOSE_RANGE_CLOEXEC, with which close_range closes nothing yet.
	rangeCloseOnExec = 0x4
	// mappedFDs is how many descriptors an exec record's bitmap covers.
	mappedFDs = 64
)

// reserve makes room for more descriptors, and reports whether there was any.
func (d *decoder) reserve(count int) bool {
	if d.descriptors+count > maxDescriptors {
		d.lose(uint64(count))
		return false
	}
	d.descriptors += count
	return true
}

// store changes one slot of the decoder's own table, and reports whether the collector needs to know.
func (d *decoder) store(p *process, descriptor event.Descriptor) bool {
	_, held := p.fds[descriptor.FD]
	if !wanted(d.families, descriptor.Kind) {
		if held {
			d.descriptors--
			delete(p.fds, descriptor.FD)
		}
		return held
	}
	if !held && !d.reserve(1) {
		return false
	}
	if p.fds == nil {
		p.fds = map[int]event.Descriptor{}
	}
	p.fds[descriptor.FD] = descriptor
	return true
}

func wanted(families event.Families, kind event.Kind) bool {
	if kind == event.Listener {
		return families.Has(event.Sockets)
	}
	return kind != event.Other && families.Has(event.Pipes)
}

func (d *decoder) replaceTable(p *process, descriptors []event.Descriptor) {
	d.descriptors -= len(p.fds)
	p.fds = nil
	for _, descriptor := range descriptors {
		d.store(p, descriptor)
	}
}

func (d *decoder) setFD(p *process, r *record, descriptor event.Descriptor, how event.How) {
	if !d.store(p, descriptor) {
		return
	}
	p.changed = d.now
	if !wanted(d.families, descriptor.Kind) {
		descriptor = event.Descriptor{FD: descriptor.FD}
	}
	d.deliver(&event.SetFD{Header: d.header(p, r), Descriptor: descriptor, How: how})
}

// heldBetween returns the descriptors from first to last, in order.
func (p *process) heldBetween(first, last int) (fds []int) {
	for fd := range p.fds {
		if first <= fd && fd <= last {
			fds = append(fds, fd)
		}
	}
	slices.Sort(fds)
	return fds
}

// pipe's ends both read and write on FreeBSD. By custom, the first is for reading.
func (d *decoder) pipe(p *process, r *record) {
	end := event.Descriptor{Kind: event.Pipe, CloseOnExec: r.flag("cloexec"), Object: event.Object{Number: r.uint64("address")}}
	end.FD, end.End = r.int("read"), event.Read
	d.setFD(p, r, end, event.ByCreate)
	end.FD, end.End = r.int("write"), event.Write
	d.setFD(p, r, end, event.ByCreate)
}

func (d *decoder) pair(p *process, r *record) {
	half := event.Descriptor{
		FD: r.int("fd0"), Kind: event.SocketPair, End: event.Read | event.Write, CloseOnExec: r.flag("cloexec"),
		Object: event.Object{Number: r.uint64("pcb0")}, Peer: event.Object{Number: r.uint64("pcb1")},
	}
	d.setFD(p, r, half, event.ByCreate)
	half.FD, half.Object, half.Peer = r.int("fd1"), half.Peer, half.Object
	d.setFD(p, r, half, event.ByCreate)
}

func (d *decoder) fifo(p *process, r *record) {
	descriptor := fifoDescriptor(r.int("fd"), r.int("mode"), d.draftOf(r).walks[baseWalk].path)
	descriptor.CloseOnExec = r.flag("cloexec")
	d.setFD(p, r, descriptor, event.ByOpen)
}

// fifoDescriptor knows a FIFO by its path, which is all that the script and sysctl both tell.
func fifoDescriptor(fd, mode int, path string) event.Descriptor {
	end := event.End(mode) & (event.Read | event.Write) // the same bits as FREAD and FWRITE
	if path == "" || end == 0 {
		return event.Descriptor{FD: fd}
	}
	hash := fnv.New64a()
	hash.Write([]byte(path))
	return event.Descriptor{
		FD: fd, Kind: event.FIFO, End: end, Object: event.Object{Device: 1, Number: hash.Sum64()}, Address: &event.Address{Path: path},
	}
}

func (d *decoder) dup(p *process, r *record) {
	descriptor := p.fds[r.int("from")]
	descriptor.FD, descriptor.CloseOnExec = r.int("to"), r.flag("cloexec")
	d.setFD(p, r, descriptor, event.ByDup)
}

func (d *decoder) closeOnExec(p *process, r *record) {
	d.setCloseOnExec(p, r, r.int("fd"), r.flag("on"))
}

func (d *decoder) setCloseOnExec(p *process, r *record, fd int, on bool) {
	if descriptor, held := p.fds[fd]; held && descriptor.CloseOnExec != on {
		descriptor.CloseOnExec = on
		d.setFD(p, r, descriptor, event.ByDup)
	}
}

func (d *decoder) close(p *process, r *record) {
	d.setFD(p, r, event.Descriptor{FD: r.int("fd")}, event.ByClose)
}

func (d *decoder) closeRange(p *process, r *record) {
	for _, fd := range p.heldBetween(r.int("first"), r.int("last")) {
		switch flags := r.int64("flags"); {
		case flags&rangeCloseOnExec != 0:
			d.setCloseOnExec(p, r, fd, true)
		case flags == 0:
			d.setFD(p, r, event.Descriptor{FD: fd}, event.ByClose)
		}
	}
}

// closeAtExec corrects the flags by what really survived, since sysctl doesn't tell them.
func (d *decoder) closeAtExec(p *process, r *record) {
	open := r.uint64("open")
	p.changed = d.now
	for _, fd := range p.heldBetween(0, math.MaxInt) {
		if fd < mappedFDs {
			d.setCloseOnExec(p, r, fd, open>>fd&1 == 0)
		}
		if p.fds[fd].CloseOnExec {
			d.store(p, event.Descriptor{FD: fd})
		}
	}
}

func (d *decoder) outOfFDs(p *process, r *record) {
	d.deliver(&event.OutOfFDs{Header: d.header(p, r), Err: r.errno()})
}
