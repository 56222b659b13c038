package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/bpf"
)

// needKernel skips a test on a host that can't trace.
func needKernel(t *testing.T) {
	t.Helper()
	if err := bpf.CheckHost(); err != nil {
		unavailable(t, err)
	}
}

// sandbox is a working folder, and a network namespace with only loopback.
// Whatever still runs in it when the test ends is killed, daemons too.
type sandbox struct {
	t   *testing.T
	dir string
	// env is added to the environment of each command.
	env []string
	// tasks are run by the one thread that is inside.
	tasks chan func()
}

// newSandbox implies needKernel.
func newSandbox(t *testing.T) *sandbox {
	t.Helper()
	needKernel(t)
	sealInherited()
	dir, err := makePublicDir()
	noError(t, err)
	box := &sandbox{t: t, dir: dir, tasks: make(chan func())}
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the namespace
		for task := range box.tasks {
			task()
		}
	}()
	t.Cleanup(func() {
		close(box.tasks)
		noError(t, os.RemoveAll(dir))
	})

	if err := box.inside(func() error { return unix.Unshare(unix.CLONE_NEWNET) }); err != nil {
		unavailable(t, fmt.Errorf("make a network namespace: %w", err))
	}
	noError(t, box.inside(raiseLoopback))
	var namespace string
	noError(t, box.inside(func() (err error) {
		namespace, err = os.Readlink("/proc/thread-self/ns/net")
		return err
	}))
	t.Cleanup(func() { await(t, "the sandbox to empty", func() bool { return killAllIn(namespace) == 0 }) })
	return box
}

// sealInherited keeps from children what the tests were handed, such as nohup's ignored signal and make's jobserver pipe.
var sealInherited = sync.OnceFunc(func() {
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	for _, entry := range must(os.ReadDir("/proc/self/fd")) {
		if fd := must(strconv.Atoi(entry.Name())); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
})

// inside runs a task in the sandbox's network.
func (box *sandbox) inside(task func() error) error {
	done := make(chan error)
	box.tasks <- func() { done <- task() }
	return <-done
}

func (box *sandbox) path(name string) string { return filepath.Join(box.dir, name) }

// write makes an executable file, and returns its path.
func (box *sandbox) write(name, content string) string {
	box.t.Helper()
	return writeFile(box.t, box.path(name), content)
}

// command prepares a command for startCommand, for a test that must adjust it first.
func (box *sandbox) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = box.dir, environment(box.env...)
	// A session of its own keeps it from the terminal of whoever runs the tests.
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL}
	return cmd
}

func (box *sandbox) startCommand(cmd *exec.Cmd) *process {
	box.t.Helper()
	return startBy(box.t, cmd, func() error { return box.inside(cmd.Start) })
}

// start runs a program untraced.
func (box *sandbox) start(argv ...string) *process {
	box.t.Helper()
	return box.startCommand(box.command(argv...))
}

// dial suits http.Transport. The address must be numeric.
func (box *sandbox) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = box.inside(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request := must(unix.NewIfreq("lo"))
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}

func killAllIn(namespace string) (killed int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		isInside := func() bool {
			link, _ := os.Readlink("/proc/" + entry.Name() + "/ns/net")
			return link == namespace
		}
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !isInside() {
			continue
		}
		// The handle is a pidfd, so after a second look the pid can't be another's.
		p := must(os.FindProcess(pid))
		if isInside() && p.Kill() == nil {
			killed++
		}
		_ = p.Release()
	}
	return killed
}
