//go:build real

package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// runcNode runs containers, all in its sandbox's network.
type runcNode struct {
	*sandbox
	// cgroups is the folder that holds theirs, in each hierarchy.
	cgroups string
}

func newRuncNode(t *testing.T) runcNode {
	needTool(t, "runc")
	cgroups := uniqueName("kinspan-test-")
	t.Cleanup(func() { await(t, "the cgroups to empty", func() bool { return removeCgroupsNamed(cgroups) == nil }) })
	return runcNode{newSandbox(t), cgroups}
}

func removeCgroupsNamed(name string) (failed error) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Name() != name {
			return nil
		}
		failed = errors.Join(failed, removeCgroup(path))
		return fs.SkipDir
	})
	return failed
}

// newSpec is what containerd gives every container on a cgroup version 2 node, with no capabilities.
func (n runcNode) newSpec(c podContainer, root string) *specs.Spec {
	hardened := []string{"nosuid", "noexec", "nodev"}
	return &specs.Spec{
		Version: specs.Version, Hostname: c.pod, Root: &specs.Root{Path: root},
		Process: &specs.Process{Cwd: "/", Capabilities: &specs.LinuxCapabilities{}},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc", Options: hardened},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
			{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: append(hardened, "ro")},
			{Destination: "/sys/fs/cgroup", Type: "cgroup2", Source: "cgroup2", Options: append(hardened, "ro")},
		},
		Linux: &specs.Linux{
			// A relative path stays within the limits of whoever runs the tests.
			CgroupsPath:   filepath.Join(n.cgroups, c.cgroup("containerd-systemd")),
			Namespaces:    []specs.LinuxNamespace{{Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}, {Type: specs.CgroupNamespace}},
			MaskedPaths:   []string{"/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/timer_list", "/proc/sched_debug", "/proc/scsi", "/sys/firmware"},
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
		},
	}
}

func bindMount(source, destination string, readOnly bool) specs.Mount {
	options := []string{"rbind", "rprivate"}
	if readOnly {
		options = append(options, "ro")
	}
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: options}
}

func (n runcNode) runc(args ...string) *exec.Cmd {
	return n.command(append([]string{"runc", "--root", n.path("runc")}, args...)...)
}

// runCommand runs a container in the foreground, so signals and streams pass through.
func (n runcNode) runCommand(c podContainer, spec *specs.Spec) *exec.Cmd {
	c.linkLog()
	bundle := filepath.Dir(n.write(c.id+"/config.json", string(must(json.Marshal(spec)))))
	return n.runc("run", "--no-new-keyring", "--bundle", bundle, "--pid-file", bundle+"/pid", c.id)
}

// hostPID is the pid, on the node, of a container's first process.
func (n runcNode) hostPID(c podContainer) (pid int) {
	await(n.t, "runc's pid file", func() bool {
		text, _ := os.ReadFile(n.path(c.id + "/pid"))
		pid, _ = strconv.Atoi(string(text))
		return pid != 0
	})
	return pid
}

const workloadUser = 4321

// startAgentIn runs a jobAgent as an ordinary user, from a path and in a pid namespace that only its container has.
func (n runcNode) startAgentIn(c podContainer, program string) *runningAgent {
	root := n.path(c.id + "/root")
	copyFile(n.t, must(os.Executable()), root+program)
	// A job in a folder that only its user may enter, whose interpreter is missing.
	private := filepath.Dir(writeFile(n.t, root+"/work/deploy", "#!/opt/absent/python\n"))
	noError(n.t, errors.Join(os.Chown(private, workloadUser, workloadUser), os.Chmod(private, 0o700)))

	spec := n.newSpec(c, root)
	spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.PIDNamespace})
	spec.Process.Args, spec.Process.Env = append([]string{program}, jobAgent.argv()[1:]...), []string{"PATH=/usr/bin:/bin"}
	spec.Process.Cwd, spec.Process.User = "/work", specs.User{UID: workloadUser, GID: workloadUser}
	for _, folder := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(folder); err == nil {
			spec.Mounts = append(spec.Mounts, bindMount(folder, folder, true))
		}
	}
	agent := n.startAgent(n.runCommand(c, spec))
	equal(n.t, "the agent's pid in its container", agent.PID, 1)
	agent.PID = n.hostPID(c)
	return agent
}
