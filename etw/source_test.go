package etw

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/etw/etwtest"
	"github.com/kinspan/kinspan/etw/internal/pipes"
	"github.com/kinspan/kinspan/etw/internal/record"
)

const agent, child, daemon = etwtest.AgentPID, etwtest.ChildPID, 3000

func TestSessionAsksOnlyForWhatItNeeds(t *testing.T) {
	w := newFakeWindows()
	other := w.add(500, 1, `C:\kinspan.exe`)
	orphan := sessionName(&record.Process{ID: other.ID, Created: other.Created - 1})
	w.sessions = []string{"NT Kernel Logger", "kinspan-wpr", sessionName(other), orphan}
	w.failures = map[string][]error{"start": {errAlreadyExists}}
	source, err := open(Options{Families: event.Sockets}, w, w, testTiming)
	if err != nil {
		t.Fatal(err)
	}
	source.Close()
	source.Close()
	want := []string{"stop " + orphan, "start own", "stop own", "start own", "enable Kernel-Process", "enable Winsock-AFD", "consume own", "stop own"}
	if !slices.Equal(w.calls, want) {
		t.Errorf("got %q\nwant %q", w.calls, want)
	}
}

func TestOpenSaysWhatToDo(t *testing.T) {
	pid := func(pid int) []selector.Selector {
		return []selector.Selector{{Kind: selector.PID, Value: fmt.Sprint(pid)}}
	}
	for name, c := range map[string]struct {
		call      string
		failure   error
		mute      bool
		selectors []selector.Selector
		want      string
		started   bool
	}{
		"not elevated":     {call: "start", failure: errAccessDenied, want: "Run as administrator"},
		"out of sessions":  {call: "start", failure: errOutOfResources, want: "logman query -ets"},
		"provider refused": {call: "enable", failure: syscall.Errno(87), want: "enable the Kernel-Process provider", started: true},
		"unreadable":       {call: "consume", failure: errors.New("OpenTrace: denied"), want: "delivers nothing (OpenTrace: denied)", started: true},
		"silent":           {mute: true, want: "delivered nothing in 1s", started: true},
		"no such pid":      {selectors: pid(os.Getpid() + 1), want: "no such process"},
		"own pid":          {selectors: pid(os.Getpid()), want: "kinspan itself"},
		"unit":             {selectors: []selector.Selector{{Kind: selector.Unit, Value: "a.service"}}, want: "give --name"},
	} {
		t.Run(name, func(t *testing.T) {
			w, short := newFakeWindows(), testTiming
			w.failures, w.mute, short.timeout = map[string][]error{c.call: {c.failure}}, c.mute, time.Second
			_, err := open(Options{Selectors: c.selectors}, w, w, short)
			says(t, fmt.Sprint(err), c.want)
			if stopped := slices.Contains(w.calls, "stop own"); stopped != c.started {
				t.Errorf("the calls were %q", w.calls)
			}
		})
	}
}

func TestSessionThatEndsOrWillNot(t *testing.T) {
	w := newFakeWindows()
	w.wedged = true
	c := w.watch(t, named("agent"))
	close(w.stopped)
	says(t, fmt.Sprint(<-c.ended), "has ended: something else stopped it")

	w = newFakeWindows()
	defer close(w.stopped)
	source, err := open(Options{}, w, w, testTiming)
	if err != nil {
		t.Fatal(err)
	}
	w.wedged, source.timing.timeout = true, 10*time.Millisecond
	c = collect(t, source, nil, time.Second)
	c.stop()
	says(t, fmt.Sprint(<-c.ended), "logman stop kinspan-")
}

