package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/state"
)

// maxAncestors guards against a loop of parents, which a reused pid can make.
const maxAncestors = 4096

// Sight is a View, with what follows from it.
type Sight struct {
	event.View
	args redact.Mode
}

// NewSight wraps a view. Whatever it says of a program is redacted by args.
func NewSight(view event.View, args redact.Mode) *Sight { return &Sight{View: view, args: args} }

// Label is how a sentence names a process.
func Label(name string, pid int) string {
	if name == "" {
		return fmt.Sprintf("process %d", pid)
	}
	return fmt.Sprintf("%s (%d)", name, pid)
}

// Label names a process, such as "rspamd (907)".
func (s *Sight) Label(pid int) string {
	if live := s.Process(pid); live != nil {
		return Label(redact.Name(live.Program), pid)
	}
	return Label("", pid)
}

// Image is a live process's program, redacted.
func (s *Sight) Image(live *event.Live) *state.Image { return state.NewImage(live.Program, s.args) }

// IsAlive reports whether that very process still runs, or could.
func (s *Sight) IsAlive(id event.ID) bool {
	live := s.Process(id.PID)
	return live != nil && live.ID == id && live.State != event.Zombie
}

// Line returns a process and its ancestors, nearest first.
func (s *Sight) Line(pid int) (line []*event.Live) {
	for live := s.Process(pid); live != nil && len(line) < maxAncestors; live = s.Process(live.ParentPID) {
		line = append(line, live)
	}
	return line
}

// DescendsFrom reports whether pid is ancestor, or below it.
func (s *Sight) DescendsFrom(pid, ancestor int) bool {
	return slices.ContainsFunc(s.Line(pid), func(live *event.Live) bool { return live.ID.PID == ancestor })
}

// Family returns a process and up to limit in all of its descendants, nearest first.
func (s *Sight) Family(pid, limit int) []int {
	family := []int{pid}
	for i := 0; i < len(family) && len(family) < limit; i++ {
		family = append(family, s.Children(family[i])...)
	}
	return family[:min(len(family), limit)]
}

// ChildrenBy splits a process's children into those that live and those that wait to be reaped.
func (s *Sight) ChildrenBy(pid int) (living, zombies []int) {
	if lister, can := s.View.(event.ZombieLister); can {
		return lister.ChildrenBy(pid)
	}
	for _, child := range s.Children(pid) {
		if live := s.Process(child); live != nil && live.State == event.Zombie {
			zombies = append(zombies, child)
		} else if live != nil {
			living = append(living, child)
		}
	}
	return living, zombies
}

// Descriptor returns one of a process's Descriptors.
func (s *Sight) Descriptor(pid, fd int) (event.Descriptor, bool) {
	descriptors := s.Descriptors(pid)
	if i := slices.IndexFunc(descriptors, func(d event.Descriptor) bool { return d.FD == fd }); i >= 0 {
		return descriptors[i], true
	}
	return event.Descriptor{}, false
}

// Blocked returns the pipe ends that a process waits ToRead or ToWrite, each once.
func (s *Sight) Blocked(pid int, kind event.WaitKind) (ends []event.Descriptor) {
	fds := map[int]bool{}
	for _, wait := range s.Waits(pid) {
		fds[wait.FD] = fds[wait.FD] || wait.Kind == kind
	}
	if len(fds) == 0 {
		return nil
	}
	for _, d := range s.Descriptors(pid) {
		if fds[d.FD] {
			ends = append(ends, d)
		}
	}
	return ends
}

// Across returns those at the far end from d that can Read, or Write. The oldest come first.
func (s *Sight) Across(d event.Descriptor, can event.End) []event.Holder {
	object := d.Object
	if d.Kind == event.SocketPair {
		object = d.Peer
	}
	return s.OldestFirst(slices.DeleteFunc(slices.Clone(s.Holders(object)), func(h event.Holder) bool { return h.End&can == 0 }))
}

// OldestFirst sorts holders, and leaves out those that have gone.
func (s *Sight) OldestFirst(holders []event.Holder) []event.Holder {
	holders = slices.DeleteFunc(slices.Clone(holders), func(h event.Holder) bool { return s.Process(h.PID) == nil })
	slices.SortStableFunc(holders, func(a, b event.Holder) int {
		return cmp.Or(cmp.Compare(s.Process(b.PID).Age, s.Process(a.PID).Age), cmp.Compare(a.PID, b.PID), cmp.Compare(a.FD, b.FD))
	})
	return holders
}

// PIDs returns each holder's pid once, in order.
func PIDs(holders []event.Holder) (pids []int) {
	for _, h := range holders {
		pids = append(pids, h.PID)
	}
	return slices.Compact(pids)
}
