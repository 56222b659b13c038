//go:build linux

package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

//go:embed peer.bt
var peerScript string

// An arm is one way to run the storm.
type arm struct {
	name    string
	command func(tracePath string) *exec.Cmd
	// verify is nil if there is no trace.
	verify func(trace io.Reader) error
}

func untraced(s settings) arm {
	return arm{
		name:    "untraced",
		command: func(string) *exec.Cmd { return exec.Command(s.storm, strconv.Itoa(s.jobs)) },
	}
}

func underKinspan(s settings) arm {
	return arm{
		name: "kinspan",
		command: func(tracePath string) *exec.Cmd {
			return exec.Command(s.kinspan, "run", "--quiet", "--output", tracePath, "--", s.storm, strconv.Itoa(s.jobs))
		},
		verify: func(trace io.Reader) error { return verifyKinspan(trace, s.jobs) },
	}
}

func underBpftrace(s settings) arm {
	const withTracefs = `{ test -d /sys/kernel/tracing/events || mount -t tracefs tracefs /sys/kernel/tracing; } && exec "$@"`
	return arm{
		name: "bpftrace",
		command: func(tracePath string) *exec.Cmd {
			cmd := exec.Command("sh", "-c", withTracefs, "sh",
				"bpftrace", "-o", tracePath, "-e", peerScript, "-c", fmt.Sprint(s.storm, " ", s.jobs))
			// Go makes the new namespace's mounts private, so the host never sees tracefs.
			cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
			return cmd
		},
		verify: func(trace io.Reader) error { return verifyBpftrace(trace, s.jobs) },
	}
}

type sample struct {
	// loop is the storm's own time, and startStop the rest of the command's, in seconds.
	loop, startStop float64
	peakMB          float64
}

func measure(a arm) (sample, error) {
	dir, err := os.MkdirTemp("", "kinspan-bench")
	if err != nil {
		return sample{}, err
	}
	defer os.RemoveAll(dir)

	tracePath := filepath.Join(dir, "trace")
	s, err := timeStorm(a.command(tracePath), dir)
	if err != nil || a.verify == nil {
		return s, err
	}
	trace, err := os.Open(tracePath)
	if err != nil {
		return s, err
	}
	defer trace.Close()
	return s, a.verify(trace)
}

func timeStorm(cmd *exec.Cmd, dir string) (sample, error) {
	// A file, since a pipe would be one more in the trace.
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return sample{}, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// Only the file is to be measured, whatever OTEL_ variables the caller has.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}

	start := time.Now()
	runErr := cmd.Run()
	wall := time.Since(start).Seconds()
	output, err := os.ReadFile(log.Name())
	if err != nil {
		return sample{}, err
	}
	if runErr != nil {
		return sample{}, fmt.Errorf("%w\n%s", runErr, output)
	}
	for line := range bytes.Lines(output) {
		var storm struct{ Seconds float64 }
		if json.Unmarshal(line, &storm) == nil && storm.Seconds > 0 {
			peakKiB := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
			return sample{loop: storm.Seconds, startStop: wall - storm.Seconds, peakMB: float64(peakKiB) * 1024 / 1e6}, nil
		}
	}
	return sample{}, fmt.Errorf("the storm printed no time:\n%s", output)
}
