package dtrace

import (
	"path"
	"strconv"

	"github.com/kinspan/kinspan/collector/event"
)

// From sys/acl.h. Types below aclAccess have an older layout, which no libc since FreeBSD 8 uses.
const (
	aclOldDefault = 1
	aclAccess     = 2
	aclDefault    = 3
	aclNFS4       = 4

	aclEntrySize  = 16
	maxACLEntries = 254
	// File systems take fewer: UFS stores POSIX.1e in the older layout, and
	// NFSv4 needs room for a chmod to double the entries and add six.
	maxPOSIXEntries = 32
	maxNFS4Entries  = (maxACLEntries - 6) / 2
)

// unplacedScope is above every jail's id. A file whose place is unknown gets a
// scope of its own from here up, or all such files would share one ACL's history.
const unplacedScope = 1 << 32

var aclTags = map[uint32]struct {
	posix, nfs4 string
	named       bool
}{
	0x01: {"user:", "owner@", false},
	0x02: {"user:", "user:", true},
	0x04: {"group:", "group@", false},
	0x08: {"group:", "group:", true},
	0x10: {posix: event.MaskEntry},
	0x20: {posix: "other:"},
	0x40: {nfs4: "everyone@"},
}

// aclBits are flags and their letters, in the order of getfacl(1).
type aclBits struct {
	letters string
	bits    []uint32
}

var (
	nfs4Rights = aclBits{"rwxpDdaARWcCos", []uint32{0x8, 0x10, 0x1, 0x20, 0x100, 0x800, 0x200, 0x400, 0x40, 0x80, 0x1000, 0x2000, 0x4000, 0x8000}}
	nfs4Flags  = aclBits{"fdinSFI", []uint32{0x1, 0x2, 0x8, 0x4, 0x10, 0x20, 0x80}}
	nfs4Types  = map[uint16]string{0x100: "allow", 0x200: "deny", 0x400: "audit", 0x800: "alarm"}
)

func (a aclBits) spell(set uint32) string {
	spelled := []byte(a.letters)
	for i, bit := range a.bits {
		if set&bit == 0 {
			spelled[i] = '-'
		}
	}
	return string(spelled)
}

// parseACL decodes struct acl_entry from two words each: tag and id, then rights, type and flags.
// It returns nil for what is no ACL.
func parseACL(aclType, count int, entries [][2]uint64) *event.ACL {
	if aclType < aclAccess || aclType > aclNFS4 || count < 0 || count > maxACLEntries {
		return nil
	}
	acl := &event.ACL{Count: count, Bytes: count * aclEntrySize, Limit: maxPOSIXEntries * aclEntrySize}
	if aclType == aclNFS4 {
		acl.Limit = maxNFS4Entries * aclEntrySize
	}
	for _, words := range entries[:min(count, len(entries))] {
		tag, rights := aclTags[uint32(words[0])], uint32(words[1])
		entry := event.ACLEntry{Who: tag.posix, Rights: event.POSIXRights(rights), Named: tag.named}
		if aclType == aclNFS4 {
			entry.Who = tag.nfs4
			entry.Rights = nfs4Rights.spell(rights) + ":" + nfs4Flags.spell(uint32(words[1]>>48)) + ":" + nfs4Types[uint16(words[1]>>32)]
		}
		if entry.Who == "" {
			return nil
		}
		if tag.named {
			entry.Who += strconv.FormatUint(words[0]>>32, 10)
		}
		acl.Entries = append(acl.Entries, entry)
	}
	return acl
}

func (d *decoder) acl(r *record) *event.ACL {
	return parseACL(r.int("type"), r.int("count"), d.draftOf(r).entries)
}

func (r *record) isDefaultACL() bool {
	return r.int("type") == aclDefault || r.int("type") == aclOldDefault
}

func (d *decoder) aclGet(p *process, r *record) {
	file, whole := d.draftOf(r).file(r.uint64("jail"))
	if acl := d.acl(r); acl != nil && whole && r.errno() == "" && d.families.Has(event.ACLs) {
		d.deliver(&event.ACLRead{Header: d.header(p, r), File: file, Default: r.isDefaultACL(), ACL: *acl})
	}
}

func (d *decoder) aclSet(p *process, r *record) {
	write := &event.ACLWrite{Operation: event.SetACL, ACL: d.acl(r)}
	if r.isDefaultACL() {
		write.Operation = event.SetDefault
	}
	d.writeACL(p, r, write)
}

func (d *decoder) aclDelete(p *process, r *record) {
	write := &event.ACLWrite{Operation: event.RemoveACL}
	if r.isDefaultACL() {
		write.Operation = event.RemoveDefault
	}
	d.writeACL(p, r, write)
}

func (d *decoder) chmod(p *process, r *record) {
	d.writeACL(p, r, &event.ACLWrite{Operation: event.Chmod, Mode: uint32(r.int64("mode")) & 0o7777})
}

func (d *decoder) chown(p *process, r *record) {
	d.writeACL(p, r, &event.ACLWrite{Operation: event.Chown, UID: ownerID(r.int64("uid")), GID: ownerID(r.int64("gid"))})
}

func ownerID(id int64) int64 {
	if int32(id) == -1 {
		return -1
	}
	return int64(uint32(id))
}

func (d *decoder) writeACL(p *process, r *record, write *event.ACLWrite) {
	if !d.families.Has(event.ACLs) {
		return
	}
	file, whole := d.draftOf(r).file(r.uint64("jail"))
	if !path.IsAbs(file.Path) {
		d.unplacedFiles++
		file.Scope = unplacedScope + d.unplacedFiles
	}
	write.Header, write.File, write.Err, write.Truncated = d.header(p, r), file, r.errno(), !whole
	d.deliver(write)
}
