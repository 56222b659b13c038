package e2e

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Each incident acts out a fault that operators have reported, or a look-alike, and prints its truth.
// A hang lasts until the file "found" appears.
//
//go:embed testdata/incidents
var incidentFiles embed.FS

type incidentTruth struct {
	Fault                  bool
	Skipped                string
	Victim                 int `json:"victim_pid"`
	Culprit                int `json:"culprit_pid"`
	Path, Listens, Dialled string
}

func (truth incidentTruth) verdict(script string) verdict {
	due := func(kind string, says ...string) verdict { return verdict{kind, truth.Victim, truth.Culprit, says} }
	return map[string]verdict{
		"stderr_held_by_daemon.py":    due("pipe_held", "as fd 2"),
		"pipe_full_parent_waits.py":   due("pipe_full"),
		"sigpipe_log_reader_gone.py":  due("pipe_broken", "code 1"),
		"pipe_leak_emfile.py":         due("fd_exhausted", "read ends of pipes"),
		"reaper_steals_status.py":     due("status_lost", "code 3"),
		"exec_missing_loader.py":      due("exec_failed", "the file exists", "/lib/ld-absent.so.1"),
		"exec_text_busy.py":           due("exec_failed", "ETXTBSY", fmt.Sprintf("(%d)", truth.Culprit)),
		"missing_shared_library.py":   due("startup_failed", "libQ.so.9"),
		"loopback_family_mismatch.py": due("connect_mismatch", truth.Listens, truth.Dialled),
		// Nothing shows who suffers from these, so the culprit stands in.
		"zombie_pileup.py":    {"zombies", truth.Culprit, truth.Culprit, nil},
		"acl_mask_cleared.py": {"acl_masked", truth.Culprit, truth.Culprit, []string{truth.Path}},
	}[script]
}

func TestIncidentScripts(t *testing.T) {
	t.Parallel()
	var scripts []string
	for _, entry := range must(incidentFiles.ReadDir("testdata/incidents")) {
		scripts = append(scripts, entry.Name())
	}
	together(t, scripts, func(t *testing.T, script string) {
		box, interpreter := newSandbox(t), needTool(t, "bash")
		if strings.HasSuffix(script, ".py") {
			interpreter = needPython(t)
		}
		tracer := box.startRun("--hang-after", "1s", "--", interpreter, box.write(script, string(must(incidentFiles.ReadFile("testdata/incidents/"+script)))))
		tracer.await("a finding or the end", func() bool { return tracer.hasEnded() || len(spansSoFar(t, tracer.output).findings()) > 0 })
		box.write("found", "")
		run := tracer.finish()
		var truth incidentTruth
		noError(t, json.Unmarshal([]byte(run.stdout), &truth))
		switch {
		case truth.Skipped != "":
			unavailable(t, errors.New(truth.Skipped))
		case truth.Fault:
			truth.verdict(script).isAllOf(t, run.spans)
			equal(t, "findings", len(run.spans.findings()), 1)
		default:
			noFindings(t, script, run.spans)
		}
	})
}
