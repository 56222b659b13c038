package collector

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/span"
)

// A case is a play, the one finding that it gives, and words from its message. A healthy one wants "".
type findingCase struct {
	play        func(*stage)
	want, words string
}

func checkFindings(t *testing.T, cases map[string]findingCase, adjust ...func(*Options)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := perform(t, func(s *stage) {
				c.play(s)
				s.pass(4 * time.Second)
			}, adjust...)
			for _, f := range s.real(span.KindFinding) {
				a := f.Attributes
				// Any rule may name a pipe, and a pipe_ rule must. It is the first that the play made.
				if id := a.Text(span.PipeID); id != "1" && (id != "" || strings.HasPrefix(f.Name, "pipe_")) {
					t.Errorf("%s names pipe %q", f.Name, id)
				}
				if path := a.Text(semconv.FilePathKey); strings.HasPrefix(f.Name, "acl_") != (path == "/srv/log") {
					t.Errorf("%s names the file %q", f.Name, path)
				}
				if message := a.Text(span.FindingMessage); !strings.Contains(message, c.words) || !f.Failed || a.Text(span.FindingAdvice) == "" {
					t.Errorf("%q lacks %q, advice or the error status", message, c.words)
				}
			}
			same(t, "findings", strings.Join(s.verdicts(), "; "), c.want)
		})
	}
}

// verdicts gives each finding as "KIND VICTIM by CULPRIT".
func (s *stage) verdicts() (all []string) {
	for _, f := range s.real(span.KindFinding) {
		a := f.Attributes
		all = append(all, fmt.Sprintf("%s %d by %d", a.Text(span.FindingKind), a.Int(span.FindingVictim), a.Int(span.FindingCulprit)))
	}
	return all
}

func (s *stage) sortedVerdicts() string {
	return strings.Join(slices.Sorted(slices.Values(s.verdicts())), "; ")
}

// captured starts a command whose output the agent then reads.
func captured(s *stage) event.Object {
	object := s.pipe(agent, 3)
	s.spawn(agent, 201, "/sbin/service rspamd start", 4, 2)
	s.close(agent, 4)
	s.block(agent, event.Wait{Kind: event.ToRead, FD: 3})
	return object
}

func saltHang(s *stage) {
	captured(s)
	s.spawn(201, 202, "/sbin/rspamd")
	s.exit(201, 0)
}

// forkWorkers goes on for five seconds, and then ends the hang.
func forkWorkers(s *stage) {
	for pid := 300; pid < 310; pid++ {
		s.fork(agent, pid)
		s.exit(pid, 0)
		s.reap(agent, pid)
		s.pass(500 * time.Millisecond)
	}
	s.close(202, 2)
}

func then(plays ...func(*stage)) func(*stage) {
	return func(s *stage) {
		for _, play := range plays {
			play(s)
		}
	}
}

func TestPipeHeld(t *testing.T) {
	checkFindings(t, map[string]findingCase{
		"a daemon keeps stderr": {saltHang, "pipe_held 100 by 202", "`service rspamd start` (201), which exited 1.1 s ago; rspamd (202) still holds that pipe as fd 2"},
		"a sibling keeps stdin": {func(s *stage) {
			s.pipe(agent, 3)
			s.spawn(agent, 201, "/bin/cat", 3, 0)
			s.fork(agent, 202)
			s.close(202, 3)
			s.close(agent, 3, 4)
			s.block(201, event.Wait{Kind: event.ToRead, FD: 0})
		}, "pipe_held 201 by 202", "the end of its input"},
		"the reader keeps its own write end": {func(s *stage) {
			s.pipe(agent, 3)
			s.spawn(agent, 201, "/bin/job", 4, 1)
			s.exit(201, 0)
			s.block(agent, event.Wait{Kind: event.ToRead, FD: 3})
		}, "pipe_held 100 by 100", "fd 4"},
		"the reader forks workers all the while": {then(saltHang, forkWorkers), "pipe_held 100 by 202", "which exited 1.1 s ago"},
		"it does so on a socket pair": {func(s *stage) {
			s.socketPair(agent, 3)
			s.spawn(agent, 201, "/sbin/service rspamd start", 4, 2)
			s.close(agent, 4)
			s.block(agent, event.Wait{Kind: event.ToRead, FD: 3})
			s.spawn(201, 202, "/sbin/rspamd")
			s.exit(201, 0)
			forkWorkers(s)
		}, "pipe_held 100 by 202", "which exited 1.1 s ago"},
		"the daemon lets go":       {play: then(saltHang, func(s *stage) { s.close(202, 2) })},
		"the reader isn't waiting": {play: then(saltHang, func(s *stage) { s.block(agent, event.Wait{Kind: event.ForTimer}) })},
		"the writer is only slow":  {play: func(s *stage) { captured(s) }},
		"the writer has its child write": {play: func(s *stage) {
			captured(s)
			s.spawn(201, 202, "/bin/worker")
			s.close(201, 2)
		}},
		"a supervisor keeps a log pipe": {play: func(s *stage) {
			s.pipe(agent, 3)
			s.spawn(agent, 201, "/bin/logger", 3, 0)
			s.spawn(agent, 202, "/bin/service", 4, 1)
			s.exit(202, 0)
			s.block(201, event.Wait{Kind: event.ToRead, FD: 0})
			s.block(agent, event.Wait{Kind: event.ForTimer})
		}},
	})
	checkFindings(t, map[string]findingCase{
		"a recording":             {saltHang, "pipe_held 100 by 202", "unconfirmed"},
		"a recording, after loss": {play: then(saltHang, (*stage).lose)},
	}, recorded)
}

