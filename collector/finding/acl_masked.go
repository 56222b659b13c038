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
	batch  []*state.ACLChange
}

func newACLMasked(e *Engine) *aclMaskedRule {
	return &aclMaskedRule{rule: rule{e: e}, latest: map[event.File]*state.ACLChange{}}
}

func (r *aclMaskedRule) ACLWritten(c *state.ACLChange) {
	if c.Err != "" || c.Operation == event.Chown {
		return
	}
	mask := event.POSIXRights(c.Mode >> 3)
	if pending := r.latest[c.File]; pending != nil && c.Operation == event.Chmod && mask == event.POSIXRights(pending.Mode>>3) {
		return
	}
	delete(r.latest, c.File)
	if c.Operation != event.Chmod || mask == "rwx" || len(r.latest) >= maxTracked || c.Before != nil && len(disabledBy(c, c.Before)) == 0 {
		return
	}
	r.latest[c.File] = c
	r.batch = append(r.batch, c)
}

// Ticked reads the lists back in one look, since `chmod -R` comes in floods.
func (r *aclMaskedRule) Ticked() {
	if len(r.batch) == 0 {
		return
	}
	batch := r.batch
	r.batch = nil
	r.e.desk.AskOr(func(sight *inspect.Sight) func() {
		found := make([][]string, len(batch))
		for i, c := range batch {
			found[i] = confirmMasked(sight, c)
		}
		return func() {
			// cp -p and install put the list back a moment later.
			r.e.soon(settleTime, func() { r.judge(batch, found) })
		}
	}, func() { r.judge(batch, make([][]string, len(batch))) })
}

func confirmMasked(sight *inspect.Sight, c *state.ACLChange) (disabled []string) {
	acl := sight.ACL(c.File, false)
	if acl == nil { // it has gone, or this is a recording
		acl = c.Before
	} else if maskOf(acl) != event.POSIXRights(c.Mode>>3) {
		return nil
	}
	entries := disabledBy(c, acl)
	if len(entries) == 0 {
		return nil
	}
	defaults := sight.ACL(event.File{Path: path.Dir(c.File.Path), Scope: c.File.Scope}, true)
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
	// One command over a whole tree is one cause.
	told := map[*state.Process]bool{}
	for i, c := range batch {
		if r.latest[c.File] != c {
			continue
		}
		delete(r.latest, c.File)
		if len(disabled[i]) == 0 || told[c.Writer] {
			continue
		}
		told[c.Writer] = true
		r.e.report(Report{Subject: c.Writer, Finding: Finding{
			Kind: aclMasked, Victim: c.Writer.ID.PID, Culprit: c.Writer.ID.PID, cause: fmt.Sprint(c.File),
			Message: fmt.Sprintf("%s set the mode of %s to %04o, which made its ACL mask %s: %s is still listed, but grants nothing.",
				label(c.Writer), c.File.Path, c.Mode, event.POSIXRights(c.Mode>>3), some(disabled[i])),
			advice: "On a file with an ACL, chmod's group bits are the mask. Restore it with `setfacl -m m::rX`, and keep those bits in the mode, or set the ACL after the chmod.",
		}})
	}
}
