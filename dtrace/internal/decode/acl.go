package decode

import (
	"path"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// unresolvedScope is above every jail's id. A file whose absolute path is unknown gets a
// scope of its own from here up, or all such files would share one ACL's history.
const unresolvedScope = 1 << 32

// aclCalls decodes the calls that read or change a file's permissions.
type aclCalls struct {
	out     *output
	pending pendingParts
	wanted  bool
	// unresolvedFiles counts the scopes given out above unresolvedScope.
	unresolvedFiles uint64
}

func (c *aclCalls) acl(r *record.Record) *event.ACL {
	return freebsd.ParseACL(r.Int("type"), r.Int("count"), c.pending.of(r).entries)
}

func (c *aclCalls) get(p *process, r *record.Record) {
	file, whole := c.pending.of(r).file(r.Uint64("jail"))
	if !c.wanted || !whole || errnoOf(r) != "" {
		return
	}
	if acl := c.acl(r); acl != nil {
		c.out.deliver(&event.ACLRead{Header: c.out.header(p, r), File: file, Default: freebsd.IsDefaultACL(r.Int("type")), ACL: *acl})
	}
}

func (c *aclCalls) set(p *process, r *record.Record) {
	write := &event.ACLWrite{Operation: event.SetACL, ACL: c.acl(r)}
	if freebsd.IsDefaultACL(r.Int("type")) {
		write.Operation = event.SetDefault
	}
	c.deliverWrite(p, r, write)
}

func (c *aclCalls) remove(p *process, r *record.Record) {
	write := &event.ACLWrite{Operation: event.RemoveACL}
	if freebsd.IsDefaultACL(r.Int("type")) {
		write.Operation = event.RemoveDefault
	}
	c.deliverWrite(p, r, write)
}

func (c *aclCalls) chmod(p *process, r *record.Record) {
	c.deliverWrite(p, r, &event.ACLWrite{Operation: event.Chmod, Mode: uint32(r.Int64("mode")) & 0o7777})
}

func (c *aclCalls) chown(p *process, r *record.Record) {
	c.deliverWrite(p, r, &event.ACLWrite{Operation: event.Chown, UID: ownerID(r.Int64("uid")), GID: ownerID(r.Int64("gid"))})
}

// ownerID keeps -1, with which chown leaves an owner unchanged.
func ownerID(id int64) int64 {
	if int32(id) == -1 {
		return -1
	}
	return int64(uint32(id))
}

func (c *aclCalls) deliverWrite(p *process, r *record.Record, write *event.ACLWrite) {
	if !c.wanted {
		return
	}
	file, whole := c.pending.of(r).file(r.Uint64("jail"))
	if !path.IsAbs(file.Path) {
		c.unresolvedFiles++
		file.Scope = unresolvedScope + c.unresolvedFiles
	}
	write.Header, write.File, write.Err, write.Truncated = c.out.header(p, r), file, errnoOf(r), !whole
	c.out.deliver(write)
}
