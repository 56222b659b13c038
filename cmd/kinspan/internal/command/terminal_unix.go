//go:build unix

package command

import (
	"errors"
	"os/signal"

	"golang.org/x/sys/unix"
)

// savedTerminal is a terminal with the modes that it had before the command. Its descriptor stays open until kinspan exits.
type savedTerminal struct {
	fd    int
	modes unix.Termios
}

// saveTerminal takes the controlling terminal or else stdin, as a password prompt does. It returns nil if there is none.
func saveTerminal() *savedTerminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		fd, err = unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, 0) // releaseStdio replaces stdin itself
	}
	if err != nil {
		return nil
	}
	modes, err := unix.IoctlGetTermios(fd, getModes)
	// If echo is off already, the modes are those of a pager or a line editor, which may have gone by the end.
	if err != nil || modes.Lflag&unix.ECHO == 0 {
		_ = unix.Close(fd)
		return nil
	}
	return &savedTerminal{fd, *modes}
}

// restore ignores errors, since the terminal may have hung up.
func (t *savedTerminal) restore() {
	modes, err := unix.IoctlGetTermios(t.fd, getModes)
	if err != nil || *modes == t.modes || t.isAnotherJobs() {
		return
	}
	signal.Ignore(unix.SIGTTOU) // or kinspan would stop, if the command took the foreground
	discardInput(t.fd)          // or the shell would show a half-typed password
	_ = unix.IoctlSetTermios(t.fd, setModes, &t.modes)
}

// isAnotherJobs reports whether a living process group other than kinspan's is in the foreground.
func (t *savedTerminal) isAnotherJobs() bool {
	own, _ := unix.Getpgid(0)
	foreground, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err == nil && foreground != own && !errors.Is(unix.Kill(-foreground, 0), unix.ESRCH)
}