func TestAHangIsRepeatedAtGrowingGapsWithAWholeSnapshot(t *testing.T) {
	s := perform(t, then(saltHang, func(s *stage) { s.pass(4 * time.Minute) }))
	var times []time.Duration
	findings := s.real(span.KindFinding)
	for _, f := range findings {
		times = append(times, f.Start.Sub(epoch))
		same(t, "id", f.Attributes.Text(span.FindingID), findings[0].Attributes.Text(span.FindingID))
	}
	if len(times) < 3 || len(times) > 4 || times[0] < time.Second || times[0] > 2*time.Second || times[2]-times[1] < 3*(times[1]-times[0])/2 {
		t.Errorf("sent at %v", times)
	}
	copies := slices.DeleteFunc(slices.Clone(s.spans), func(s *span.Span) bool { return !s.Attributes.Bool(span.Snapshot) })
	same(t, "first snapshot", outline(copies)[0], "agent(pipe service → agent, service rspamd start(rspamd, pipe_held))")
}

func TestASnapshotOfAHugeJobKeepsItsOldest(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/make")
		for pid := 1000; pid < 1500; pid++ {
			s.fork(201, pid)
		}
		s.pass(35 * time.Second)
	})
	var got []int
	want := []int{agent, 201}
	for _, c := range s.spans {
		if c.Attributes.Bool(span.Snapshot) {
			got = append(got, pidOf(c))
		}
	}
	for pid := 1000; pid < 1099; pid++ {
		want = append(want, pid)
	}
	same(t, "copies", got, want)
}

func TestPipeFull(t *testing.T) {
	full := func(s *stage) {
		s.flows[captured(s)] = event.Flow{Full: true}
		s.block(201, event.Wait{Kind: event.ToWrite, FD: 2})
		s.block(agent, event.Wait{Kind: event.ForChild, PID: 201})
	}
	handedOn := then(full, func(s *stage) {
		s.spawn(agent, 202, "/bin/consumer", 3, 0)
		s.close(agent, 3)
	})
	checkFindings(t, map[string]findingCase{
		"the parent waits":     {full, "pipe_full 201 by 100", "is waiting for that writer"},
		"the reader's stopped": {then(handedOn, func(s *stage) { s.live[202].State = event.Stopped }), "pipe_full 201 by 202", "is stopped"},
		"a slow stage":         {play: handedOn},
		"it drains slowly": {play: then(full, func(s *stage) {
			for drained := range uint64(10) {
				s.flows[event.Object{Number: 1}] = event.Flow{Full: true, Drained: drained}
				s.pass(500 * time.Millisecond)
			}
			clear(s.flows)
		})},
	})
}

