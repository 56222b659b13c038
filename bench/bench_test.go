//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestVerifyKinspan(t *testing.T) {
	line := func(attributes string) string {
		return `{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[` + attributes + "]}]}]}]}\n"
	}
	const process = `{"key":"kinspan.kind","value":{"stringValue":"process"}},`
	var (
		job        = line(process + `{"key":"process.executable.name","value":{"stringValue":"true"}}`)
		storm      = line(process + `{"key":"process.executable.name","value":{"stringValue":"storm"}}`)
		incomplete = line(process + `{"key":"kinspan.incomplete","value":{"boolValue":true}}`)
		pipe       = line(`{"key":"kinspan.kind","value":{"stringValue":"pipe"}}`)
	)
	if err := verifyKinspan(strings.NewReader(job+pipe+storm), 1); err != nil {
		t.Errorf("a whole trace: %v", err)
	}
	for fault, trace := range map[string]string{
		"nothing":     "",
		"no process":  pipe + storm,
		"no pipe":     job + storm,
		"a double":    job + job + pipe,
		"lost events": job + pipe + incomplete,
		"a cut line":  job + pipe + storm[:20],
	} {
		if verifyKinspan(strings.NewReader(trace), 1) == nil {
			t.Errorf("a trace with %s passed", fault)
		}
	}
}

func TestVerifyBpftrace(t *testing.T) {
	if err := verifyBpftrace(strings.NewReader("1 exec 2 /bin/true\n"), 1); err != nil {
		t.Error(err)
	}
	if verifyBpftrace(strings.NewReader("Attaching 10 probes...\n"), 1) == nil {
		t.Error("a trace with no events passed")
	}
}

func TestReport(t *testing.T) {
	var out strings.Builder
	err := report(&out, []result{
		{"untraced", []sample{{loop: 9}, {loop: 1}, {loop: 2}}},
		{"kinspan", []sample{{loop: 4, startStop: 1, peakMB: 50}, {loop: 2, startStop: 2, peakMB: 40}}},
	})
	const want = "untraced 2.000 s 1.000 to 9.000 1.00 - - kinspan 3.000 s 2.000 to 4.000 1.50 1.50 s 50 MB"
	if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("got %q, %v; want it to end in %q", got, err, want)
	}
}
