package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

func (w *tracer) reload(config, text, logged string) {
	w.t.Helper()
	before := strings.Count(w.stderr(), logged)
	writeFile(w.t, config, text)
	w.signal(unix.SIGHUP)
	w.await(logged, func() bool { return strings.Count(w.stderr(), logged) > before })
}

func TestSIGHUPReloadsAgentsAndABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	stays, goes, comes := uniqueName("stays-"), uniqueName("goes-"), uniqueName("comes-")
	start := func(name string) *runningAgent { return box.startAgent(box.agentCommand(box.agentProgram(name))) }
	staying, going, coming := start(stays), start(goes), start(comes)
	naming := func(a, b string) string { return fmt.Sprintf("agents:\r\n  - name: %s\r\n  - name: %s\r\n", a, b) }
	config := writeFile(t, box.path("kinspan.yaml"), naming(stays, goes))
	w := box.watch("--config", config)

	unseen := []int{coming.do("true")}
	w.reload(config, naming(stays, comes)+"args: ful\n", `line 4: args: \"ful\" is not a choice: did you mean \"full\"?`)
	w.reload(config, "", "names no agents")
	w.reload(config, "agents:\n  - pid: 2147483647\n", "no such process")
	seen := []int{going.do("true")}

	w.reload(config, naming(comes, stays), "reloaded the agents")
	restarted := box.startAgent(box.agentCommand(box.path(goes)))
	unseen = append(unseen, going.do("true"), restarted.do("true"))
	seen = append(seen, staying.do("true"), coming.do("true"), box.startAgent(box.agentCommand(box.path(comes))).do("true"))
	w.awaitSpans("the removed agent", func(all spans) spans { return all.processes().ofPID(going.pid) })
	all := w.stop().spans

	for _, pid := range append(seen, staying.pid, coming.Helper, going.Helper) {
		all.process(t, pid)
	}
	for _, pid := range unseen {
		equal(t, "spans of an untraced job", all.ofPID(pid).names(), nil)
	}
	hasAttrs(t, all.process(t, going.pid), attrs{span.Unfinished: "true", span.AgentName: goes})
}

func TestAReloadThatFailsHalfwayIsTriedAgain(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	name := uniqueName("comes-")
	agent := box.startAgent(box.agentCommand(box.agentProgram(name)))
	config := writeFile(t, box.path("kinspan.yaml"), "agents: [{name: "+uniqueName("none-")+"}]")
	w := box.watch("--config", config)

	// A FIFO holds the reload up once the file is open, so that all it opens later can be made to fail.
	noError(t, os.Remove(config))
	noError(t, unix.Mkfifo(config, 0o600))
	w.signal(unix.SIGHUP)
	var fifo *os.File
	w.await("the reload", func() bool {
		if fifo == nil {
			fifo, _ = os.OpenFile(config, os.O_WRONLY|unix.O_NONBLOCK, 0)
		}
		return fifo != nil
	})
	var limit unix.Rlimit
	noError(t, unix.Prlimit(w.pid, unix.RLIMIT_NOFILE, nil, &limit))
	noError(t, unix.Prlimit(w.pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: limit.Max}, nil))
	must(fifo.WriteString("agents: [{name: " + name + "}]"))
	noError(t, fifo.Close())
	w.awaitOutput("only in part")
	noError(t, unix.Prlimit(w.pid, unix.RLIMIT_NOFILE, &limit, nil))

	w.awaitSpans("a job of the new agent", func(all spans) spans {
		agent.do("true")
		return all.processes().with(span.AgentName, name)
	})
	w.stop()
}

func TestFlagsAndVariablesWinOverTheFile(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startPlainAgent()
	config := writeFile(t, box.path("kinspan.yaml"), fmt.Sprintf(
		"agents: [{pid: %d}]\noutput: /no/such/folder/file\nargs: full\nprobes: [process]\nendpoint: http://127.0.0.1:1\n", agent.pid))
	box.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:2"}
	w := box.watch("--config", config)
	job := agent.do("echo VALUE")
	run := w.stop()

	equal(t, "arguments", listAttr(run.spans.process(t, job), "process.command_args")[2], "echo VALUE")
	equal(t, "pipes", run.spans.kind(span.KindPipe).names(), nil)
	contains(t, run.stderr, "127.0.0.1:2")
	lacks(t, run.stderr, "127.0.0.1:1")
}

func TestABadValueIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	for setting, want := range map[string]string{
		"hang_after: 5":          "with its unit",
		"spool_size: lots":       "such as 500MB",
		"keep: troubel":          `did you mean "trouble"?`,
		"probes: [pipes]":        `did you mean "pipe"?`,
		"protocol: http":         `did you mean "http/protobuf"?`,
		"metrics: 9464":          "HOST:PORT",
		"output_files: -1":       "whole number",
		"endpoint: ftp://[::1]/": "endpoint",
	} {
		config := writeFile(t, box.path("kinspan.yaml"), "agents:\n  - name: "+uniqueName("none-")+"\n"+setting)
		refused(t, box.start(kinspanBin(t), "watch", "--config", config).wait(), 2, "kinspan.yaml, line 3: ", want)
	}
}

// metricsURL is where a watch with --metrics serves.
func (w *tracer) metricsURL() string {
	return "http://" + regexp.MustCompile(`"metrics":"([^"]+)"`).FindStringSubmatch(w.stderr())[1]
}

func TestMetricsCountWhatKeepTroubleLeavesOut(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startPlainAgent()
	w := box.watch("--pid", fmt.Sprint(agent.pid), "--metrics", "127.0.0.1:0", "--keep", "trouble", "--hang-after", "1s")
	healthy, failed := agent.do("true"), agent.do("(exit 0); exit 3")
	agent.do("(exec sh -c 'kill -SEGV $$'); true")

	for _, series := range []string{
		"kinspan_jobs_left_out_total 1", `kinspan_findings_total{kind="killed"} 1`, `kinspan_findings_total{kind="zombies"} 0`,
		`kinspan_events_lost_total{place="ring"} 0`, `kinspan_table_entries{table="processes"} 2`, `kinspan_export_sent_spans_total{destination="file"} 7`,
	} {
		w.await(series, func() bool {
			page, _ := box.get(w.metricsURL() + "/metrics")
			return strings.Contains(page, series+"\n")
		})
	}
	for _, check := range []string{"/healthz", "/readyz"} {
		answer, err := box.get(w.metricsURL() + check)
		noError(t, err)
		equal(t, check, answer, "ok\n")
	}
	all := w.stop().spans
	equal(t, "spans of the healthy job", all.ofPID(healthy).names(), nil)
	equal(t, "spans of the failed job", len(all.inTrace(all.process(t, failed).Trace)), 3)
}
