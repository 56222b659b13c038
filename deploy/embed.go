// Package deploy holds the files that both the packages and 'kinspan service install' put on a host.
//
// It is kinspan's own, and stays importable only for compatibility.
package deploy

import _ "embed"

// SystemdUnit runs /usr/bin/kinspan.
//
//go:embed systemd/kinspan.service
var SystemdUnit string

// SystemdUser is the unit's account, in the format of sysusers.d.
//
//go:embed systemd/kinspan.sysusers
var SystemdUser string

// RCScript is for FreeBSD's rc.d.
//
//go:embed freebsd/kinspan
var RCScript string
