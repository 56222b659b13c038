package state

import (
	"slices"

	"github.com/kinspan/kinspan/collector/event"
)

// Where each of n workers inherits the pipes of the earlier workers, there are n² descriptors, and nearly all are never used.
// So a table is taken whole only up to wholeTable entries or, once the state is crowded, up to lowDescriptors.
const (
	wholeTable     = 256
	lowDescriptors = 16
	// crowdedPart is the fraction of the limit on holdings at which the state is crowded.
	crowdedPart = 8
)

// worthRecording returns the entries of a table that are worth recording for p: the low descriptors, what p is
// known to hold, and what no second process holds yet, since that was most likely made for p.
func (s *State) worthRecording(p *Process, entries []event.Descriptor) []event.Descriptor {
	crowded := s.holdings+s.tentative >= s.limits.holdings/crowdedPart
	if len(entries) <= lowDescriptors || len(entries) <= wholeTable && !crowded {
		return entries
	}
	var kept []event.Descriptor
	for _, d := range entries {
		if held := p.fds[d.FD]; d.FD < lowDescriptors || held != nil && held.Object == d.Object || !s.isShared(d) {
			kept = append(kept, d)
		} else if pipe := s.pipes[d.Object]; pipe != nil {
			pipe.omitHolder(pipe.SideOf(d))
		}
	}
	if len(kept) < len(entries) {
		s.Capped("inherited_descriptors", "a process that inherits many descriptors is not recorded as a holder of the pipes "+
			"and listeners that others already share; those pipes' spans are marked kinspan.truncated")
	}
	return kept
}

// isShared reports whether a second process holds what d refers to, or may yet be found to have held it.
func (s *State) isShared(d event.Descriptor) bool {
	if d.Kind == event.Listener {
		l := s.listeners[d.Object]
		return l != nil && l.holders.areSeveral()
	}
	pipe := s.pipes[d.Object]
	return pipe != nil && (pipe.undecided > 0 || pipe.holders.areSeveral())
}

// areSeveral reports whether the holders are more than one process.
func (set holders) areSeveral() bool {
	return slices.ContainsFunc(set, func(h *Holding) bool { return h.Process != set[0].Process })
}

// omitHolder notes that a holder of one side goes unrecorded, so that no rule assumes that the known holders are the only ones.
func (p *Pipe) omitHolder(side Side) {
	p.Truncated, p.omitted[side], p.LastHolder[side] = true, true, nil
	if recipients := p.Recipients(side); !recipients.Deliberate {
		recipients.More = true
	}
}

// inherit gives a new child its descriptors. If the source could not report them, they are copied from the parent.
func (s *State) inherit(child *Process, table event.Table) {
	entries := table.Entries
	if !table.Known {
		entries = make([]event.Descriptor, 0, len(child.Parent.fds)+len(table.Entries))
		for _, h := range child.Parent.fds {
			entries = append(entries, h.Descriptor)
		}
		entries = append(entries, table.Entries...)
	}
	entries = s.worthRecording(child, entries)
	if !table.Known {
		slices.SortStableFunc(entries, func(a, b event.Descriptor) int { return a.FD - b.FD })
	}
	for _, d := range entries {
		s.setFD(child, d, event.ByInherit)
	}
}
