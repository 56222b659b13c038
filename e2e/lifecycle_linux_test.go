package e2e

import (
	_ "embed"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

var (
	//go:embed testdata/lifecycle.c
	lifecycleSource string
	//go:embed testdata/compat.c
	compatSource string

	cProgram actor[struct{ PID, Thread int }]
)

func execPaths(s *span.Span) (paths []string) {
	for _, e := range s.Events {
		if e.Name == span.EventExec {
			paths = append(paths, attr(e.Attributes, "process.executable.path"))
		}
	}
	return paths
}

// agentOf is the span of the one agent.
func agentOf(t *testing.T, all spans) *span.Span {
	t.Helper()
	return all.processes().where(func(s *span.Span) bool { return s.Attributes.Int(span.AgentPID) == int64(pidOf(s)) }).one(t)
}

func TestEveryKindOfFork(t *testing.T) {
	t.Parallel()
	program := newSandbox(t).compile("lifecycle", lifecycleSource)
	for _, call := range []string{"fork", "vfork", "clone", "clone3"} {
		t.Run(call, func(t *testing.T) {
			run := newSandbox(t).run(program, call)
			agent, child := agentOf(t, run.spans), run.spans.process(t, cProgram.truth(t, run.stdout).PID)
			equal(t, "children", run.spans.childrenOf(agent).names(), []string{child.Name})
			equal(t, "execs", execPaths(child), []string{"/bin/sh"})
			hasAttrs(t, child, attrs{
				"process.exit.code": "7", "error.type": "7", "process.parent_pid": fmt.Sprint(pidOf(agent)),
				"process.executable.name": "sh", span.SpawnThread: fmt.Sprint(pidOf(agent)), span.SpawnConcurrent: "0",
				span.AgentPID: fmt.Sprint(pidOf(agent)), span.AgentName: "lifecycle",
			})
		})
	}
}

func TestExecFromASideThread(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	program := box.compile("lifecycle", lifecycleSource)
	run := box.run(program, "side-exec")

	only := run.spans.processes().one(t)
	hasAttrs(t, only, attrs{"process.pid": fmt.Sprint(cProgram.truth(t, run.stdout).PID), "process.exit.code": "7"})
	equal(t, "execs", execPaths(only), []string{program, "/bin/sh"})
}

func TestLeaderThatExitsFirst(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	run := box.run(box.compile("lifecycle", lifecycleSource), "leader-first")

	truth := cProgram.truth(t, run.stdout)
	agent, child := agentOf(t, run.spans), run.spans.process(t, truth.PID)
	hasAttrs(t, agent, attrs{"process.exit.code": "5"})
	hasAttrs(t, child, attrs{"process.exit.code": "7", span.SpawnThread: fmt.Sprint(truth.Thread)})
	equal(t, "the agent outlasts its child", agent.End.After(child.End), true)
}

func Test32BitProgram(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("only amd64 has 32-bit calls to follow")
	}
	box := newSandbox(t)
	run := box.run(box.compile("compat", compatSource, "-m32"))

	all, child := run.spans, cProgram.truth(t, run.stdout).PID
	hasAttrs(t, all.process(t, child), attrs{"process.exit.code": "7", span.ExecFailures: "1"})
	hasAttrs(t, all.kind(span.KindListen).one(t), attrs{"network.local.port": "7000", span.ListenAccepted: "1"})
	hasAttrs(t, all.kind(span.KindConnect).one(t), attrs{"server.port": "7000", "error.type": ""})
	equal(t, "ACL writes", all.kind(span.KindACL).values("file.path"), []string{box.path("file"), box.path("file")})
	hasAttrs(t, all.with(span.ACLOperation, "chown").one(t), attrs{"file.owner.id": "70000", "file.group.id": ""})
	equal(t, "the child's ends", transfers(all.kind(span.KindPipe).one(t), child), []string{"gain 9 write dup", "release 9 write exit"})
}

