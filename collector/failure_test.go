package collector

import (
	"strings"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
)

// failCall has pid fail once to open a file.
func (s *stage) failCall(pid int, path string, err event.Errno, change ...func(*event.CallFailed)) {
	e := &event.CallFailed{
		Header: s.at(pid), Call: "openat", Intent: event.OpeningToWrite, Err: err,
		Target: event.Target{File: event.File{Path: path}, Given: path}, Count: 1, First: s.now, Last: s.now,
	}
	for _, do := range change {
		do(e)
	}
	s.deliver(e)
}

// missHelper has parent start a child that finds no program.
func (s *stage) missHelper(parent, child int) {
	s.fork(parent, child)
	s.deliver(&event.ExecFailed{Header: s.at(child), File: event.File{Path: "/usr/bin/helper"}, Err: "ENOENT", Absent: true})
	s.exit(child, 127)
	s.reap(parent, child)
}

func TestAbsorbedFailures(t *testing.T) {
	const reported = "exec_failed 201 by 0"
	inScript := func(rest func(*stage)) func(*stage) {
		return func(s *stage) {
			s.spawn(agent, 200, "/bin/sh")
			s.missHelper(200, 201)
			rest(s)
		}
	}
	checkFindings(t, map[string]findingCase{
		"the script succeeds": {play: inScript(func(s *stage) { s.exit(200, 0) })},
		"the script fails":    {inScript(func(s *stage) { s.exit(200, 1) }), reported, "/usr/bin/helper"},
		"it goes on to long work": {play: inScript(func(s *stage) {
			s.spawn(200, 202, "/bin/make")
			s.pass(time.Minute)
			s.exit(202, 0)
			s.exit(200, 0)
		})},
		"it does nothing more": {inScript(func(s *stage) {
			s.pass(time.Minute)
			s.exit(200, 0)
		}), reported, ""},
		"the agent's own wrapper succeeds": {func(s *stage) {
			s.fork(agent, 200)
			s.missHelper(200, 201)
			s.exit(200, 0)
		}, reported, ""},
	})
}

func TestWhichFailureAJobsRootGets(t *testing.T) {
	refused := func(s *stage, parent, child int, path string) {
		s.spawn(parent, child, "/bin/tool")
		s.failCall(child, path, "EACCES")
		s.exit(child, 1)
		s.reap(parent, child)
	}
	for name, c := range map[string]struct {
		play func(*stage)
		want string
	}{
		"its own": {func(s *stage) {
			s.failCall(200, "/var/own", "EACCES")
			s.exit(200, 1)
		}, "/var/own"},
		"none from long ago": {func(s *stage) {
			s.failCall(200, "/var/own", "EACCES", func(e *event.CallFailed) { e.OpensSince = 500 })
			s.pass(time.Minute)
			s.exit(200, 1)
		}, ""},
		"a child's, through a wrapper that exits 0": {func(s *stage) {
			refused(s, 200, 201, "/var/child")
			s.exit(200, 0)
		}, "/var/child"},
		"none from a child that it got over": {func(s *stage) {
			refused(s, 200, 201, "/var/child")
			for pid := 202; pid < 205; pid++ {
				s.spawn(200, pid, "/bin/tool")
				s.exit(pid, 0)
			}
			s.exit(200, 1)
		}, ""},
		"a refusal, and not the absence that follows": {func(s *stage) {
			s.failCall(200, "/var/first", "EROFS")
			s.failCall(200, "/var/second", "ENOENT")
			s.exit(200, 1)
		}, "/var/first"},
	} {
		t.Run(name, func(t *testing.T) {
			s := perform(t, func(s *stage) {
				s.fork(agent, 200)
				c.play(s)
				s.pass(time.Second)
			})
			same(t, "resource", s.process(t, 200).Attributes.Text(span.FailureResource), c.want)
		})
	}
}

func TestAServerHasExitedOnlyIfALookSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		server      int
		isRecording bool
		want        string
	}{
		"running":     {server: 300, want: "its server, server (300), had closed the connection"},
		"gone":        {server: 301, want: "its server, process 301, has exited"},
		"a recording": {server: 300, isRecording: true, want: "its server, process 300, had closed the connection"},
	} {
		t.Run(name, func(t *testing.T) {
			s := perform(t, func(s *stage) {
				s.spawn(agent, 300, "/bin/server")
				s.spawn(agent, 200, "/bin/client")
				s.failCall(200, "", "ECONNRESET", func(e *event.CallFailed) {
					e.Intent, e.Target.Peer, e.Target.PeerPID = event.Writing, event.Address{Path: "/run/server.sock"}, c.server
				})
				s.exit(200, 1)
				s.pass(time.Second)
			}, func(o *Options) {
				if c.isRecording {
					o.Inspector = nil
				}
			})
			if got := s.process(t, 200).Attributes.Text(span.Explanation); !strings.Contains(got, c.want) {
				t.Errorf("%q lacks %q", got, c.want)
			}
		})
	}
}
