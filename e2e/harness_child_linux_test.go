package e2e

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// These are for actors. They do without os/exec, whose probe child and pipes would be traced too.

// spawn starts a child whose descriptors from 3 up are the given ones.
func spawn(argv []string, fds ...int) (pid int) { return spawnWith(nil, argv, fds...) }

func spawnWith(sys *syscall.SysProcAttr, argv []string, fds ...int) (pid int) {
	files := []uintptr{0, 1, 2}
	for _, fd := range fds {
		files = append(files, uintptr(fd))
	}
	return must(syscall.ForkExec(must(exec.LookPath(argv[0])), argv, &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: sys}))
}

// reap waits for a child, and returns its pid.
func reap(pid int) int {
	for {
		if reaped, err := unix.Wait4(pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return must(reaped, err)
		}
	}
}

func shell(script string) []string { return []string{"/bin/sh", "-c", script} }

func newPipe() (read, write int) {
	var ends [2]int
	check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	return ends[0], ends[1]
}

func inodeOf(fd int) uint64 {
	var stat unix.Stat_t
	check(unix.Fstat(fd, &stat))
	return stat.Ino
}
