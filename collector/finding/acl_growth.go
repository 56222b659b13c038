package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	tooManyGained = 8
	pruneAdvice   = "Remove each entry when its job ends, or grant one group once. Clear the old entries now: at the limit, every write fails"
)

var growthAdvice = adviceByOS{
	unix:    pruneAdvice + ". A file system's own limit can be lower; ext4's is about 500 entries.",
	windows: pruneAdvice + ` with "The parameter is incorrect". icacls FILE /reset leaves only the inherited ones.`,
}

type aclGrowthRule struct {
	rule
	files *cache[growthKey, *growth]
}

type growthKey struct {
	file      event.File
	operation event.ACLOperation
}

// growth is what an ACL has gained since it last lost an entry.
// Lost events don't matter, since each write gives the whole list.
type growth struct {
	gained, writes int
	count          int
}

func newACLGrowth(base rule) observer {
	r := &aclGrowthRule{rule: base}
	r.files = newCache[growthKey, *growth](&r.rule, 24*time.Hour)
	return r
}

func (r *aclGrowthRule) ACLSeen(p *state.Process, e *event.ACLRead) {
	if f := judgeSize(e.File, &e.ACL, p.ID.PID, p.Program.Windows); f != nil {
		r.report(Report{Finding: *f, Subject: p})
	}
}

func (r *aclGrowthRule) ACLWritten(c *state.ACLChange) {
	if c.Err != "" || c.ACL == nil {
		return
	}
	key := growthKey{c.File, c.Operation}
	g, known := r.files.get(c.Writer, key)
	gained, lost := trusteesChanged(c)
	// Without the previous ACL, which a failed read or a flood of other files can lose, only the count is compared.
	before := c.ACL.Count - gained
	if c.Before != nil {
		before = c.Before.Count
	}
	// A list that is shorter than after the last write belongs to a new file, or was pruned unseen.
	if !known || lost || before < g.count {
		g = new(growth)
		r.files.put(c.Writer, key, g)
	}
	g.count = c.ACL.Count
	if lost || gained == 0 {
		return
	}
	g.gained, g.writes = g.gained+gained, g.writes+1

	// One write of a long list is a copy or a policy, not a leak.
	leaking := g.gained >= tooManyGained && g.writes > 1
	if !leaking && !isPastHalf(c.ACL) {
		return
	}
	latest := ""
	if len(c.Added) > 0 {
		latest = ", " + c.Added[len(c.Added)-1].String()
	}
	r.report(Report{Subject: c.Writer, Finding: Finding{
		Victim: c.Writer.ID.PID, Culprit: c.Writer.ID.PID, advice: growthAdvice.on(c.Writer.Program.Windows), cause: fmt.Sprint(c.File), file: c.File.Path,
		Message: fmt.Sprintf("The ACL of %s has gained %d entries and lost none; %s added the latest%s. It has %s.",
			c.File.Path, g.gained, label(c.Writer), latest, fullness(c.ACL)),
	}})
}

// trusteesChanged doesn't count an entry whose rights changed as either gained or lost.
func trusteesChanged(c *state.ACLChange) (gained int, lost bool) {
	if c.Before == nil { // at most one entry can be shown to be new
		return min(len(c.Added), 1), false
	}
	if c.Before.Count > len(c.Before.Entries) {
		return max(c.ACL.Count-c.Before.Count, 0), c.ACL.Count < c.Before.Count
	}
	for _, removed := range c.Removed {
		if !slices.ContainsFunc(c.Added, func(added event.ACLEntry) bool { return added.Who == removed.Who }) {
			return 0, true
		}
	}
	return max(len(c.Added)-len(c.Removed), 0), false
}

func isPastHalf(acl *event.ACL) bool {
	return acl.Limit > 0 && acl.Count > 0 && 2*acl.Bytes > acl.Limit
}

// judgeSize reports an ACL that has already grown too large.
func judgeSize(file event.File, acl *event.ACL, user int, onWindows bool) *Finding {
	if acl == nil || !isPastHalf(acl) {
		return nil
	}
	return &Finding{
		Kind: aclGrowth, Victim: user, advice: growthAdvice.on(onWindows), cause: fmt.Sprint(file), file: file.Path,
		Message: fmt.Sprintf("The ACL of %s is past half of its limit. It has %s.", file.Path, fullness(acl)),
	}
}

func fullness(acl *event.ACL) string {
	if acl.Limit == 0 || acl.Bytes == 0 {
		return fmt.Sprintf("%d entries", acl.Count)
	}
	free := acl.Limit - acl.Bytes
	return fmt.Sprintf("%d entries in %d of at most %d bytes: headroom of %d bytes, or about %d more entries",
		acl.Count, acl.Bytes, acl.Limit, free, free*acl.Count/acl.Bytes)
}
