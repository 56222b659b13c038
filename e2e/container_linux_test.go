package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// podHost starts processes where a container runtime would.
type podHost struct {
	*sandbox
	cgroups, layout string
}

func newPodHost(t *testing.T, layout string) podHost {
	mount, top := newCgroup(t)
	box := newSandbox(t)
	box.env = append(box.env, "KINSPAN_KUBELET_LOGS="+box.path("node/var/log"))
	return podHost{box, mount + top, layout}
}

// inCgroupOf has cmd start in the container's cgroup, as a runtime's own helpers do.
func (h podHost) inCgroupOf(c podContainer, cmd *exec.Cmd) *exec.Cmd {
	cgroup := filepath.Join(h.cgroups, c.cgroup(h.layout))
	noError(h.t, os.MkdirAll(cgroup, 0o755))
	folder := must(os.Open(cgroup))
	h.t.Cleanup(func() { folder.Close() })
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(folder.Fd())
	return cmd
}

func (h podHost) inContainer(c podContainer, cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWNS
	return h.inCgroupOf(c, cmd)
}

func (h podHost) startAgentIn(c podContainer, program string) *runningAgent {
	c.linkLog()
	return h.startAgent(h.inContainer(c, h.agentCommand(program)))
}

func (all spans) ofAgent(pid int) spans { return all.with(span.AgentPID, fmt.Sprint(pid)) }

func (all spans) agentPIDs() []int {
	pids := map[int]bool{}
	for _, s := range all {
		pids[int(s.Attributes.Int(span.AgentPID))] = true
	}
	return slices.Sorted(maps.Keys(pids))
}

func TestSpansNameTheirContainerAndPod(t *testing.T) {
	t.Parallel()
	for layout := range cgroupLayouts {
		t.Run(layout, func(t *testing.T) {
			h, name := newPodHost(t, layout), uniqueName("agent-")
			program := h.agentProgram(name)
			early, late, brief := h.newPod("ci", "early"), h.newPod("ci", "late"), h.newPod("batch", "brief")
			running := h.startAgentIn(early, program)
			w := h.watch("--name", name)
			later, onHost := h.startAgentIn(late, program), h.startAgent(h.agentCommand(program))

			// This one has gone before the collector can look at /proc.
			brief.linkLog()
			w.signal(unix.SIGSTOP)
			gone := h.startCommand(h.inContainer(brief, h.command(copyFile(t, "/bin/sh", h.path("brief/"+name)), "-c", ":")))
			gone.succeed()
			w.signal(unix.SIGCONT)

			all := w.stop().spans
			early.isResourceOf(all.ofAgent(running.pid))
			late.isResourceOf(all.ofAgent(later.pid))
			brief.isResourceOf(all.ofAgent(gone.pid))
			equal(t, "the pod of an agent on the host", all.process(t, onHost.pid).Resource.Attributes.Text("k8s.pod.name"), "")
		})
	}
}

func TestPodSelectorTakesContainersAndNotTheirRuntime(t *testing.T) {
	t.Parallel()
	for layout := range cgroupLayouts {
		t.Run(layout, func(t *testing.T) {
			h, namespace := newPodHost(t, layout), uniqueName("ns-")
			program := h.agentProgram("runner")
			startBystanders := func(chosen podContainer) {
				h.startAgent(h.inCgroupOf(chosen, h.agentCommand(program)))
				h.startAgentIn(h.newPod(namespace, "web-0"), program)
				h.startAgentIn(h.newPod(namespace+"2", "runner-0"), program)
			}
			early := h.newPod(namespace, "runner-0")
			running := h.startAgentIn(early, program)
			startBystanders(early)
			w := h.watch("--pod", namespace+"/runner-*")

			late := h.newPod(namespace, "runner-1")
			later := h.startAgentIn(late, program)
			w.awaitSpans("a job in the new pod", func(all spans) spans {
				later.do("exit 3")
				return all.ofAgent(later.pid).with("process.exit.code", "3")
			})
			// The kernel knows the pod by now, and catches its next container at the exec.
			sidecar := late.sibling("sidecar")
			caught := h.startAgentIn(sidecar, program)
			startBystanders(late)

			all := w.stop().spans
			equal(t, "agents", all.agentPIDs(), slices.Sorted(slices.Values([]int{running.pid, later.pid, caught.pid})))
			early.isResourceOf(all.ofAgent(running.pid))
			late.isResourceOf(all.ofAgent(later.pid))
			sidecar.isResourceOf(all.ofAgent(caught.pid))
			hasAttrs(t, all.process(t, caught.pid), attrs{span.AgentName: "runner", span.Adopted: ""})
		})
	}
}

func TestPodSelectorNeedsAKubelet(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	box.env = append(box.env, "KINSPAN_KUBELET_LOGS="+box.dir)
	refused(t, box.startTracer("watch", []string{"--pod", uniqueName("ns-") + "/*"}, nil).wait(), 2, "--pod", "/var/log/pods")
}
