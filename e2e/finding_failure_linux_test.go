package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFailuresAreNamed(t *testing.T) {
	t.Parallel()
	together(t, scenesOf("failures"), func(t *testing.T, name string) {
		box := newSandbox(t)
		run, want := box.startScene("failures", name)
		run.awaitSpans("the finding", spans.findings)
		box.write("found", "")
		want.isAllOf(t, run.finish().spans)
	})
}

// newMemoryCgroup returns the cgroup.procs file of a cgroup with 32 MiB, below the test's own where it can be.
func newMemoryCgroup(t *testing.T) string {
	t.Helper()
	parent, limits := "/sys/fs/cgroup", map[string]string{"memory.max": "32M", "memory.swap.max": "0"}
	for line := range strings.Lines(readFile(t, "/proc/self/cgroup")) {
		if _, own, isV1 := strings.Cut(strings.TrimSpace(line), ":memory:"); isV1 {
			parent, limits = filepath.Join(parent, "memory", own), map[string]string{"memory.limit_in_bytes": "32M", "memory.swappiness": "0"}
		}
	}
	dir := filepath.Join(parent, uniqueName("kinspan-"))
	if err := os.Mkdir(dir, 0o755); err != nil {
		unavailable(t, err)
	}
	t.Cleanup(func() { await(t, "the cgroup to empty", func() bool { return os.Remove(dir) == nil }) })
	for file, value := range limits {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644); err != nil {
			unavailable(t, fmt.Errorf("limit memory: %w", err))
		}
	}
	return filepath.Join(dir, "cgroup.procs")
}

func TestOutOfMemoryKillIsNamed(t *testing.T) {
	t.Parallel()
	needKernel(t)
	procs := newMemoryCgroup(t)
	run := newSandbox(t).run(append([]string{"--"}, shell(`sh -c 'echo $$; echo $$ >`+procs+` && exec dd if=/dev/zero of=/dev/null bs=200M count=1'; true`)...)...)
	verdict{"killed", must(strconv.Atoi(strings.TrimSpace(run.stdout))), 0, []string{"dd", "OOM"}}.isAllOf(t, run.spans)
}

func TestStoppingAnAgentIsNoFinding(t *testing.T) {
	t.Parallel()
	const script = "sleep 1000 & sh -c 'echo started; exec sleep 1000' | cat; true"
	t.Run("Ctrl-C", func(t *testing.T) {
		user, program := openTerminal(t)
		run := newSandbox(t).startTracer("run", append([]string{"--"}, shell("sleep 1000 | sh -c 'echo started; exec cat'; true")...),
			func(cmd *exec.Cmd) { cmd.Stdin, cmd.SysProcAttr.Setctty = program, true })
		run.awaitOutput("started")
		must(user.WriteString("\x03"))
		all := run.finish().spans
		contains(t, strings.Join(all.processes().values("error.type"), " "), "SIGINT")
		noFindings(t, "an interrupted run", all)
	})
	t.Run("service manager", func(t *testing.T) {
		box := newSandbox(t)
		agent := box.start(shell("trap '' TERM; " + script)...)
		agent.awaitOutput("started")
		w := box.watch("--pid", fmt.Sprint(agent.pid))
		noError(t, unix.Kill(-agent.pid, unix.SIGTERM))
		noError(t, unix.Kill(-agent.pid, unix.SIGKILL))
		w.awaitSpans("the agent's end", func(all spans) spans { return all.processes().ofPID(agent.pid) })
		noFindings(t, "a stopped service", w.stop().spans)
	})
}
