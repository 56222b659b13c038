//go:build freebsd || linux

package dtrace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/dtrace/internal/child"
	"github.com/kinspan/kinspan/dtrace/internal/kernel"
	"github.com/kinspan/kinspan/dtrace/internal/kernel/kerneltest"
	"github.com/kinspan/kinspan/dtrace/internal/testutil"
	"github.com/kinspan/kinspan/internal/agents"
)

const testTimeout = time.Minute

// rig is what a Source runs on in a test: a fake kernel, and a stand-in for dtrace.
type rig struct {
	kerneltest.Kernel
	t        *testing.T
	dir      string
	timing   timing
	warnings []string
}

func newRig(t *testing.T, compile string, runs ...string) *rig {
	r := &rig{t: t, dir: t.TempDir(), timing: timing{
		start: testTimeout, grace: testTimeout, stall: testTimeout, retry: time.Millisecond, stable: testTimeout, census: testTimeout,
	}}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	testutil.NoError(t, os.WriteFile(filepath.Join(r.dir, "compile"), []byte(compile), 0o600))
	for i, plan := range runs {
		testutil.NoError(t, os.WriteFile(filepath.Join(r.dir, "run-"+strconv.Itoa(i)), []byte(plan), 0o600))
	}
	t.Cleanup(func() { testutil.Equal(t, "stand-ins left behind", r.survivors(), nil) })
	return r
}

func (r *rig) survivors() (pids []int) {
	files, _ := filepath.Glob(filepath.Join(r.dir, "pid-*"))
	for _, file := range files {
		pid, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(file), "pid-"))
		// An orphan stays a zombie in a container whose init doesn't reap.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *rig) open(selectors ...selector.Selector) (*Source, error) {
	s, err := open(r.Host(os.Args[0], standInArg, r.dir), r.timing, Options{
		Families: event.AllFamilies, Selectors: selectors, Variables: agents.Variables(nil),
		Warn: func(err error) { r.warnings = append(r.warnings, err.Error()) },
	})
	if err == nil {
		r.t.Cleanup(s.Close)
	}
	return s, err
}

func (r *rig) mustOpen(selectors ...selector.Selector) *Source {
	r.t.Helper()
	s, err := r.open(selectors...)
	testutil.NoError(r.t, err)
	return s
}

// runUntil runs a source until an event of type E comes, and returns all events but ticks.
func runUntil[E event.Event](t *testing.T, s *Source) (events []event.Event) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), testTimeout)
	defer stop()
	testutil.NoError(t, s.Run(ctx, func(e event.Event) {
		if _, tick := e.(*event.Tick); !tick {
			events = append(events, e)
		}
		if _, found := e.(E); found {
			stop()
		}
	}))
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Fatalf("no %T came", *new(E))
	}
	return events
}

func only[E event.Event](events []event.Event) (kept []E) {
	for _, e := range events {
		if e, ok := e.(E); ok {
			kept = append(kept, e)
		}
	}
	return kept
}