func TestAReopenedFIFOIsTimedAfresh(t *testing.T) {
	fifo := event.Descriptor{FD: 3, Kind: event.FIFO, Object: event.Object{Number: 1}}
	checkFindings(t, map[string]findingCase{"briefly full, twice": {play: func(s *stage) {
		s.spawn(agent, 201, "/bin/writer")
		s.flows[fifo.Object] = event.Flow{Full: true}
		s.block(201, event.Wait{Kind: event.ToWrite, FD: 3})
		s.block(agent, event.Wait{Kind: event.ForChild, PID: 201})
		for range 2 {
			fifo.End = event.Read
			s.set(agent, fifo, event.ByOpen)
			fifo.End = event.Write
			s.set(201, fifo, event.ByOpen)
			s.pass(800 * time.Millisecond)
			s.close(201, 3)
			s.close(agent, 3)
			s.pass(2 * time.Second)
		}
	}}})
}

func TestPipeBroken(t *testing.T) {
	pipeline := func(reader event.Status) func(*stage) {
		return func(s *stage) {
			s.pipe(agent, 3)
			s.spawn(agent, 201, "/bin/writer", 4, 1)
			s.spawn(agent, 202, "/bin/reader", 3, 0)
			s.close(agent, 3, 4)
			s.close(202, 0)
			s.end(201, event.Status{Signal: "SIGPIPE"})
			s.end(202, reader)
		}
	}
	checkFindings(t, map[string]findingCase{
		"the reader failed":  {pipeline(event.Status{Code: 1}), "pipe_broken 201 by 202", "exited with code 1"},
		"the reader crashed": {pipeline(event.Status{Signal: "SIGSEGV"}), "killed 202 by 0", "SIGSEGV"},
		"long after a loss": {func(s *stage) {
			s.pipe(agent, 3)
			s.spawn(agent, 201, "/bin/writer", 4, 1)
			s.spawn(agent, 202, "/bin/reader", 3, 0)
			s.close(agent, 3, 4)
			s.lose()
			s.pass(2 * time.Minute)
			s.exit(202, 1)
			s.end(201, event.Status{Signal: "SIGPIPE"})
		}, "pipe_broken 201 by 202", "exited with code 1"},
		"the reader had enough": {play: pipeline(event.Status{})},
	})
	for program, want := range map[string]string{"reader": "", "/bin/writer": "", "read": "pipe_broken 201 by 202"} {
		checkFindings(t, map[string]findingCase{"muted for " + program: {play: pipeline(event.Status{Code: 1}), want: want}}, func(o *Options) {
			o.Muted = []finding.Mute{{Kind: "pipe_broken", Program: program}}
		})
	}
}

func (s *stage) Bound(address event.Address) (holders []event.Holder) {
	for pid := range s.fds {
		for _, d := range s.Descriptors(pid) {
			if d.Address != nil && *d.Address == address {
				holders = append(holders, event.Holder{PID: pid, Descriptor: d})
			}
		}
	}
	return holders
}

func TestPluginStall(t *testing.T) {
	socket := event.Address{Path: "/tmp/plugin.sock"}
	started := func(s *stage) {
		plugin := program("/opt/provider")
		plugin.Plugin = true
		s.fork(agent, 201)
		s.exec(201, plugin)
		s.fork(201, 202)
		s.exec(202, plugin)
	}
	listening := then(started, func(s *stage) { s.listen(202, 3, socket) })
	dialled := then(listening, func(s *stage) { s.connect(agent, socket, "") })
	// With no socket probe, only a look shows these.
	unseen := func(pid, fd int, kind event.Kind) func(*stage) {
		return func(s *stage) {
			s.fds[pid][fd] = event.Descriptor{FD: fd, Kind: kind, Object: s.newObject(), Address: &socket}
		}
	}
	hostListens := func(s *stage) { s.listen(agent, 9, socket) }
	checkFindings(t, map[string]findingCase{
		"listens unseen":      {then(started, unseen(202, 3, event.Listener)), "plugin_stall 100 by 201", "listens on /tmp/plugin.sock"},
		"shakes hands unseen": {play: then(started, unseen(202, 3, event.Listener), unseen(202, 4, event.Other))},
		"accepts unseen":      {play: then(dialled, unseen(202, 4, event.Other))},
		"inherits a listener": {then(hostListens, unseen(agent, 10, event.Other), started), "plugin_stall 100 by 201", "never listened"},
		"a wrapper execs": {then(started, func(s *stage) {
			s.exec(201, event.Program{Path: "/bin/sleep", Args: []string{"sleep"}, Plugin: true})
		}), "plugin_stall 100 by 201", "started as provider"},
		"libraries from events and from the look": {then(started, func(s *stage) {
			s.deliver(&event.Load{Header: s.at(201), Path: `C:\AV\gone.dll`})
			s.deliver(&event.Load{Header: s.at(201), Path: `C:\Antivirus\scan.dll`})
			s.libraries = []string{`C:\ANTIVI~1\SCAN.DLL`, `C:\AV\hook64.dll`}
		}), "plugin_stall 100 by 201", `loaded: C:\AV\gone.dll, C:\Antivirus\scan.dll and C:\AV\hook64.dll.`},
		"its host has gone": {play: then(started, func(s *stage) { s.exit(agent, 0) })},
		"never listens":     {then(started, func(s *stage) { s.deliver(&event.Load{Header: s.at(201), Path: "av.dll"}) }), "plugin_stall 100 by 201", "av.dll"},
		"never dialled":     {listening, "plugin_stall 100 by 201", "last stage: listen"},
		"never accepts":     {dialled, "plugin_stall 100 by 201", "last stage: connect"},
		"shakes hands":      {play: then(dialled, func(s *stage) { s.deliver(&event.Accept{Header: s.at(202), Listener: event.Object{Number: 1}}) })},
		"exits at once":     {play: then(started, func(s *stage) { s.exit(201, 1) })},
		"is not a plugin":   {play: func(s *stage) { s.spawn(agent, 201, "/opt/provider") }},
	})
}

