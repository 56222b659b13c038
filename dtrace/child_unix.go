//go:build freebsd || linux

package dtrace

import "syscall"

// childAttributes keep a Ctrl-C that is meant for the traced command from
// dtrace, and end dtrace with the collector however that dies.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
