package decode

import (
	"maps"
	"math"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// mappedFDs is how many descriptors an exec record's bitmap covers.
const mappedFDs = 64

// fdTables makes every change to the processes' descriptor tables, so that it can bound their total size.
type fdTables struct {
	out      *output
	families event.Families
	total    int
}

// reserve makes room for more descriptors, and reports whether there was any.
func (t *fdTables) reserve(count int) bool {
	if t.total+count > maxDescriptors {
		t.out.lose(uint64(count))
		return false
	}
	t.total += count
	return true
}

// store changes one slot of a table, and reports whether the collector needs to know.
func (t *fdTables) store(p *process, descriptor event.Descriptor) bool {
	_, held := p.fds[descriptor.FD]
	if !t.wanted(descriptor.Kind) {
		if held {
			t.total--
			delete(p.fds, descriptor.FD)
		}
		return held
	}
	if !held && !t.reserve(1) {
		return false
	}
	if p.fds == nil {
		p.fds = map[int]event.Descriptor{}
	}
	p.fds[descriptor.FD] = descriptor
	return true
}

func (t *fdTables) wanted(kind event.Kind) bool {
	if kind == event.Listener {
		return t.families.Has(event.Sockets)
	}
	return kind != event.Other && t.families.Has(event.Pipes)
}

func (t *fdTables) replace(p *process, descriptors []event.Descriptor) {
	t.total -= len(p.fds)
	p.fds = nil
	for _, descriptor := range descriptors {
		t.store(p, descriptor)
	}
}

// inherit gives a new child a copy of its parent's table.
func (t *fdTables) inherit(child, parent *process) {
	if t.reserve(len(parent.fds)) {
		child.fds = maps.Clone(parent.fds)
	}
}

// release gives back the room of a process that is no longer followed.
func (t *fdTables) release(p *process) { t.total -= len(p.fds) }

// set changes one slot of a table, and delivers the change.
func (t *fdTables) set(p *process, r *record.Record, descriptor event.Descriptor, how event.How) {
	if !t.store(p, descriptor) {
		return
	}
	p.fdsChangedAt = t.out.now()
	if !t.wanted(descriptor.Kind) {
		descriptor = event.Descriptor{FD: descriptor.FD}
	}
	t.out.deliver(&event.SetFD{Header: t.out.header(p, r), Descriptor: descriptor, How: how})
}

func (t *fdTables) setCloseOnExec(p *process, r *record.Record, fd int, on bool) {
	if descriptor, held := p.fds[fd]; held && descriptor.CloseOnExec != on {
		descriptor.CloseOnExec = on
		t.set(p, r, descriptor, event.ByDup)
	}
}

// closeAtExec corrects the close-on-exec flags from the descriptors that
// survived an exec, since sysctl doesn't report the flags.
func (t *fdTables) closeAtExec(p *process, r *record.Record) {
	open := r.Uint64("open")
	p.fdsChangedAt = t.out.now()
	for _, fd := range p.heldBetween(0, math.MaxInt) {
		if fd < mappedFDs {
			survived := open&(1<<fd) != 0
			t.setCloseOnExec(p, r, fd, !survived)
		}
		if p.fds[fd].CloseOnExec {
			t.store(p, event.Descriptor{FD: fd})
		}
	}
}

// merge returns the scanned descriptors that are wanted. Where a descriptor is already
// known, it keeps that entry, since the script reports more detail than sysctl.
func (t *fdTables) merge(scanned []event.Descriptor, known map[int]event.Descriptor) (kept []event.Descriptor) {
	for _, descriptor := range scanned {
		// sysctl doesn't report close-on-exec, so guess. Each exec record corrects the flag of
		// low descriptors, and high descriptors are seldom inherited.
		descriptor.CloseOnExec = descriptor.FD >= mappedFDs
		if recorded, held := known[descriptor.FD]; held && recorded.Object == descriptor.Object && recorded.End == descriptor.End {
			descriptor = recorded
		}
		if t.wanted(descriptor.Kind) {
			kept = append(kept, descriptor)
		}
	}
	return kept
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