func TestLaunchedCommandIsTracedToTheLastRecord(t *testing.T) {
	w := newFakeWindows()
	token := &event.Token{Integrity: "low", AppContainer: etwtest.AppContainer(1)}
	w.users[child] = event.User{ID: "S-1-5-19", Name: `NT AUTHORITY\LOCAL SERVICE`, Token: token}
	source, err := open(Options{Families: event.AllFamilies}, w, w, testTiming)
	if err != nil || source.Launch(func() (int, error) { return agent, nil }) != nil {
		t.Fatal(err)
	}
	s := etwtest.NewScript()
	s.Exit(s.Start(etwtest.Process{PID: agent, Parent: 1, Path: `C:\earlier.exe`}), 9)
	command := s.Start(etwtest.Process{PID: agent, Parent: uint32(os.Getpid()), Path: `C:\a.exe`})
	s.Start(etwtest.Process{PID: daemon, Parent: 1, Path: `C:\stranger.exe`})
	// It is still there when it is asked about, as one is that waits behind an error's dialog.
	slow := s.Start(etwtest.Process{PID: child, Parent: agent, Thread: 8, Path: `C:\b.exe`})
	w.add(child, agent, slow.Path).Created = slow.Created
	s.Exit(slow, 0xC0000142)
	s.Exit(command, 3)
	w.play(s, slices.Backward)
	c := collect(t, source, nil, time.Second)
	c.finish()

	if n := len(c.of(span.KindProcess)); n != 2 {
		t.Errorf("%d processes were traced", n)
	}
	has(t, c.process(agent), attrs{"process.exit.code": "3", "process.executable.path": `C:\a.exe`})
	has(t, c.process(child), attrs{span.SpawnThread: "8", span.AppContainer: token.AppContainer, span.Integrity: "low"})
	says(t, value(c.await(span.KindFinding), span.FindingMessage), "LOCAL SERVICE", "AppContainer "+token.AppContainer)
}

func TestAdoptionAndRecoveryFromLoss(t *testing.T) {
	w := newFakeWindows()
	w.add(4000, agent, `C:\older-than-its-parent.exe`)
	w.add(agent, 1, `C:\Agent.exe`)
	w.add(child, agent, `C:\agent.exe`)
	w.listeners = map[netip.AddrPort]int{netip.MustParseAddrPort("127.0.0.1:4646"): agent}
	c := w.watch(t, named("agent"))
	w.change(func() {
		w.running = w.running[:len(w.running)-1]
		w.add(daemon, agent, `C:\unseen.exe`)
		w.lost = 5
	})
	has(t, c.await(span.KindProcess), attrs{"process.pid": fmt.Sprint(child), span.AgentPID: fmt.Sprint(agent), span.Incomplete: "true", "process.exit.code": ""})
	c.finish()

	has(t, c.process(daemon), attrs{"process.executable.name": "unseen.exe", span.Incomplete: "true"})
	has(t, c.await(span.KindListen), attrs{"network.local.port": "4646", span.Adopted: "true", span.Unfinished: "true"})
	if n := len(c.of(span.KindProcess)); n != 3 {
		t.Errorf("%d processes were traced", n)
	}
}

// heldPipe is as Python leaves it when it has no stdin of its own to pass on, as in a service: the child's is a pipe with no writer.
func heldPipe(holder int) []pipes.Handle {
	owner := pipes.Owner{Parent: child, Standard: [3]int{396, 404, 404}}
	return []pipes.Handle{
		{File: pipes.File{PID: agent, Value: 400, Object: 1, End: event.Read}, Busy: true},
		{File: pipes.File{PID: holder, Value: 404, Object: 2, End: event.Write}, Info: pipes.Info{Creator: agent}, Owner: owner},
		{File: pipes.File{PID: holder, Value: 396, Object: 3, End: event.Read}, Info: pipes.Info{Creator: agent, Closing: true}, Owner: owner},
	}
}

// The host has the variable that Terraform's maintainers advise setting.
const hostEnvironment, pluginEnvironment = "PLUGIN_MIN_PORT=20000\x00", hostEnvironment + "PLUGIN_PROTOCOL_VERSIONS=5,6\x00"

