//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"golang.org/x/sys/unix"
)

func TestJaegerGetsEveryJobAfterAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	const jobs = 300
	box := newSandbox(t)
	j := box.startJaeger()
	agent := box.startAgent(box.agentCommand(box.agentProgram("minion")))
	flags := []string{"--pid", fmt.Sprint(agent.pid), "--endpoint", "http://127.0.0.1:4317", "--spool", box.path("spool")}
	killed := box.watch(flags...)
	j.signal(unix.SIGTERM)
	j.wait()

	for range jobs {
		agent.submit("exit 42")
	}
	beforeKill := agent.awaitJob()
	killed.awaitSpans("the last job before the kill", func(all spans) spans { return all.processes().ofPID(beforeKill) })
	killed.killAfterASecond()
	restarted := box.watch(flags...)
	restarted.awaitOutput("cannot send spans")
	j = box.startJaeger()

	query := url.Values{"service": {"minion"}, "tags": {`{"process.exit.code":"42"}`}, "limit": {"1000"}}
	var answer struct{ Data []jaegerTrace }
	// Jaeger has the spans in order, so a last job shows that no more will come.
	last := agent.do("exit 0")
	j.await("the job after the outage", func() bool { return len(j.search("minion", "process.pid", last)) > 0 })
	noError(t, json.Unmarshal([]byte(must(box.get("http://127.0.0.1:16686/api/traces?"+query.Encode()))), &answer))
	equal(t, "jobs", len(answer.Data), jobs)
	for _, trace := range answer.Data {
		equal(t, "spans of a job: its process and its pipe", len(trace.Spans), 2)
	}
	lacks(t, restarted.stop().stderr, "did not reach", "damaged")
}
