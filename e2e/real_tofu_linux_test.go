//go:build real

package e2e

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kinspan/kinspan/collector/span"
)

//go:embed testdata/tofu/main.tf
var tofuConfig string

// A providerMode is the script that stands in the provider's place, with the real one as $real.
// A provider that hangs does so until the test ends.
type providerMode string

const (
	// providerHealthy is the real provider, with no script.
	providerHealthy providerMode = ""
	// providerSilent never listens, and never prints its handshake.
	providerSilent providerMode = `exec sleep 1000`
	// providerListens listens, but its handshake is lost.
	providerListens providerMode = `"$real" >/dev/null & wait`
	// providerFrozen listens and is stopped. Once no thread can accept, its handshake is passed on.
	providerFrozen providerMode = `mkfifo "handshake.$$"; "$real" >"handshake.$$" &
exec 3<"handshake.$$"; read -r line <&3; kill -STOP $!
while grep -qs '^State:.[RSD]' /proc/$!/task/*/status; do :; done; echo "$line"; wait`
)

// tofu is an initialised configuration with one resource and one local-exec. Every secret in it starts with CANARY.
type tofu struct {
	*sandbox
	// execExtra is shell text for the end of the local-exec command.
	execExtra string
}

func newTofu(t *testing.T, mode providerMode) *tofu {
	t.Helper()
	tf := &tofu{sandbox: newSandbox(t)}
	provider := rig(t, "terraform-provider-null")
	// The version is only a label.
	mirrored := "mirror/registry.terraform.io/hashicorp/null/3.3.0/linux_" + runtime.GOARCH + "/terraform-provider-null_v3.3.0"
	if mode == providerHealthy {
		copyFile(t, provider, tf.path(mirrored))
	} else {
		tf.write(mirrored, fmt.Sprintf("#!/bin/sh\nreal='%s'\n: >provider-started\n%s\n", provider, mode))
	}
	tf.write("main.tf", tofuConfig)
	tf.write("rc", fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}\n", tf.path("mirror")))

	cmd := tf.command(rig(t, "tofu"), "init", "-no-color", "-input=false")
	tf.setEnvironment(cmd)
	tf.startCommand(cmd).succeed()
	return tf
}

func (tf *tofu) setEnvironment(cmd *exec.Cmd) {
	cmd.Env = append([]string{
		"PATH=/usr/bin:/bin", "HOME=" + tf.dir, "TMPDIR=" + tf.dir, "CHECKPOINT_DISABLE=1",
		"TF_CLI_CONFIG_FILE=" + tf.path("rc"), "TF_VAR_extra=" + tf.execExtra, "CLOUD_SECRET=CANARY_PARENT_ENV",
	}, tf.env...)
}

func (tf *tofu) applyArgv() []string {
	return []string{rig(tf.t, "tofu"), "apply", "-var", "token=CANARY_TF_VAR", "-auto-approve", "-no-color", "-input=false"}
}

// startApply runs `kinspan run BEFORE... tofu apply`, so before may hold flags and a wrapper.
func (tf *tofu) startApply(before ...string) *tracer {
	tf.t.Helper()
	return tf.startTracer("run", slices.Concat(before, tf.applyArgv()), tf.setEnvironment)
}

func TestTofuApply(t *testing.T) {
	t.Parallel()
	tf := newTofu(t, providerHealthy)
	tf.execExtra = "chmod 600 done.txt"
	strace := tf.newStrace()
	apply := tf.startApply(strace.wrapper(t)...)
	apply.succeed()
	run := apply.finish()

	if execs, listens := strace.verify(t, run.spans); execs < 5 || listens < 1 {
		t.Errorf("strace saw only %d execs and %d listens", execs, listens)
	}
	for _, listener := range run.spans.kind(span.KindListen) {
		hasAttrs(t, listener, attrs{"network.transport": "unix", span.ListenAccepted: "1"})
	}
	hasAttrs(t, run.spans.kind(span.KindACL).with("file.path", tf.path("done.txt")).one(t), attrs{"file.mode": "0600"})
	equal(t, "bytes of the secret that the shell was given", readFile(t, tf.path("done.txt")), fmt.Sprintln(len("CANARY_TF_VAR\n")))
	lacks(t, readFile(t, run.output)+run.stderr+kinspan(t, "show", run.output).stdout, "CANARY")
}

func TestTofuHungProviderLeavesItsStageInTheTrace(t *testing.T) {
	t.Parallel()
	for mode, want := range map[providerMode]struct{ listens, connects int }{providerSilent: {0, 0}, providerListens: {1, 0}, providerFrozen: {1, 1}} {
		tf := newTofu(t, mode)
		w := tf.watch("--exe", copyFile(t, rig(t, "tofu"), tf.path("tofu")))
		cmd := tf.command(append([]string{tf.path("tofu")}, tf.applyArgv()[1:]...)...)
		tf.setEnvironment(cmd)
		agent := tf.startCommand(cmd)
		agent.await("the provider to hang", func() bool {
			// A connection that nobody has accepted is listed under its listener's name. The flag marks a listener.
			sockets := readFile(t, fmt.Sprintf("/proc/%d/net/unix", agent.pid))
			_, err := os.Stat(tf.path("provider-started"))
			return err == nil && strings.Count(sockets, tf.dir) == want.listens+want.connects && strings.Count(sockets, " 00010000 ") == want.listens
		})
		all := w.stop().spans

		hasAttrs(t, all.processes().with("process.parent_pid", fmt.Sprint(agent.pid)).with(span.Unfinished, "true").one(t), attrs{span.AgentName: "tofu"})
		equal(t, string(mode)+": accepted", all.kind(span.KindListen).values(span.ListenAccepted), slices.Repeat([]string{"0"}, want.listens))
		equal(t, string(mode)+": connects", len(all.kind(span.KindConnect).with("error.type", "")), want.connects)
	}
}
