//go:build real

package e2e

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

var (
	//go:embed testdata/nomad/agent.hcl
	nomadAgentConfig string
	//go:embed testdata/nomad/job.hcl
	nomadJob string
)

// confined hides the host's sockets and cgroups, where Nomad would leave its own, and becomes the given command.
var confined = newActor("confined", func(argv []string) struct{} {
	makeMountsPrivate()
	check(unix.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	check(unix.Unmount("/sys/fs/cgroup", unix.MNT_DETACH))
	panic(unix.Exec(argv[0], argv, os.Environ()))
})

// nomad is a development agent under `kinspan run`. Every secret in it starts with CANARY.
type nomad struct {
	*sandbox
	*tracer
}

// startNomad runs `kinspan run BEFORE... nomad agent`, and returns when it takes jobs.
func (box *sandbox) startNomad(before ...string) nomad {
	box.t.Helper()
	awaitNomadsTurn(box.t)
	agent := []string{rig(box.t, "nomad"), "agent", "-dev", "-data-dir", box.path("data"), "-config", box.write("agent.hcl", nomadAgentConfig)}
	n := nomad{box, box.startTracer("run", slices.Concat(before, agent), func(cmd *exec.Cmd) {
		cmd.Args = confined.argv(cmd.Args...)
		cmd.Path = cmd.Args[0]
		cmd.Env = append([]string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + box.dir, "TMPDIR=" + box.dir, "AGENT_SECRET=CANARY_PARENT_ENV"}, box.env...)
	})}
	n.awaitAPI("nodes", `"Status":"ready"`)
	return n
}

// awaitNomadsTurn keeps to one Nomad on the host, since the names of its cgroups are fixed.
func awaitNomadsTurn(t *testing.T) {
	t.Helper()
	lock, err := os.OpenFile(filepath.Join(os.Getenv("KINSPAN_RIGS"), "nomad.running"), os.O_CREATE|os.O_RDONLY, 0o600)
	noError(t, err)
	t.Cleanup(func() { lock.Close() })
	noError(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
}

func (n nomad) awaitAPI(path, text string) {
	n.tracer.t.Helper()
	n.await(text+" in "+path, func() bool {
		body, _ := n.get("http://127.0.0.1:4646/v1/" + path)
		return strings.Contains(body, text)
	})
}

// runJob runs the batch job, whose one task has a template and runs script, until it is "complete" or "failed".
func (n nomad) runJob(script, status string) {
	n.tracer.t.Helper()
	submit := n.command(rig(n.tracer.t, "nomad"), "job", "run", "-detach", "-var", "script="+script, n.write("job.hcl", nomadJob))
	submit.Env = []string{"CHECKPOINT_DISABLE=1"}
	n.startCommand(submit).succeed()
	n.awaitAPI("job/batch/allocations", `"ClientStatus":"`+status+`"`)
}

// shutDown interrupts the agent, whose exit status then says only that.
func (n nomad) shutDown() traced {
	n.tracer.t.Helper()
	n.signal(unix.SIGINT)
	return n.finish()
}

func TestNomadJob(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	strace := box.newStrace()
	n := box.startNomad(strace.wrapper(t)...)
	n.runJob("grep -q CANARY_TEMPLATE secrets/app.env && exit 3", "failed")
	run := n.shutDown()

	all := run.spans
	if execs, listens := strace.verify(t, all); execs < 6 || listens < 4 {
		t.Errorf("strace saw only %d execs and %d listens", execs, listens)
	}
	contains(t, strings.Join(all.processes().names(), "\n"), "nomad logmon", "nomad template-render")
	task := all.childrenOf(all.processes().named("nomad executor").one(t)).with("process.executable.name", "sh").one(t)
	hasAttrs(t, task, attrs{"process.exit.code": "3"})
	equal(t, "FIFOs that the task holds", len(all.kind(span.KindPipe).with(span.PipeType, "fifo").where(func(s *span.Span) bool {
		return len(transfers(s, pidOf(task))) > 0
	})), 2)
	lacks(t, readFile(t, run.output)+run.stderr+kinspan(t, "show", run.output).stdout, "CANARY")
}
