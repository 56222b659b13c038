//go:build real

package e2e

import (
	"maps"
	"slices"
	"testing"
)

const healthyPlaybook = `
- hosts: localhost
  connection: local
  tasks:
    - command: sleep 2
    - copy: {dest: copied, content: text, mode: "0600"}
    - {shell: "yes | head -1; exit 3", ignore_errors: true}
    - {command: sleep 2, async: 60, poll: 1}
`

const healthyMakefile = `
.PHONY: all below
all: a.o b.o c.o d.o e.o f.o below
below:
	+$(MAKE) g.o h.o
%.o:
	sleep 1.5; echo 'int $*;' | gcc -pipe -xc -c -o $@ - 2>&1
`

// healthyRepository has a pack that is larger than a pipe.
const healthyRepository = `git init -q origin && cd origin && head -c 8000000 /dev/urandom | split -b 40000 &&
git add . && git -c user.name=name -c user.email=address commit -qm files`

// Pipelines and the client that tries ::1 first need no real program: see TestHealthyWorkGivesNoFinding.
func TestHealthyToolsGiveNoFinding(t *testing.T) {
	t.Parallel()
	workloads := map[string]func(box *sandbox) []string{
		"ansible-playbook": func(box *sandbox) []string {
			box.env = []string{"HOME=" + box.dir, "LC_ALL=C.UTF-8", "ANSIBLE_REMOTE_TMP=" + box.path("remote"), "ANSIBLE_ASYNC_DIR=" + box.path("async")}
			// Gathering facts would look up the host's name.
			box.env = append(box.env, "ANSIBLE_GATHERING=explicit")
			return []string{"-i", "localhost,", "-e", "ansible_python_interpreter=" + needPython(box.t), box.write("play.yml", healthyPlaybook)}
		},
		"make": func(box *sandbox) []string {
			needTool(box.t, "gcc")
			box.env = []string{"MAKEFLAGS="}
			return []string{"-j4", "-f", box.write("Makefile", healthyMakefile)}
		},
		"go": func(box *sandbox) []string {
			box.env = []string{"GOPROXY=off"}
			// The comment keeps it out of the cache.
			return []string{"build", "-o", "program", box.write("main.go", "package main\n\nfunc main() {} // "+uniqueName("")+"\n")}
		},
		"git": func(box *sandbox) []string {
			box.env = []string{"GIT_CONFIG_GLOBAL=/dev/null"}
			box.start(shell(healthyRepository)...).succeed()
			return []string{"clone", "file://" + box.path("origin"), "clone"}
		},
	}
	together(t, slices.Sorted(maps.Keys(workloads)), func(t *testing.T, tool string) {
		box := newSandbox(t)
		run := box.startRun(append([]string{"--hang-after", "1s", "--", needTool(t, tool)}, workloads[tool](box)...)...)
		run.succeed()
		all := run.finish().spans
		if len(all.processes()) < 3 {
			t.Errorf("%s started next to nothing", tool)
		}
		noFindings(t, tool, all)
	})
}

func TestHealthyTofuApplyGivesNoFinding(t *testing.T) {
	t.Parallel()
	tf := newTofu(t, providerHealthy)
	tf.execExtra = "sleep 3"
	apply := tf.startApply("--hang-after", "1s")
	apply.succeed()
	noFindings(t, "tofu apply", withoutSlowStarts(t, apply.finish().spans))
}

func TestHealthyNomadJobGivesNoFinding(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	n := box.startNomad("--hang-after", "1s")
	n.runJob("echo begun; sleep 3; echo done >&2", "complete")
	purge := box.command(rig(t, "nomad"), "job", "stop", "-purge", "-detach", "batch")
	purge.Env = []string{"CHECKPOINT_DISABLE=1"}
	box.startCommand(purge).succeed()
	n.awaitSpans("the end of the job's last helper", func(all spans) spans { return all.processes().named("nomad logmon") })
	noFindings(t, "nomad", withoutSlowStarts(t, n.shutDown().spans))
}
