// Package dtrace traces agents on FreeBSD. It runs a D script under dtrace(1),
// turns the script's output into events, and inspects processes through sysctl.
//
// Only host_freebsd.go calls FreeBSD itself, so a recording replays on any OS.
package dtrace
