//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// command is what `kinspan run` runs. It does without os/exec, which would
// first fork a probe that the tracer could take for the command.
type command struct {
	path    string
	args    []string
	attr    syscall.ProcAttr
	signals chan os.Signal
	pid     int
	status  syscall.WaitStatus
}

func newCommand(path string, args []string, user string) (*command, error) {
	c := &command{path: path, args: args, attr: syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}}}
	if user == "" {
		return c, nil
	}
	return c, becomeUser(&c.attr, user)
}

func (c *command) start() (pid int, err error) {
	c.signals = make(chan os.Signal, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) { // as under nohup, which the command inherits
			signal.Notify(c.signals, s)
		}
	}
	// A closed stderr must not cost the command's status.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)

	if c.pid, err = syscall.ForkExec(c.path, c.args, &c.attr); err == nil {
		releaseStdio()
		releaseInherited()
	}
	return c.pid, err
}

// releaseStdio lets the other end of a pipe see it close when the command closes it.
func releaseStdio() {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	_, _, _ = unix.Dup2(null, unix.Stdin), unix.Dup2(null, unix.Stdout), unix.Close(null)
}

// releaseInherited does the same for the descriptors above stderr that only passed
// through, such as a readiness pipe. Those that kinspan opened all close on exec.
func releaseInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// wait passes signals on until the command ends.
func (c *command) wait() error {
	ended := make(chan error, 1)
	go func() {
		for {
			if _, err := syscall.Wait4(c.pid, &c.status, 0, nil); !errors.Is(err, unix.EINTR) {
				ended <- err
				return
			}
		}
	}()
	for {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("wait for %s: %w", c.args[0], err)
			}
			return nil
		case s := <-c.signals:
			if number, ok := s.(syscall.Signal); ok && !typedAtTerminal(number) {
				_ = unix.Kill(c.pid, number)
			}
		}
	}
}

// typedAtTerminal guesses whether the command got this signal too. Terraform,
// for one, takes a second interrupt as leave to abandon its state.
func typedAtTerminal(s syscall.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	foreground, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground == own
}

// exitAlike ends kinspan as the command ended.
func (c *command) exitAlike() error {
	if !c.status.Signaled() {
		return &exitError{code: c.status.ExitStatus()}
	}
	dieBy(c.status.Signal())
	return &exitError{code: 128 + int(c.status.Signal())}
}
