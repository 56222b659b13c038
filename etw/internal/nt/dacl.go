package nt

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/kinspan/kinspan/collector/event"
)

const (
	// maxACLBytes is what an ACL's 16-bit size can hold.
	maxACLBytes   = 1<<16 - 1
	aclHeaderSize = 8
	aceHeaderSize = 8

	aceAllow         = 0
	aceDeny          = 1
	aceAllowCallback = 9
	aceDenyCallback  = 10
	aceInherited     = 0x10
	aceInheritOnly   = 0x08
)

// As icacls spells them.
var rightsNames = map[uint32]string{
	0x1F01FF: "F", 0x1301BF: "M", 0x1200A9: "RX", 0x120089: "R", 0x100116: "W",
	0x10000000: "GA", 0x80000000: "GR", 0xA0000000: "GR,GE",
}

// ParseDACL reads an ACL as Windows stores it.
func ParseDACL(b []byte) (*event.ACL, error) {
	if len(b) < aclHeaderSize {
		return nil, errors.New("the ACL has no header")
	}
	// The header's own size includes spare room, which the next write can use.
	acl := &event.ACL{Count: int(binary.LittleEndian.Uint16(b[4:])), Bytes: aclHeaderSize, Limit: maxACLBytes}
	b = b[:min(len(b), maxACLBytes)]
	for i := range acl.Count {
		rest := b[acl.Bytes:]
		if len(rest) < aceHeaderSize {
			return nil, fmt.Errorf("the ACL ends before entry %d of %d", i+1, acl.Count)
		}
		size := int(binary.LittleEndian.Uint16(rest[2:]))
		if size < aceHeaderSize || size > len(rest) {
			return nil, fmt.Errorf("entry %d of the ACL has a size of %d", i+1, size)
		}
		acl.Entries = append(acl.Entries, parseACE(rest[:size]))
		acl.Bytes += size
	}
	return acl, nil
}

func parseACE(ace []byte) event.ACLEntry {
	kind, flags, mask := ace[0], ace[1], binary.LittleEndian.Uint32(ace[4:])
	entry := event.ACLEntry{Who: fmt.Sprintf("entry of type %d", kind), Rights: rightsNames[mask], Named: true}
	if entry.Rights == "" {
		entry.Rights = fmt.Sprintf("%#x", mask)
	}
	switch kind {
	case aceDeny, aceDenyCallback:
		entry.Rights = "deny " + entry.Rights
	case aceAllow, aceAllowCallback:
	default:
		return entry
	}
	if sid, size := ParseSID(ace[aceHeaderSize:]); size > 0 {
		entry.Who = trustee(sid)
	}
	if flags&aceInheritOnly != 0 {
		entry.Rights += " (for children)"
	}
	if flags&aceInherited != 0 {
		entry.Rights += " (inherited)"
	}
	return entry
}
