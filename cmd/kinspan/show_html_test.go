package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestShowHTML(t *testing.T) {
	process := func(name string, pid int) string {
		return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x","name":%q,"attributes":[`+
			`{"key":"kinspan.kind","value":{"stringValue":"process"}},{"key":"process.pid","value":{"intValue":"%[1]d"}}]}]}]}]}`+"\n", pid, name)
	}
	dir, content := t.TempDir(), process("nomad", 7)+process("tofu", 8)
	input, alias, output := filepath.Join(dir, "trace.jsonl"), filepath.Join(dir, "alias"), filepath.Join(dir, "page.html")
	if err := os.WriteFile(input, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Link(input, alias); err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) error {
		root := newRootCommand()
		root.SetArgs(append([]string{"show", input}, args...))
		return root.Execute()
	}

	for out, want := range map[string]string{
		input:                            "would overwrite the trace file",
		alias:                            "would overwrite the trace file",
		filepath.Join(dir, "no", "page"): "cannot write the timeline: open " + filepath.Join(dir, "no", "page"),
		"":                               "needs a file name",
	} {
		if err := run("--html", out); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--html %q: got %v, want %q", out, err, want)
		}
	}
	if after, _ := os.ReadFile(input); string(after) != content {
		t.Error("the trace file changed")
	}

	if err := run("--html", output, "--pid", "7"); err != nil {
		t.Fatal(err)
	}
	page, _ := os.ReadFile(output)
	if !strings.Contains(string(page), `"nomad"`) || strings.Contains(string(page), `"tofu"`) {
		t.Error("the page should show pid 7 and no other")
	}
}
