//go:build !freebsd && !linux

package dtrace

import "syscall"

func childAttributes() *syscall.SysProcAttr { return nil }
