//go:build real

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kinspan/kinspan/collector/span"
)

// straced is a second opinion on a run. Put it between kinspan and the agent, and both see the very same processes.
type straced struct{ prefix string }

func (box *sandbox) newStrace() straced { return straced{box.path(uniqueName("strace-"))} }

// wrapper goes before the agent's command. -D makes the agent kinspan's child, and a file for each thread keeps lines whole.
func (s straced) wrapper(t *testing.T) []string {
	return []string{needTool(t, "strace"), "-D", "-ff", "--seccomp-bpf", "-yy", "-s", "0", "-e", "trace=execve,listen", "-o", s.prefix}
}

var (
	stracedExec   = regexp.MustCompile(`(?m)^execve\("([^"]+)".* = 0$`)
	stracedListen = regexp.MustCompile(`(?m)^listen\(\d+<(?:UNIX[^"]*"([^"]+)"|[^>]*:(\d+)\]>).* = 0$`)
)

// verify compares the successful execs and listens, and returns how many there were.
func (s straced) verify(t *testing.T, all spans) (execs, listens int) {
	t.Helper()
	var wantExecs, wantListens, gotExecs, gotListens []string
	for _, file := range must(filepath.Glob(s.prefix + ".*")) {
		calls := readFile(t, file)
		for _, m := range stracedExec.FindAllStringSubmatch(calls, -1) {
			wantExecs = append(wantExecs, strings.TrimPrefix(filepath.Ext(file), ".")+" "+filepath.Base(m[1]))
		}
		for _, m := range stracedListen.FindAllStringSubmatch(calls, -1) {
			wantListens = append(wantListens, m[1]+m[2])
		}
	}
	for _, p := range all.processes() {
		for _, path := range execPaths(p) {
			if name := filepath.Base(path); name != "strace" {
				gotExecs = append(gotExecs, fmt.Sprint(pidOf(p), " ", name))
			}
		}
	}
	for _, l := range all.kind(span.KindListen).with("error.type", "") {
		if port := attr(l.Attributes, "network.local.port"); port != "" {
			gotListens = append(gotListens, port)
		} else {
			gotListens = append(gotListens, l.Attributes.Text("network.local.address"))
		}
	}
	for _, list := range [][]string{wantExecs, wantListens, gotExecs, gotListens} {
		slices.Sort(list)
	}
	equal(t, "execs by pid, against strace", gotExecs, wantExecs)
	equal(t, "listens, against strace", gotListens, wantListens)
	return len(wantExecs), len(wantListens)
}