func TestExecAndStartupFailures(t *testing.T) {
	failing := func(err event.Errno, head string, file event.FileInfo) func(*stage) {
		return func(s *stage) {
			file.Exists, file.Head = true, []byte(head)
			s.files["/a/tool"], s.files["/b/tool"], s.files["/bin/gone"] = &event.FileInfo{}, &file, &event.FileInfo{}
			s.fork(agent, 201)
			s.deliver(&event.ExecFailed{Header: s.at(201), File: event.File{Path: "/b/tool"}, Err: err, Oversized: "variable BIG"})
			s.deliver(&event.ExecFailed{Header: s.at(201), File: event.File{Path: "/a/tool"}, Err: "ENOENT"})
		}
	}
	givesUp := func(s *stage) { s.exit(201, 127) }
	runnable := event.FileInfo{Mode: 0o755}
	const failed = "exec_failed 201 by 0"
	checkFindings(t, map[string]findingCase{
		"no interpreter": {then(failing("ENOENT", "#!/bin/gone -x\n", runnable), givesUp), failed, "interpreter /bin/gone does not exist"},
		"CRLF":           {then(failing("ENOENT", "#!/bin/sh\r\n", runnable), givesUp), failed, "CRLF"},
		"noexec":         {then(failing("EACCES", "", event.FileInfo{Mode: 0o755, NoExecMount: "/b"}), givesUp), failed, "noexec"},
		"no x bit":       {then(failing("EACCES", "", event.FileInfo{Mode: 0o644}), givesUp), failed, "mode 0644"},
		"oversized":      {then(failing("E2BIG", "", runnable), givesUp), failed, "variable BIG"},
		"found later":    {play: then(failing("EACCES", "", runnable), func(s *stage) { s.exec(201, program("/c/tool")) }, givesUp)},
		"no library": {func(s *stage) {
			s.spawn(agent, 201, "/bin/task")
			s.end(201, event.Status{Code: 127, InLoader: true, Library: "libQ.so.9"})
		}, "startup_failed 201 by 0", "libQ.so.9"},
		"its own 127": {play: func(s *stage) { s.job(201, "/bin/sh", 127) }},
	})
}

func TestKilled(t *testing.T) {
	helper := func(s *stage) { s.spawn(agent, 201, "/bin/helper") }
	kill := func(pid int, signal string, sender int) func(*stage) {
		return func(s *stage) { s.kill(pid, signal, sender) }
	}
	checkFindings(t, map[string]findingCase{
		"from outside":  {then(helper, kill(201, "SIGKILL", 999)), "killed 201 by 999", "SIGKILL from killer (999)"},
		"a whole group": {then(helper, kill(201, "SIGKILL", 999), kill(agent, "SIGKILL", 999)), "killed 100 by 999", "SIGKILL"},
		"out of memory": {then(helper, func(s *stage) { s.end(201, event.Status{Signal: "SIGKILL", OutOfMemory: true}) }), "killed 201 by 0", "OOM"},
		"by its agent":  {play: then(helper, kill(201, "SIGKILL", agent))},
		"by Ctrl-C":     {play: then(helper, kill(201, "SIGINT", 0))},
		"by a shutdown": {play: then(helper, kill(201, "SIGTERM", 1), kill(agent, "SIGTERM", 1))},
		"after loss":    {play: then(helper, (*stage).lose, kill(201, "SIGKILL", 999))},
	})
}

