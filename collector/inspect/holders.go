package inspect

import (
	"cmp"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
)

type table struct {
	list []event.Descriptor
	// places are indexes into list, by fd.
	places map[int]int
}

func (v *View) tableOf(pid int) table {
	return v.tables.get(pid, func() table {
		t := table{v.View.Descriptors(pid), map[int]int{}}
		for i, d := range t.list {
			t.places[d.FD] = i
		}
		return t
	})
}

// Descriptors implements event.View.
func (v *View) Descriptors(pid int) []event.Descriptor { return v.tableOf(pid).list }

// descriptorFinder is a view that needs no copy of a table to find one entry. Each of an agent's jobs may ask about the agent's.
type descriptorFinder interface {
	Descriptor(pid, fd int) (event.Descriptor, bool)
}

// Descriptor returns one of a process's Descriptors.
func (v *View) Descriptor(pid, fd int) (event.Descriptor, bool) {
	if finder, can := v.View.(descriptorFinder); can {
		return finder.Descriptor(pid, fd)
	}
	t := v.tableOf(pid)
	if i, open := t.places[fd]; open {
		return t.list[i], true
	}
	return event.Descriptor{}, false
}

// Bound implements event.View.
func (v *View) Bound(address event.Address) []event.Holder {
	return v.bound.get(address, func() []event.Holder { return v.View.Bound(address) })
}

// Side is the processes that hold one end of a pipe.
type Side struct {
	// PIDs has each process once, in the order given.
	PIDs []int
	FDs  map[int][]int
}

// SideOf groups holders by process.
func SideOf(holders []event.Holder) *Side {
	side := &Side{FDs: map[int][]int{}}
	for _, h := range holders {
		if !side.Has(h.PID) {
			side.PIDs = append(side.PIDs, h.PID)
		}
		side.FDs[h.PID] = append(side.FDs[h.PID], h.FD)
	}
	return side
}

// Has reports whether a process is among the holders.
func (s *Side) Has(pid int) bool { return s.FDs[pid] != nil }

// HasOtherThan reports whether any other process is among the holders.
func (s *Side) HasOtherThan(pid int) bool {
	return len(s.PIDs) > 1 || len(s.PIDs) == 1 && s.PIDs[0] != pid
}

type sideKey struct {
	object event.Object
	can    event.End
}

// Across returns the holders at the far end from d that can Read, or Write. The oldest come first.
func (v *View) Across(d event.Descriptor, can event.End) *Side {
	object := d.Far()
	return v.sides.get(sideKey{object, can}, func() *Side {
		if focused, is := v.View.(event.FocusedView); is {
			return SideOf(v.OldestFirst(focused.EndHolders(object, can)))
		}
		return SideOf(v.OldestFirst(slices.DeleteFunc(slices.Clone(v.Holders(object)), func(h event.Holder) bool { return h.End&can == 0 })))
	})
}

// FarPIDs are the processes that Across finds.
func (v *View) FarPIDs(d event.Descriptor, can event.End) []int { return v.Across(d, can).PIDs }

// FarFDs returns the descriptors by which a process could write to any of the read ends.
func (v *View) FarFDs(ends []event.Descriptor, pid int) (fds []int) {
	isFar := map[event.Object]bool{}
	for _, d := range ends {
		isFar[d.Far()] = true
	}
	for _, d := range v.Descriptors(pid) {
		if isFar[d.Object] && d.End&event.Write != 0 {
			fds = append(fds, d.FD)
		}
	}
	return fds
}

// OldestFirst sorts a copy of holders, and leaves out those that have gone.
func (v *View) OldestFirst(holders []event.Holder) []event.Holder {
	holders = slices.DeleteFunc(slices.Clone(holders), func(h event.Holder) bool { return v.Process(h.PID) == nil })
	slices.SortFunc(holders, func(a, b event.Holder) int {
		return cmp.Or(cmp.Compare(v.Process(b.PID).Age, v.Process(a.PID).Age), cmp.Compare(a.PID, b.PID), cmp.Compare(a.FD, b.FD))
	})
	return holders
}