func (w *fakeWindows) addPlugin(path string) {
	w.add(child, agent, path)
	w.environments[agent], w.environments[child] = hostEnvironment, pluginEnvironment
}

func TestAnOptionalProviderWithNoFreeSessionIsLeftOut(t *testing.T) {
	w := newFakeWindows()
	w.failures = map[string][]error{"enable": {nil, errOutOfResources}}
	var warnings []error
	source, err := open(Options{Families: event.AllFamilies, Warn: func(err error) { warnings = append(warnings, err) }}, w, w, testTiming)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	says(t, fmt.Sprint(warnings), "sockets and plugins are not being traced", "Winsock-AFD", "logman query -ets")
	if source.options.Families != event.Pipes|event.ACLs || !slices.Contains(w.calls, "enable Kernel-File") {
		t.Errorf("it traces %b, after %q", source.options.Families, w.calls)
	}
}

func TestRunningOutOfProbesIsTold(t *testing.T) {
	w := newFakeWindows()
	w.add(agent, 1, `C:\agent.exe`)
	w.pipesErr = pipes.ErrTooManyBlocked
	explanation, err := finding.Why(&Inspector{w}, agent, redact.Safe)
	if err != nil {
		t.Fatal(err)
	}
	says(t, explanation.Chain.Doing, "blocked on 4096 pipes")

	warnings := make(chan error, 1)
	source, err := open(Options{Families: event.Pipes, Selectors: named("agent"), Warn: func(err error) { warnings <- err }}, w, w, testTiming)
	if err != nil {
		t.Fatal(err)
	}
	defer collect(t, source, nil, time.Second).finish()
	says(t, fmt.Sprint(<-warnings), "pipes are not being traced", "blocked on 4096 pipes")
}

// The start script is gone before any scan can see it with the pipe.
func TestPipeHeldByADaemon(t *testing.T) {
	w := newFakeWindows()
	w.add(agent, 1, `C:\agent.exe`)
	c := w.watch(t, named("agent"))
	s := etwtest.NewScript()
	s.Wait(time.Minute)
	s.Records = nil
	script := s.Start(etwtest.Process{PID: child, Parent: agent, Path: `C:\Windows\System32\cmd.exe`})
	started := s.Start(etwtest.Process{PID: daemon, Parent: child, Path: `C:\daemon.exe`})
	s.Exit(script, 0)
	w.change(func() { w.add(daemon, child, started.Path).Created = started.Created })
	w.play(s, slices.All)
	c.await(span.KindProcess)
	time.Sleep(10 * testTiming.lag) // for scans that lack the daemon to be applied
	w.change(func() { w.handles = heldPipe(daemon) })

	held := c.await(span.KindFinding)
	has(t, held, attrs{span.FindingKind: "pipe_held", span.FindingVictim: fmt.Sprint(agent), span.FindingCulprit: fmt.Sprint(daemon)})
	says(t, value(held, span.FindingMessage), "(handle 0x190)", "as handle 0x194")
	says(t, value(held, span.FindingAdvice), "inherits no handles")
	w.change(func() { w.handles = nil })
	pipe := c.await(span.KindPipe)
	has(t, pipe, attrs{span.Approximate: "true", span.Unfinished: ""})
	c.finish()
	if len(pipe.Events) != 4 {
		t.Errorf("the pipe's events are %v", pipe.Events)
	}
}

func TestThreadStatesAreSeen(t *testing.T) {
	w := newFakeWindows()
	w.add(agent, 1, `C:\idle.exe`)
	w.add(child, agent, `C:\working.exe`).Working = true
	w.add(daemon, agent, `C:\suspended.exe`).Suspended = true
	// No read can wait on a pipe that has no writer.
	w.handles = []pipes.Handle{{File: pipes.File{PID: agent, Value: 400, Object: 1, End: event.Read}, Info: pipes.Info{Creator: agent, Closing: true}}}
	view, err := (&Inspector{w}).Look()
	if err != nil {
		t.Fatal(err)
	}
	for pid, want := range map[int]event.WaitKind{agent: event.ForOther, child: event.Busy} {
		if got := view.Waits(pid); len(got) != 1 || got[0].Kind != want || view.Process(pid).State != event.Alive {
			t.Errorf("%d waits for %+v, as %+v", pid, got, view.Process(pid))
		}
	}
	if got := view.Process(daemon); got.State != event.Stopped {
		t.Errorf("the suspended one is %+v", got)
	}
}