func TestStatusLostAndZombies(t *testing.T) {
	waits := func(code int64, reaps ...event.Reap) func(*stage) {
		return func(s *stage) {
			s.spawn(agent, 201, "/bin/job")
			s.exit(201, code)
			for _, r := range reaps {
				r.Header, r.ChildPID = s.at(agent), 201
				s.deliver(&r)
			}
		}
	}
	thief, own, owner := event.Reap{Any: true}, event.Reap{}, event.Reap{Err: "ECHILD"}
	zombieChildren := func(count int) func(*stage) {
		return func(s *stage) {
			for pid := 201; pid < 201+count; pid++ {
				s.fork(agent, pid)
				s.exit(pid, 0)
			}
		}
	}
	checkFindings(t, map[string]findingCase{
		"stolen":           {waits(3, owner, thief), "status_lost 100 by 100", "exited with code 3"},
		"discarded":        {waits(3, owner), "status_lost 100 by 100", "discarded"},
		"a stolen success": {play: waits(0, thief, owner)},
		"asked twice":      {play: waits(3, own, owner)},
		"taken unseen": {play: func(s *stage) {
			s.spawn(agent, 201, "/bin/job")
			s.end(201, event.Status{Code: 3, Waitable: true})
			s.deliver(&event.Reap{Header: s.at(agent), Any: true, Err: "ECHILD"})
		}},
		"an adopted child": {play: func(s *stage) {
			s.appear(201, agent, program("/bin/job"))
			s.deliver(&event.Adopt{Header: s.at(201), Running: s.running(201)})
			s.exit(201, 3)
			s.deliver(&event.Reap{Header: s.at(agent), Any: true, Err: "ECHILD"})
		}},
		"forty zombies":     {zombieChildren(40), "zombies 100 by 100", "40 exited children"},
		"nine zombies":      {play: zombieChildren(9)},
		"waiting in order":  {play: then(zombieChildren(20), func(s *stage) { s.block(agent, event.Wait{Kind: event.ForChild, PID: 300}) })},
		"reaped by SIG_IGN": {play: then(zombieChildren(20), func(s *stage) { s.live = map[int]*event.Live{agent: s.live[agent]} })},
	})
}

func TestSocketFindings(t *testing.T) {
	v4, v6 := tcp("127.0.0.1:80"), tcp("[::1]:80")
	orphaned := func(s *stage) {
		s.spawn(agent, 201, "/bin/server")
		s.listen(201, 3, v4)
		s.spawn(201, 202, "/bin/orphan")
		s.exit(201, 0)
		s.spawn(agent, 203, "/bin/next")
	}
	bind := func(s *stage) { s.deliver(&event.ListenFailed{Header: s.at(203), Address: v4, Err: "EADDRINUSE"}) }
	refused := then(orphaned, bind)
	wrongFamily := then(orphaned, func(s *stage) { s.connect(203, v6, "ECONNREFUSED") })
	checkFindings(t, map[string]findingCase{
		"an orphan has the port": {refused, "bind_conflict 203 by 202", "inherited from server (201), which has exited"},
		"refused after a loss":   {then(orphaned, (*stage).lose, bind), "bind_conflict 203 by 202", "EADDRINUSE"},
		"refused around a loss":  {then(refused, (*stage).lose, bind), "bind_conflict 203 by 202", "EADDRINUSE"},
		"a bind may be lost":     {play: then(refused, (*stage).lose, func(s *stage) { s.exit(203, 0) })},
		"the next port works":    {play: then(refused, func(s *stage) { s.listen(203, 3, tcp("127.0.0.1:81")) })},
		"the wrong family":       {wrongFamily, "connect_mismatch 203 by 202", "[::1]:80, while orphan (202) listens on 127.0.0.1:80"},
		"both families":          {play: then(wrongFamily, func(s *stage) { s.connect(203, v4, "") })},
		"nobody listens":         {play: func(s *stage) { s.connect(agent, v6, "ECONNREFUSED") }},
	})
}

