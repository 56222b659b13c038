package dtrace

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// maxSysctlTries bounds the chase after data that grows between its sizing and its reading.
const maxSysctlTries = 8

func thisHost() (host, error) {
	return host{
		pid: os.Getpid(), uid: os.Geteuid(), dtrace: []string{"/usr/sbin/dtrace"}, sysctl: sysctl,
		getsid: func(pid int) { _, _ = unix.Getsid(pid) }, // only the probe's firing matters
	}, nil
}

func sysctl(name string, args ...int) (raw []byte, err error) {
	for range maxSysctlTries {
		if raw, err = unix.SysctlRaw(name, args...); !errors.Is(err, unix.ENOMEM) {
			break
		}
	}
	return raw, err
}
