package finding

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// aclMaskedRule is about POSIX ACLs, where a chmod's group bits become the mask.
type aclMaskedRule struct {
	rule
	// latest is each file's chmod, until it is judged or a later write undoes it.
	latest map[event.File]*state.ACLChange
	// batches are the chmods since the last tick.
	batches map[*state.Agent][]*state.ACLChange
	// unjudged counts each agent's chmods that are in a batch.
	unjudged map[*state.Agent]int
}

func newACLMasked(base rule) observer {
	return &aclMaskedRule{
		rule: base, latest: map[event.File]*state.ACLChange{},
		batches: map[*state.Agent][]*state.ACLChange{}, unjudged: map[*state.Agent]int{},
	}
}

func (r *aclMaskedRule) size() int { return len(r.latest) + len(r.unjudged) }

func (r *aclMaskedRule) ACLWritten(c *state.ACLChange) {
	if c.Err != "" || c.Operation == event.Chown {
		return
	}
	mask := event.POSIXRights(c.Mode >> 3)
	if pending := r.latest[c.File]; pending != nil && c.Operation == event.Chmod && mask == event.POSIXRights(pending.Mode>>3) {
		return
	}
	delete(r.latest, c.File)
	if c.Operation != event.Chmod || mask == "rwx" || c.Before != nil && len(disabledBy(c, c.Before)) == 0 {
		return
	}
	agent := c.Writer.Agent
	if r.unjudged[agent] >= maxPending {
		r.capped()
		return
	}
	r.unjudged[agent]++
	r.latest[c.File], r.batches[agent] = c, append(r.batches[agent], c)
}

// Ticked reads the lists back in one look, since `chmod -R` comes in floods.
func (r *aclMaskedRule) Ticked() {
	for _, batch := range r.batches {
		r.readBack(batch)
	}
	clear(r.batches)
}

func (r *aclMaskedRule) readBack(batch []*state.ACLChange) {
	writer := batch[0].Writer
	query(&r.rule, writer, func(view *inspect.View) (disabled [][]string) {
		for _, c := range batch {
			disabled = append(disabled, confirmMasked(view, c))
		}
		return disabled
	}, func(disabled [][]string, _ error) {
		// cp -p and install put the list back a moment later.
		if r.afterOrAtEnd(writer, raceWindow, func() { r.judge(batch, disabled) }) == nil {
			r.judge(batch, nil)
		}
	})
}

func confirmMasked(view *inspect.View, c *state.ACLChange) (disabled []string) {
	acl := view.ACL(c.File, false)
	if acl == nil { // the file has gone, or this is a recording
		acl = c.Before
	} else if maskOf(acl) != event.POSIXRights(c.Mode>>3) {
		return nil
	}
	entries := disabledBy(c, acl)
	if len(entries) == 0 {
		return nil
	}
	defaults := view.ACL(event.File{Path: path.Dir(c.File.Path), Scope: c.File.Scope}, true)
	for _, entry := range entries {
		if defaults == nil || !slices.Contains(defaults.Entries, entry) {
			disabled = append(disabled, entry.String())
		}
	}
	return disabled
}

// disabledBy returns the named entries of acl that had an effect before the chmod, and have none now.
func disabledBy(c *state.ACLChange, acl *event.ACL) (entries []event.ACLEntry) {
	if acl == nil || maskOf(acl) == "" {
		return nil
	}
	before := "rwx"
	if c.Before != nil {
		before = maskOf(c.Before)
	}
	for _, entry := range acl.Entries {
		if entry.Named && grants(entry, before) && !grants(entry, event.POSIXRights(c.Mode>>3)) {
			entries = append(entries, entry)
		}
	}
	return entries
}

func maskOf(acl *event.ACL) string {
	for _, entry := range acl.Entries {
		if entry.Who == event.MaskEntry {
			return entry.Rights
		}
	}
	return ""
}

func grants(entry event.ACLEntry, mask string) bool {
	return strings.ContainsAny(entry.Rights, strings.ReplaceAll(mask, "-", ""))
}

func (r *aclMaskedRule) judge(batch []*state.ACLChange, disabled [][]string) {
	agent := batch[0].Writer.Agent
	r.unjudged[agent] -= len(batch)
	if r.unjudged[agent] == 0 {
		delete(r.unjudged, agent)
	}
	// One command over a whole tree is one cause.
	told := map[*state.Process]bool{}
	for i, c := range batch {
		if r.latest[c.File] != c {
			continue
		}
		delete(r.latest, c.File)
		if disabled == nil || len(disabled[i]) == 0 || told[c.Writer] {
			continue
		}
		told[c.Writer] = true
		r.report(Report{Subject: c.Writer, Finding: Finding{
			Victim: c.Writer.ID.PID, Culprit: c.Writer.ID.PID, cause: fmt.Sprint(c.File), file: c.File.Path,
			Message: fmt.Sprintf("%s set the mode of %s to %04o, which made its ACL mask %s: %s is still listed, but grants nothing.",
				label(c.Writer), c.File.Path, c.Mode, event.POSIXRights(c.Mode>>3), listSome(disabled[i])),
			advice: "On a file with an ACL, chmod's group bits are the mask. Restore it with `setfacl -m m::rX`, and keep those bits in the mode, or set the ACL after the chmod.",
		}})
	}
}
