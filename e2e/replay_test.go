package e2e

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/etw/etwtest"
)

func saveRecording(t *testing.T, content []byte) string {
	t.Helper()
	// Its name says nothing of its kind.
	return writeFile(t, filepath.Join(t.TempDir(), "recording"), string(content))
}

func zipOf(members map[string][]byte) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range members {
		must(must(archive.Create(name)).Write(content))
	}
	check(archive.Close())
	return file.Bytes()
}

func replayToSpans(t *testing.T, args ...string) (spans, string) {
	t.Helper()
	output := filepath.Join(t.TempDir(), "spans.jsonl")
	r := start(t, exec.Command(kinspanBin(t), append([]string{"replay", "--output", output}, args...)...)).succeed()
	equal(t, "stdout", r.stdout, "")
	return readSpans(t, output), output
}

func TestReplayRealWindowsRecording(t *testing.T) {
	all, output := replayToSpans(t, "--name", "CMD", etwtest.RealPath(t, etwtest.PerfView))
	test := all.process(t, 3644)
	hasAttrs(t, test, attrs{"process.executable.name": "Test.x86.exe", "process.exit.code": "0", span.AgentPID: "3508"})
	equal(t, "processes", len(all.processes()), 3)
	for key, want := range (attrs{"os.type": "windows", "os.build_id": "9200", "host.name": "BRIANROB-W8", "ip": "127.0.0.1", "host.arch": ""}) {
		equal(t, string(key), attr(test.Resource.Attributes, key), want)
	}
	contains(t, kinspan(t, "show", output).stdout, "Test.x86.exe", "exit 0")
}

func TestReplaySyntheticWindowsIncident(t *testing.T) {
	file := etwtest.StalledPlugin().File()
	for name, content := range map[string][]byte{"plain": file, "zipped": zipOf(map[string][]byte{"a/b.etl": file, "log.txt": []byte("text")})} {
		t.Run(name, func(t *testing.T) {
			r := kinspan(t, "replay", saveRecording(t, content))
			equal(t, "exit code", r.code, 0)
			contains(t, r.stdout, "plugin_stall", "hook64.dll", "terraform.exe plan")
			lacks(t, r.stdout+r.stderr, "hunter2")
		})
	}
	_, saved := replayToSpans(t, saveRecording(t, file))
	contains(t, kinspan(t, "show", saved).stdout, "plugin_stall", "hook64.dll")

	piped := exec.Command(kinspanBin(t), "replay", "--probes", "process", "-")
	piped.Stdin = bytes.NewReader(file)
	stdout := start(t, piped).succeed().stdout
	contains(t, stdout, "terraform-provider-aws")
	lacks(t, stdout, "plugin_stall")
}

func TestReplayDropsNothingOfALongWindowsRecording(t *testing.T) {
	if testing.Short() {
		t.Skip("its input is large")
	}
	const jobs = 20_000
	all, _ := replayToSpans(t, saveRecording(t, etwtest.LeakingJobs(jobs).File()))
	equal(t, "jobs", len(all.processes().with("process.exit.code", "0")), jobs)
	equal(t, "writes", len(all.kind(span.KindACL)), jobs)
}

func TestReplayBadWindowsRecordings(t *testing.T) {
	file := etwtest.LeakingJobs(100).File()
	zipped := zipOf(map[string][]byte{"a.etl": file})
	for name, c := range map[string]struct {
		content        []byte
		code           int
		stdout, stderr string
	}{
		"cut":        {file[:len(file)-etwtest.BufferSize-5000], 0, "nomad.exe", "inside a buffer: it was cut short"},
		"empty":      {nil, 2, "", "is empty"},
		"foreign":    {[]byte("hello"), 2, "", "is not a recording: what is at offset 0"},
		"spans":      {[]byte(`{"resourceSpans":[]}`), 2, "", "use 'kinspan show'"},
		"cut zip":    {zipped[:len(zipped)*3/4], 0, "nomad.exe", "was it cut short?"},
		"zip's stub": {zipped[:40], 2, "", "holds no .etl file"},
		"other zip":  {zipOf(map[string][]byte{"a.etl": []byte("text")}), 2, "", "holds no .etl file"},
	} {
		t.Run(name, func(t *testing.T) {
			r := kinspan(t, "replay", saveRecording(t, c.content))
			equal(t, "exit code", r.code, c.code)
			contains(t, r.stdout, c.stdout)
			contains(t, r.stderr, c.stderr)
		})
	}

	path := saveRecording(t, file)
	contains(t, kinspan(t, "replay", "--output", path, path).stderr, "would overwrite the recording")
	equal(t, "the recording", must(os.ReadFile(path)), file)
	contains(t, kinspan(t, "replay", "--unit", "nomad", path).stderr, "Windows has no units")
}