func TestDoubleForkStaysInItsTree(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	noError(t, unix.Mkfifo(box.path("orphaned"), 0o600))
	// The daemon starts its child only when its own parent is gone, and cat waits for them both.
	all := box.run(shell(`{ ( (read _ <orphaned; /bin/sh -c 'exit 4'; exit 3) & ); echo >orphaned; } | cat`)...).spans

	daemon, child := all.with("process.exit.code", "3").one(t), all.with("process.exit.code", "4").one(t)
	middle := all.process(t, int(daemon.Attributes.Int("process.parent_pid")))
	equal(t, "the daemon's parent span", daemon.Parent, middle.ID)
	equal(t, "its child's parent span", child.Parent, daemon.ID)
	equal(t, "the middle process ended first", middle.End.Before(child.Start), true)
	equal(t, "spans in the trace", len(all.processes().inTrace(daemon.Trace)), len(all.processes()))
}

var execChain = newActor("exec-chain", func([]string) struct{} {
	tell(struct{}{})
	check(os.Symlink("/bin/sh", "sh"))
	panic(unix.Exec("./sh", []string{"sh", "-c", "exec ./script"}, os.Environ()))
})

func TestEveryExecIsAnEvent(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	script := box.write("script", "#!/bin/sh\n")
	all, _ := runActor(box, execChain)

	only := all.processes().one(t)
	equal(t, "execs", execPaths(only), []string{execChain.argv()[0], box.path("sh"), script})
	hasAttrs(t, only, attrs{"process.executable.path": script, "process.executable.name": "script", "process.exit.code": "0", "error.type": ""})
}

func execAt(dir int, name string, flags int, argv ...string) error {
	vector := must(syscall.SlicePtrFromStrings(argv))
	_, _, errno := unix.Syscall6(unix.SYS_EXECVEAT, uintptr(dir), uintptr(unsafe.Pointer(must(unix.BytePtrFromString(name)))),
		uintptr(unsafe.Pointer(&vector[0])), 0, uintptr(flags), 0)
	return errno
}

var descriptorExecer = newActor("descriptor-execer", func([]string) struct{} {
	tell(struct{}{})
	panic(execAt(must(unix.Open("bin/sh", unix.O_PATH|unix.O_CLOEXEC, 0)), "", unix.AT_EMPTY_PATH, "sh", "-c", ""))
})

var descriptorExecFailer = newActor("descriptor-exec-failer", func([]string) struct{} {
	mustFail(execAt(must(unix.Open("bin", unix.O_PATH, 0)), "missing", 0, "missing"), unix.ENOENT)
	return struct{}{}
})

func TestExecThroughADescriptor(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	program := copyFile(t, "/bin/sh", box.path("bin/sh"))

	all, _ := runActor(box, descriptorExecer)
	hasAttrs(t, agentOf(t, all), attrs{"process.executable.path": program})
	all, _ = runActor(box, descriptorExecFailer)
	hasAttrs(t, agentOf(t, all), attrs{span.ExecPath: box.path("bin/missing"), span.ExecError: "ENOENT"})
}

func TestFailedExecs(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	noError(t, os.Chmod(box.write("unexecutable", ""), 0o644))
	box.write("orphan", "#!/no/such/interpreter\n")
	box.write("c/found", "#!/bin/sh\n")
	env := needTool(t, "env")
	all := box.run(shell(fmt.Sprintf("%[1]s ./unexecutable; %[1]s ./orphan; %[1]s PATH=a:b:c found; true", env))...).spans

	children := all.childrenOf(agentOf(t, all)).processes()
	if len(children) != 3 {
		t.Fatalf("want three children:\n%v", children)
	}
	hasAttrs(t, children[0], attrs{span.ExecError: "EACCES", span.ExecPath: box.path("unexecutable"), "process.exit.code": "126"})
	hasAttrs(t, children[1], attrs{span.ExecError: "ENOENT", span.ExecPath: box.path("orphan"), "process.exit.code": "127"})
	hasAttrs(t, children[2], attrs{span.ExecFailures: "2", span.ExecError: "", "process.executable.path": box.path("c/found"), "error.type": ""})
}

