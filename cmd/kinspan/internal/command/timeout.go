// Package command runs the command of `kinspan run` as if kinspan were not between it and its caller.
package command

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kinspan/kinspan/cmd/kinspan/internal/console"
	"github.com/kinspan/kinspan/collector"
)

// exitTimedOut is timeout(1)'s code.
const exitTimedOut = 124

// killTimeout is how long to wait for a process that survives SIGKILL, as one on a dead file server does.
const killTimeout = 2 * time.Second

// Timeout ends a command that runs for too long, and all that it has started.
type Timeout struct {
	after, killAfter time.Duration
	ask              chan collector.PIDRequest
	// untraced is closed once the collector has stopped.
	untraced   chan struct{}
	hasExpired atomic.Bool
	// terminal is nil if there is nothing to restore.
	terminal *savedTerminal
}

// NewTimeout returns a Timeout that sends SIGTERM after the first duration, unless that is 0, and SIGKILL killAfter later.
func NewTimeout(after, killAfter time.Duration) *Timeout {
	return &Timeout{after: after, killAfter: killAfter, ask: make(chan collector.PIDRequest), untraced: make(chan struct{})}
}

// Ending returns the channel for collector.Options.Ending, on which the Timeout asks for the live pids.
func (t *Timeout) Ending() <-chan collector.PIDRequest { return t.ask }

// HasExpired reports whether the time ran out, after which kinspan exits 124 however the command ends.
func (t *Timeout) HasExpired() bool { return t.hasExpired.Load() }

// TracingEnded says that the collector will answer no more.
func (t *Timeout) TracingEnded() { close(t.untraced) }

// SaveTerminal is called before the command starts. A command that is ended at a password prompt leaves echo off.
func (t *Timeout) SaveTerminal() {
	if t.after != 0 {
		t.terminal = saveTerminal()
	}
}

// Wait waits for the command. If the time runs out, it calls explain with the command's pid before it sends any signal.
func (t *Timeout) Wait(child *Command, explain func(pid int)) error {
	if t.after == 0 {
		return child.wait()
	}
	var err error
	pid, ended := child.processID(), make(chan struct{})
	go func() {
		defer close(ended)
		err = child.wait()
	}()
	select {
	case <-ended:
		return err
	case <-time.After(t.after):
	}

	t.hasExpired.Store(true)
	if t.terminal != nil {
		defer t.terminal.restore()
	}
	explain(pid)
	living := func() []int { return t.living(pid, ended) }
	for _, pid := range living() {
		terminate(pid)
	}
	// Processes started after SIGTERM may be cleaning up, so they get no signal until SIGKILL.
	if !repeatFor(t.killAfter, living, func(int) {}) && !repeatFor(killTimeout, living, kill) {
		return console.Exit(exitTimedOut, fmt.Errorf("timed out after %v, and these outlasted SIGKILL: %v", t.after, living()))
	}
	<-ended
	return console.Exit(exitTimedOut, fmt.Errorf("timed out after %v", t.after))
}

// living returns the live pids. The collector also knows descendants that were orphaned or left the process group.
func (t *Timeout) living(first int, ended <-chan struct{}) (pids []int) {
	answer := make(chan []int, 1)
	select {
	case t.ask <- answer:
		pids = <-answer
	case <-t.untraced:
	}
	select {
	case <-ended:
		return pids
	default:
		return append([]int{first}, slices.DeleteFunc(pids, func(pid int) bool { return pid == first })...)
	}
}

// repeatFor calls do on each live pid until none is left, and reports whether that happened within limit.
func repeatFor(limit time.Duration, living func() []int, do func(pid int)) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		pids := living()
		if len(pids) == 0 {
			return true
		}
		for _, pid := range pids {
			do(pid)
		}
	}
	return len(living()) == 0
}
