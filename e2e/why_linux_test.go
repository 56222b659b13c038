package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

type whyFinding struct {
	Kind    string `json:"kinspan.finding.kind"`
	ID      string `json:"kinspan.finding.id"`
	Message string `json:"kinspan.finding.message"`
	Advice  string `json:"kinspan.finding.advice"`
	Stage   string `json:"kinspan.finding.stage"`
	Pipe    string `json:"kinspan.pipe.id"`
	File    string `json:"file.path"`
	Victim  int    `json:"kinspan.finding.victim.pid"`
	Culprit int    `json:"kinspan.finding.culprit.pid"`
}

func (box *sandbox) why(args ...string) result {
	box.t.Helper()
	return box.start(append([]string{kinspanBin(box.t), "why"}, args...)...).wait()
}

// whyJSON also checks that the exit code agrees with the findings.
func (box *sandbox) whyJSON(pid int) (findings []whyFinding) {
	box.t.Helper()
	r := box.why("--json", fmt.Sprint(pid))
	decoder := json.NewDecoder(strings.NewReader(r.stdout))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&findings); err != nil || findings == nil {
		box.t.Fatalf("want an array from why: %v\n%s%s", err, r.stdout, r.stderr)
	}
	equal(box.t, "exit code of why", r.code, min(len(findings), 1))
	return findings
}

// awaitWhy asks until there is a finding, since a reader that polls is not always asleep.
func (box *sandbox) awaitWhy(pid int, want verdict) whyFinding {
	box.t.Helper()
	var found []whyFinding
	await(box.t, "a finding from why", func() bool {
		found = box.whyJSON(pid)
		return len(found) > 0
	})
	if f := found[0]; len(found) > 1 || f.Kind != want.kind || f.Victim != want.victim || f.Culprit != want.culprit {
		box.t.Errorf("why found %+v, want %v", found, want)
	}
	return found[0]
}

func TestWhyTellsTheEndOfTheChain(t *testing.T) {
	t.Parallel()
	together(t, scenesOf("chains"), func(t *testing.T, name string) {
		box := newSandbox(t)
		want := box.awaitVerdict(box.start(box.scene("chains", name)...))
		var told result
		eventually(func() bool {
			told = box.why(fmt.Sprint(want.victim))
			return !slices.ContainsFunc(want.says, func(part string) bool { return !strings.Contains(told.stdout, part) })
		})
		contains(t, told.stdout, want.says...)
		equal(t, "exit code", told.code, 0)
	})
}

func TestWhyPrintsTheChainAndThenTheFinding(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startAgent(box.agentCommand(box.agentProgram("minion")))
	agent.submit("sleep 1000 & echo daemon $! CANARY")
	agent.awaitOutput("CANARY")
	var daemon int
	_, told, _ := strings.Cut(agent.stdout(), "daemon ")
	must(fmt.Sscan(told, &daemon))
	found := box.awaitWhy(agent.pid, verdict{"pipe_held", agent.pid, daemon, nil})

	equal(t, "the daemon's output", must(os.Readlink(fmt.Sprintf("/proc/%d/fd/1", daemon))), "pipe:["+found.Pipe+"]")

	r := box.why(fmt.Sprint(agent.pid))
	equal(t, "exit code", r.code, 1)
	chain, finding, _ := strings.Cut(r.stdout, "\n\n")
	contains(t, chain, fmt.Sprintf("minion (%d) is waiting for data from pipe", agent.pid), fmt.Sprintf("─ sleep (%d) is waiting for a sleep", daemon))
	contains(t, strings.Join(strings.Fields(finding), " "), "pipe_held", "as fd 1", found.Advice)
	lacks(t, r.stdout, "CANARY")
}

func TestWhyFindsAnOvergrownACLOnTheProgram(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := overgrownProgram.awaitTruth(box.start(overgrownProgram.argv()...))
	found := box.awaitWhy(agent, verdict{kind: "acl_growth", victim: agent})
	contains(t, found.Message, "past half", "5004 entries")
	contains(t, found.File, "/mnt/sleep")
}

// overgrownProgram uses tmpfs, since ext4 has room for only a short list.
var overgrownProgram = newActor("overgrown-program", func([]string) int {
	program := enterTmpfs() + "/sleep"
	check(exec.Command("cp", must(exec.LookPath("sleep")), program).Run())
	users := make([]uint32, 5000)
	for i := range users {
		users[i] = uint32(10_000 + i)
	}
	check(unix.Setxattr(program, accessACL, encodeACL(users...), 0))
	check(unix.Chmod(program, 0o755))
	return spawn([]string{program, "1000"})
})

func TestWhyRefusesWhatIsNoProcess(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	ended := box.start("true")
	ended.succeed()
	// why searches the whole host and its history, so a common name could match another test's agent.
	absent, noHistory := uniqueName("absent-"), "--history="+box.path("none")
	for _, format := range []string{"--format=text", "--format=json", "--json"} {
		refused(t, box.why(format, noHistory, fmt.Sprint(ended.pid)), 2, "no such process", "there is no history")
		refused(t, box.why(format, noHistory, absent), 2, absent, "no program of that name", "there is no history")
	}
	refused(t, box.why("0"), 2)
	refused(t, box.why(), 2, "pid")
}

// BenchmarkWhyAmong2000Processes asks about the root of them all, which has a finding to confirm: the most work.
func BenchmarkWhyAmong2000Processes(b *testing.B) {
	binary := must(buildKinspan())
	crowd := exec.Command("sh", "-c", "for i in $(seq 1000); do sleep 1000 | cat >/dev/null & done; out=$(sleep 1000 &)")
	crowd.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	check(crowd.Start())
	b.Cleanup(func() {
		check(unix.Kill(-crowd.Process.Pid, unix.SIGKILL))
		_ = crowd.Wait() // it was killed
	})
	var cpu time.Duration
	finds := func() bool {
		why := exec.Command(binary, "why", fmt.Sprint(crowd.Process.Pid))
		out, _ := why.Output()
		cpu += why.ProcessState.UserTime() + why.ProcessState.SystemTime()
		return strings.Contains(string(out), "pipe_held")
	}
	if !eventually(finds) {
		b.Fatal("why never found the hang")
	}
	cpu = 0
	for b.Loop() {
		if !finds() {
			b.Fatal("why lost the hang")
		}
	}
	b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
}