func lostIn(events []event.Event) (count uint64) {
	for _, lost := range only[*event.Lost](events) {
		count += lost.Count
	}
	return count
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func byName(name string) selector.Selector {
	return selector.Selector{Kind: selector.Name, Value: name}
}

func TestFailuresToStartSayWhatToDo(t *testing.T) {
	for said, advice := range map[string]string{
		"failed to initialize dtrace: DTrace requires additional privileges":                                      "with sudo",
		"failed to initialize dtrace: DTrace device not available on system":                                      "kld_list",
		"failed to compile script /dev/stdin: line 50: probe description proc:::create does not match any probes": "kldload dtraceall",
		`failed to compile script /dev/stdin: "/usr/lib/dtrace/psinfo.d", line 37: syntax error near "uid_t"`:     "WITH_CTF",
		"something new": "dtrace failed",
	} {
		for _, r := range []*rig{newRig(t, "say "+said+"\nfail"), newRig(t, "", "say "+said+"\nfail")} {
			_, err := r.open()
			testutil.FailsWith(t, err, advice, said)
		}
	}
}

func TestHostsThatCannotTrace(t *testing.T) {
	jail, user := (&kerneltest.Kernel{Jailed: 1}).Host(), new(kerneltest.Kernel).Host()
	user.UID = 1001
	for advice, h := range map[string]kernel.Host{
		"run kinspan on the host": jail, "needs root": user, "built with DTrace": new(kerneltest.Kernel).Host(filepath.Join(t.TempDir(), "dtrace")),
	} {
		_, err := open(h, defaultTiming, Options{})
		testutil.FailsWith(t, err, advice)
	}
}

func TestSelectorsThatAreRefused(t *testing.T) {
	for s, want := range map[selector.Selector]string{
		{Kind: selector.Cgroup, Value: "/a"}: "FreeBSD has no",
		{Kind: selector.PID, Value: "7"}:     "no such process",
		{Kind: selector.PID, Value: "42"}:    "kinspan itself",
	} {
		_, err := newRig(t, "", "hello").open(s)
		testutil.FailsWith(t, err, s.String(), want)
	}
}

func TestGroupsThatDoNotCompileAreLeftOut(t *testing.T) {
	r := newRig(t, "reject ie_lport\nreject killproc", "hello")
	r.mustOpen()
	testutil.Equal(t, "warnings", len(r.warnings), 2)
	testutil.Contains(t, strings.Join(r.warnings, "\n"), "without kills for lack of memory", "without the real port after port 0", "ie_lport is not a member")
	script, err := os.ReadFile(filepath.Join(r.dir, "script-0"))
	testutil.NoError(t, err)
	testutil.Contains(t, string(script), "tcp:::state-change", "v_cache_dst", "pid == 42")
	testutil.Equal(t, "has the rejected group", strings.Contains(string(script), "ie_lport"), false)
}

func TestStallsAtTheStart(t *testing.T) {
	for want, r := range map[string]*rig{"finish compiling": newRig(t, "stall"), "start tracing": newRig(t, "", "stall")} {
		r.timing.start, r.timing.grace = 2*time.Second, 10*time.Millisecond
		_, err := r.open()
		testutil.FailsWith(t, err, want)
	}
}

func TestDropsBecomeLossAndACensus(t *testing.T) {
	for said, want := range map[string]uint64{
		"1 drop on CPU 0": 1, "312 drops on CPU 11": 312, "1 dynamic variable drop": 1,
		"4 dynamic variable drops with non-empty dirty list": 4, "2 dynamic variable drops with non-empty rinsing list": 2,
		"error on enabled probe ID 7 (ID 9: syscall:freebsd:bind:return): invalid address (0x0) in action #3 at DIF offset 52": 1,
	} {
		r := newRig(t, "", "say buffer size lowered to 2m\nhello\nsay "+said)
		r.Spawn(10, 1, "agent")
		s := r.mustOpen(byName("agent"))
		r.Spawn(11, 10, "missed").Holds(kerneltest.ReadEnd(0, kerneltest.PipeA), kerneltest.Named(1, 1, 2, "/log"))
		events := runUntil[*event.Census](t, s)

		testutil.Equal(t, said, lostIn(events), want)
		missed := only[*event.Census](events)[0].Processes[1]
		testutil.Equal(t, "found by the census", fmt.Sprint(missed.ID, missed.Agent, len(missed.Descriptors)), "{11 11} {10 10} 1")
		testutil.Equal(t, "followed again", r.GetsidCalls[:3], []int{10, 10, 11})
		testutil.Contains(t, r.warnings[0], "lowered")
	}
}

func TestRestarts(t *testing.T) {
	for ending, warning := range map[string]string{
		"crash": "signal: killed",
		"say processing aborted: Abort due to systemic unresponsiveness\nfail": "too busy",
		"stall": "printed nothing",
	} {
		// The daemon has left its parent, so only the decoder's table has its agent.
		r := newRig(t, "", "hello\nrecord fork 10 1 child=12 start=12 flags=14\n"+ending, "fail", "hello")
		r.timing.stall, r.timing.grace = time.Second, 10*time.Millisecond
		r.Spawn(10, 1, "agent")
		r.Spawn(12, 1, "daemon")
		events := runUntil[*event.Census](t, r.mustOpen(byName("agent")))

		testutil.Contains(t, strings.Join(r.warnings, "\n"), "restarting dtrace", warning)
		testutil.Equal(t, "loss", lostIn(events) > 0, true)
		testutil.Equal(t, "counted", len(only[*event.Census](events)[0].Processes), 2)
		testutil.Equal(t, "followed again", r.GetsidCalls[:3], []int{10, 10, 12})
	}
}

func TestGivesUpWhenEveryRunDies(t *testing.T) {
	s := newRig(t, "", "hello\nsay out of luck\nfail").mustOpen()
	testutil.FailsWith(t, s.Run(t.Context(), func(event.Event) {}), "after 5 restarts", "out of luck")
}

func TestOutputIsDrainedWhileTheCollectorStandsStill(t *testing.T) {
	r := newRig(t, "", "hello\nflood")
	s := r.mustOpen()
	await(t, "the flood to be read", func() bool { _, err := os.Stat(filepath.Join(r.dir, "flooded")); return err == nil })
	if taken := s.child.Take(nil); len(taken.Records) > child.MaxBacklog || taken.Lost == 0 {
		t.Errorf("%d bytes were kept, and %d lines lost", len(taken.Records), taken.Lost)
	}
}

func TestLaunchAndTheLastRecords(t *testing.T) {
	const followNextChild, followNoChild = -1, 0 // as the script's control.d takes them
	r := newRig(t, "", "hello\nrecord launch 42 1 child=50 start=50\nrecord garbage 1 1\nlast exit 50 1 code=3 signal=0")
	s := r.mustOpen()
	testutil.NoError(t, s.Launch(func() (int, error) {
		testutil.Equal(t, "told before the fork", r.GetsidCalls, []int{followNextChild})
		return 50, nil
	}))
	testutil.Equal(t, "told after it", r.GetsidCalls, []int{followNextChild, followNoChild})
	r.Spawn(50, kerneltest.OwnPID, "command")

	events := runUntil[*event.Lost](t, s)
	testutil.Equal(t, "caught fresh", only[*event.Adopt](events)[0].Fresh, true)
	testutil.Equal(t, "status printed after SIGTERM", only[*event.Exit](events)[0].Status.Code, 3)
	testutil.Contains(t, r.warnings[0], "skipped a line")
}

func TestAdoption(t *testing.T) {
	r := newRig(t, "", strings.Join([]string{
		"hello",
		"record exec 30 1 start=30 parent=1 uid=0 open=7 name=salt-minio", // the kernel's match is looser
		"record exec 31 1 start=31 parent=1 uid=0 open=7 name=salt-minion",
	}, "\n"))
	r.Spawn(10, 1, "python3.11: /usr/local/bin/salt-minion").Holds(kerneltest.WriteEnd(3, kerneltest.PipeA), kerneltest.WriteEnd(64, kerneltest.PipeA), kerneltest.Socket(4, 40, 0, kerneltest.Loopback80, ""))
	r.Spawn(11, 10, "python3.11", "/usr/local/bin/salt-minion")
	r.Spawn(12, 10, "dead").Stat = kernel.StateZombie
	r.Spawn(20, 1, "bystander")
	r.Spawn(21, 1, "chosen")
	r.Spawn(kerneltest.OwnPID, 10, "kinspan")
	r.Spawn(43, kerneltest.OwnPID, "dtrace")
	r.OnGetsid = func(pid int) {
		if pid == 11 { // it forked just before it was followed
			r.Spawn(22, 11, "late")
		}
	}
	var got []string
	adoptions := only[*event.Adopt](runUntil[*event.Exec](t, r.mustOpen(byName("salt-minion"), selector.Selector{Kind: selector.PID, Value: "21"})))
	for _, a := range adoptions {
		got = append(got, fmt.Sprintf("%d of %d %s %v", a.ID.PID, a.Agent.PID, a.AgentName, a.Fresh))
	}
	testutil.Equal(t, "adopted", got, []string{
		"10 of 10 salt-minion false", "11 of 10 salt-minion false", "21 of 21  false", "22 of 10 salt-minion false", "31 of 31 salt-minion true",
	})
	testutil.Equal(t, "followed", r.GetsidCalls, []int{10, 11, 21, 22})
	testutil.Equal(t, "descriptors", len(adoptions[0].Descriptors), 3)
}

func TestAdoptionTellsWhatNamesAJob(t *testing.T) {
	const title = "python3.11: /usr/local/bin/salt-minion ProcessPayload(jid=20261227053057382840)"
	r := newRig(t, "", "hello")
	r.Spawn(10, 1, title).Env = []string{"TOKEN=secret", "JENKINS_URL=https://user:secret@ci", "BUILD_TAG=first", "BUILD_TAG=second", "JOB_NAME"}
	adopted := only[*event.Adopt](runUntil[*event.Adopt](t, r.mustOpen(byName("salt-minion"))))[0]
	testutil.Equal(t, "title", adopted.Title, title)
	testutil.Equal(t, "variables", adopted.Variables, map[string]string{"JENKINS_URL": "", "BUILD_TAG": "first"})
}

func TestBuffersShrinkAsCPUsGrow(t *testing.T) {
	for count, want := range map[byte]struct {
		option string
		total  uint64
	}{2: {"bufsize=8m", 48}, 12: {"bufsize=2m", 64}, 128: {"bufsize=1m", 272}} {
		r := newRig(t, "", "hello")
		r.CPUs = count
		testutil.Contains(t, r.mustOpen().script, want.option)
		testutil.Equal(t, "MiB in all", KernelMemory(int(count))>>20, want.total)
	}
}

func TestDTraceDiesWithAKilledCollector(t *testing.T) {
	r := newRig(t, "", "hello\nstall")
	collector := exec.Command(os.Args[0], collectorArg, r.dir)
	stdout, err := collector.StdoutPipe()
	testutil.NoError(t, err)
	testutil.NoError(t, collector.Start())
	ready, _ := bufio.NewReader(stdout).ReadString('\n')
	running := r.survivors()
	testutil.NoError(t, collector.Process.Kill())
	_ = collector.Wait()

	testutil.Equal(t, "collector", ready, "ready\n")
	testutil.Equal(t, "stand-ins before", len(running), 1)
	await(t, "the stand-in to die", func() bool { return len(r.survivors()) == 0 })
}
