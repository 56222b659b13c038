//go:build wine

package etwtest

import _ "unsafe" // for linkname

// Wine 8 refuses the way that os.RemoveAll deletes, with an error that Go doesn't
// expect, so every test with a temporary folder would fail. This is Go's own
// switch to the older way. It needs -ldflags=-checklinkname=0.
//
//go:linkname useOlderDelete internal/syscall/windows.TestDeleteatFallback
var useOlderDelete bool

func init() { useOlderDelete = true }