func TestWhy(t *testing.T) {
	address := netip.MustParseAddrPort("127.0.0.1:10000")
	plugin := func(w *fakeWindows) {
		w.addPlugin(`C:\provider.exe`)
	}
	for name, c := range map[string]struct {
		arrange func(*fakeWindows)
		want    string
	}{
		"an orphan holds the pipe": {func(w *fakeWindows) { w.add(daemon, child, `C:\daemon.exe`); w.handles = heldPipe(daemon) }, "pipe_held"},
		"its own child writes":     {func(w *fakeWindows) { w.add(child, agent, `C:\job.exe`); w.handles = heldPipe(child) }, ""},
		"pipes can't be listed":    {func(w *fakeWindows) { plugin(w); w.pipesErr = pipes.ErrTooManyBlocked }, "plugin_stall"},
		"it writes to itself":      {func(w *fakeWindows) { w.handles = heldPipe(agent) }, ""},
		"a plugin never listened":  {plugin, "plugin_stall"},
		"its host can't be read":   {func(w *fakeWindows) { plugin(w); delete(w.environments, agent) }, ""},
		"a plugin serves": {func(w *fakeWindows) {
			plugin(w)
			w.listeners, w.connected = map[netip.AddrPort]int{address: child}, []netip.AddrPort{address}
		}, ""},
		"entries have leaked": {func(w *fakeWindows) { w.readACL = func(string) *event.ACL { return leaked(t, 700) } }, "acl_growth"},
	} {
		w := newFakeWindows()
		w.add(agent, 1, `C:\agent.exe`)
		c.arrange(w)
		explanation, err := finding.Why(&Inspector{w}, agent, redact.Safe)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, f := range explanation.Findings {
			got += string(f.Kind)
		}
		if got != c.want {
			t.Errorf("%s: got %+v", name, explanation.Findings)
		}
	}
}

func TestAPluginThatStalledBeforeTracingHasItsLibrariesNamed(t *testing.T) {
	w := newFakeWindows()
	w.add(agent, 1, `C:\agent.exe`)
	w.addPlugin(`C:\Plugins\provider.exe`)
	w.modules = map[int][]string{child: {
		`C:\PLUGIN~1\provider.exe`, `C:\WINDOWS\System32\ntdll.dll`, `C:\PLUGIN~1\own.dll`, `C:\Plugins\own2.dll`, `C:\AV\hook64.dll`,
	}}
	const want = `Third-party libraries loaded: C:\AV\hook64.dll.`
	explanation, err := finding.Why(&Inspector{w}, agent, redact.Safe)
	if err != nil || len(explanation.Findings) != 1 {
		t.Fatalf("got %+v, %v", explanation, err)
	}
	says(t, explanation.Findings[0].Message, want)
	watching := w.watch(t, named("agent"))
	defer watching.finish()
	says(t, value(watching.await(span.KindFinding), span.FindingMessage), want)
}

func TestWhyFailsWithoutTheTCPTable(t *testing.T) {
	w := newFakeWindows()
	w.add(agent, 1, `C:\agent.exe`)
	w.addPlugin(`C:\provider.exe`)
	w.socketsErr = errors.New("out of memory")
	if explanation, err := finding.Why(&Inspector{w}, agent, redact.Safe); !errors.Is(err, w.socketsErr) {
		t.Errorf("got %+v, %v", explanation, err)
	}
}