// pidRecycler runs in a pid namespace of its own, and gives three children the same pid.
var pidRecycler = newActor("pid-recycler", func([]string) int {
	recycle := func(pid, code int) bool {
		check(os.WriteFile("/proc/sys/kernel/ns_last_pid", fmt.Append(nil, pid-1), 0)) // this namespace's own
		return reap(spawn(shell(fmt.Sprint("exit ", code)))) == pid
	}
	// A new thread may take the number first, and keep it.
	for pid := 500; ; pid += 100 {
		if recycle(pid, 10) && recycle(pid, 11) && recycle(pid, 12) {
			return pid
		}
	}
})

// inOwnProc gives a new pid namespace its /proc, and becomes the given command.
var inOwnProc = newActor("in-own-proc", func(argv []string) struct{} {
	makeMountsPrivate()
	check(unix.Mount("proc", "/proc", "proc", 0, ""))
	panic(unix.Exec(argv[0], argv, os.Environ()))
})

// makeMountsPrivate keeps what the calling thread mounts from the host.
func makeMountsPrivate() {
	check(unix.Unshare(unix.CLONE_NEWNS))
	check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

func TestPIDReuseInTheCollectorsOwnNamespace(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	cmd := box.command(inOwnProc.argv(slices.Concat([]string{kinspanBin(t), "run", "-o", "out"}, pidRecycler.argv())...)...)
	cmd.SysProcAttr.Cloneflags, cmd.SysProcAttr.Pdeathsig = unix.CLONE_NEWPID, 0
	pid := pidRecycler.truth(t, box.startCommand(cmd).succeed().stdout)

	reused := readSpans(t, box.path("out")).processes().ofPID(pid)
	equal(t, "exit codes of that pid", reused.values("process.exit.code"), []string{"10", "11", "12"})
}

var pidNamespaceParent = newActor("pid-namespace-parent", func([]string) int {
	return reap(spawnWith(&unix.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}, shell(`/bin/sh -c 'exit $$'; exit $$`)))
})

func TestPIDsAreTheCollectorsNotTheContainers(t *testing.T) {
	t.Parallel()
	all, outerPID := runActor(newSandbox(t), pidNamespaceParent)

	first := all.process(t, outerPID)
	hasAttrs(t, first, attrs{"process.exit.code": "1"})
	hasAttrs(t, all.childrenOf(first).one(t), attrs{"process.exit.code": "2", "process.parent_pid": fmt.Sprint(outerPID)})
}

var signaller = newActor("signaller", func([]string) map[string]int {
	victims := map[string]int{}
	gate, _ := newPipe()
	for name, send := range map[string]func(pid int) error{
		"SIGKILL": func(pid int) error { return unix.Kill(pid, unix.SIGKILL) },
		"SIGUSR1": func(pid int) error { return unix.Tgkill(pid, pid, unix.SIGUSR1) },
		"SIGUSR2": func(pid int) error { return unix.PidfdSendSignal(must(unix.PidfdOpen(pid, 0)), unix.SIGUSR2, nil, 0) },
		"SIGTERM": func(pid int) error { return unix.Kill(-pid, unix.SIGTERM) },
	} {
		pid := spawnWith(&unix.SysProcAttr{Setpgid: true}, shell("read _ <&3"), gate)
		check(send(pid))
		victims[name] = reap(pid)
	}
	return victims
})

func TestFatalSignalNamesItsSender(t *testing.T) {
	t.Parallel()
	all, victims := runActor(newSandbox(t), signaller)

	equal(t, "victims", len(victims), 4)
	for name, pid := range victims {
		hasAttrs(t, all.process(t, pid), attrs{
			span.ExitSignal: name, "error.type": name, "process.exit.code": "", span.ExitSenderPID: fmt.Sprint(pidOf(agentOf(t, all))),
		})
	}
}

func TestSignalFromOutsideTheTree(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	run := box.startRun(shell(`echo $$ started; exec sleep 1000`)...)
	run.awaitOutput("started")
	victim := strings.Fields(run.stdout())[0]
	killer := box.start(shell("kill -KILL " + victim)...)

	hasAttrs(t, run.finish().spans.processes().one(t), attrs{span.ExitSignal: "SIGKILL", span.ExitSenderPID: fmt.Sprint(killer.pid)})
}