func TestFDExhausted(t *testing.T) {
	checkFindings(t, map[string]findingCase{"leaked read ends": {func(s *stage) {
		for fd := 10; fd < 20; fd += 2 {
			s.pipe(agent, fd)
			s.close(agent, fd+1)
		}
		for range 3 {
			s.deliver(&event.OutOfFDs{Header: s.at(agent), Err: "EMFILE", Limit: 20})
		}
	}, "fd_exhausted 100 by 100", "5 read ends of pipes"}})
}

func aclOf(mask string, users ...int) *event.ACL {
	acl := &event.ACL{Entries: []event.ACLEntry{{Who: event.MaskEntry, Rights: mask}}, Limit: 65536}
	for _, user := range users {
		acl.Entries = append(acl.Entries, event.ACLEntry{Who: fmt.Sprint("user:", user), Rights: "r--", Named: true})
	}
	acl.Count, acl.Bytes = len(acl.Entries), 8*len(acl.Entries)
	return acl
}

func TestACLFindings(t *testing.T) {
	file := event.File{Path: "/srv/log"}
	write := func(acl *event.ACL) func(*stage) {
		return func(s *stage) {
			s.acls[file.Path] = acl
			s.deliver(&event.ACLWrite{Header: s.at(agent), File: file, Operation: event.SetACL, ACL: acl})
		}
	}
	users := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	grow := func(count, window int) func(*stage) {
		return func(s *stage) {
			for i := 1; i <= count; i++ {
				write(aclOf("r--", users[max(i-window, 0):i]...))(s)
			}
		}
	}
	chmod := func(mode uint32) func(*stage) {
		return func(s *stage) {
			s.acls[file.Path] = aclOf(event.POSIXRights(mode>>3), 1)
			s.deliver(&event.ACLWrite{Header: s.at(agent), File: file, Operation: event.Chmod, Mode: mode})
		}
	}
	granted := write(aclOf("r--", 1))
	checkFindings(t, map[string]findingCase{
		"eight gained":        {grow(8, 99), "acl_growth 100 by 100", "gained 8 entries"},
		"eight after a loss":  {then((*stage).lose, grow(8, 99)), "acl_growth 100 by 100", "gained 8 entries"},
		"eight around a loss": {then(grow(7, 99), (*stage).lose, write(aclOf("r--", users[:8]...))), "acl_growth 100 by 100", "gained 8 entries"},
		"seven gained":        {play: grow(7, 99)},
		"old ones removed":    {play: grow(12, 3)},
		"one long list":       {play: write(aclOf("r--", users...))},
		"masked":              {then(granted, chmod(0o600)), "acl_masked 100 by 100", "user:1:r--"},
		"set before kinspan":  {chmod(0o600), "acl_masked 100 by 100", "/srv/log"},
		"still readable":      {play: then(granted, chmod(0o640))},
		"put back":            {play: then(granted, chmod(0o600), granted)},
		"only inherited":      {play: then(func(s *stage) { s.acls["/srv"] = aclOf("r--", 1) }, chmod(0o600))},
	})
}

func TestAnExecThatAKillCutsShortIsNoFailure(t *testing.T) {
	killed := func(err event.Errno, signal string, sender int) func(*stage) {
		return func(s *stage) {
			s.fork(agent, 201)
			s.deliver(&event.ExecFailed{Header: s.at(201), File: event.File{Path: "/bin/sleep"}, Err: err})
			s.kill(201, signal, sender)
		}
	}
	checkFindings(t, map[string]findingCase{
		"inside the call":         {play: killed("EINTR", "SIGTERM", agent)},
		"in a search of PATH":     {play: killed("ENOENT", "SIGKILL", agent)},
		"by Ctrl-C":               {play: killed("EINTR", "SIGINT", 0)},
		"from outside, as a kill": {play: killed("EINTR", "SIGKILL", 999), want: "killed 201 by 999"},
	})
}

func TestEveryKindOfFindingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range finding.Kinds() {
		if !regexp.MustCompile("(?m)^(#+|\\|) `?" + kind + `\b`).Match(page) {
			t.Errorf("docs/findings.md has no heading or table row for %s", kind)
		}
	}
}
