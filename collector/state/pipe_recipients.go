package state

import (
	"slices"

	"github.com/kinspan/kinspan/collector/event"
)

const maxRecipients = 64

// Recipients are the processes that one side of a pipe was meant for.
type Recipients struct {
	Processes []*Process
	// Deliberate is set if the recipients put the side in place themselves, by dup, open or a message.
	// Otherwise they are children of the creator that inherited it.
	Deliberate bool
	// More is set if there were too many recipients to list.
	More bool
}

// Recipients returns the processes that a side was handed to.
func (p *Pipe) Recipients(side Side) *Recipients { return &p.Takers[side] }

// IsRecipient reports whether a holding's side was meant for its process.
func (p *Pipe) IsRecipient(h *Holding) bool {
	return slices.Contains(p.Recipients(p.SideOf(h.Descriptor)).Processes, h.Process)
}

func (r *Recipients) consider(h *Holding, creator *Process) {
	deliberate := h.GainedBy == event.ByDup || h.GainedBy == event.ByOpen || h.GainedBy == event.ByReceive
	switch {
	case deliberate && !r.Deliberate:
		*r = Recipients{Deliberate: true}
	case deliberate != r.Deliberate, !deliberate && h.Process.Parent != creator:
		return
	case len(r.Processes) > 0 && r.More || slices.ContainsFunc(r.Processes, h.Process.DescendsFrom):
		// What a recipient passes down was still meant for the recipient.
		return
	}
	if len(r.Processes) == maxRecipients {
		r.More = true
	} else {
		r.Processes = append(r.Processes, h.Process)
	}
}
