package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// agentTruth is what a jobAgent has before its first job.
type agentTruth struct {
	// Helper is a child that holds the read end of Pipe.
	PID, Helper int
	Pipe        uint64
	Socket      string
}

// jobAgent is a small daemon. It runs each line of its input in a shell, and collects the output through a pipe.
var jobAgent = newActor("job-agent", func([]string) agentTruth {
	truth := agentTruth{PID: os.Getpid(), Socket: uniqueName("@agent-")}
	listenOn(truth.Socket, 8)
	read, _ := newPipe()
	truth.Pipe, truth.Helper = inodeOf(read), spawn(shell("read _ <&3"), read)
	check(unix.Close(read))
	tell(truth)

	for jobs, n := bufio.NewScanner(os.Stdin), 1; jobs.Scan(); n++ {
		read, write := newPipe()
		null := must(unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0))
		pid := must(syscall.ForkExec("/bin/sh", shell(jobs.Text()), &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{uintptr(null), uintptr(write), 2}}))
		check(unix.Close(null))
		check(unix.Close(write))
		output := os.NewFile(uintptr(read), "output")
		must(io.Copy(os.Stdout, output))
		check(output.Close())
		fmt.Printf("job %d was pid %d\n", n, reap(pid))
	}
	return truth
})

// runningAgent is a jobAgent that takes jobs.
type runningAgent struct {
	*process
	agentTruth
	jobs      io.WriteCloser
	submitted int
}

// agentProgram copies the test binary, so that a selector can match the copy alone.
func (box *sandbox) agentProgram(name string) string {
	box.t.Helper()
	return copyFile(box.t, must(os.Executable()), box.path(name))
}

// agentCommand runs program, the test binary or a copy, as a jobAgent.
func (box *sandbox) agentCommand(program string) *exec.Cmd {
	return box.command(append([]string{program}, jobAgent.argv()[1:]...)...)
}

func (box *sandbox) startAgent(cmd *exec.Cmd) *runningAgent {
	box.t.Helper()
	jobs, err := cmd.StdinPipe()
	noError(box.t, err)
	p := box.startCommand(cmd)
	return &runningAgent{process: p, agentTruth: jobAgent.awaitTruth(p), jobs: jobs}
}

func (a *runningAgent) submit(script string) {
	a.t.Helper()
	a.submitted++
	_, err := fmt.Fprintln(a.jobs, script)
	noError(a.t, err)
}

// awaitJob returns the pid of the last job, once it has ended.
func (a *runningAgent) awaitJob() int {
	a.t.Helper()
	done := regexp.MustCompile(fmt.Sprintf(`job %d was pid (\d+)\n`, a.submitted))
	a.await("a job", func() bool { return done.MatchString(a.stdout()) })
	return must(strconv.Atoi(done.FindStringSubmatch(a.stdout())[1]))
}

// do runs a job to its end, and returns its pid.
func (a *runningAgent) do(script string) int {
	a.t.Helper()
	a.submit(script)
	return a.awaitJob()
}
