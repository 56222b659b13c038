//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

var programLine = regexp.MustCompile(`(?s)^pos:.*\nprog_type:.*\nprog_id:\s+(\d+)`)

// benchProbes says where a job's cost goes, by the kernel's run-time statistics, which add two clock readings to each run.
func benchProbes(s settings) error {
	rows := []string{"\truns a job\tµs a job"}
	err := watching(s, s.storm, func(w *watcher) error {
		w.settle()
		counting, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
		if err != nil {
			return err
		}
		before := w.cpuTime()
		err = exec.Command(w.workload, strconv.Itoa(s.jobs)).Run()
		if _ = counting.Close(); err != nil {
			return err
		}
		w.settle()
		perJob := func(d time.Duration) float64 { return float64(d) / 1e3 / float64(s.jobs) }
		for _, id := range w.programs() {
			name, stats, err := statsOf(id)
			if err != nil {
				return err
			}
			if runs := float64(stats.RunCount) / float64(s.jobs); runs > 0.5 {
				rows = append(rows, fmt.Sprintf("%s\t%.1f\t%.1f", name, runs, perJob(stats.Runtime)))
			}
		}
		rows = append(rows, fmt.Sprintf("the collector\t\t%.1f", perJob(w.cpuTime()-before)))
		return nil
	}, nil)
	if err != nil {
		return err
	}
	return printTable(fmt.Sprintf("Where the time goes, over %d jobs", s.jobs), rows...)
}

// programs are those that the collector has open.
func (w *watcher) programs() (ids []ebpf.ProgramID) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", w.cmd.Process.Pid))
	for _, path := range descriptors {
		info, _ := os.ReadFile(path)
		if match := programLine.FindSubmatch(info); match != nil {
			id, _ := strconv.ParseUint(string(match[1]), 10, 32)
			ids = append(ids, ebpf.ProgramID(id))
		}
	}
	return ids
}

func statsOf(id ebpf.ProgramID) (name string, stats *ebpf.ProgramStats, err error) {
	program, err := ebpf.NewProgramFromID(id)
	if err != nil {
		return "", nil, err
	}
	defer program.Close()
	info, err := program.Info()
	if err != nil {
		return "", nil, err
	}
	stats, err = program.Stats()
	return info.Name, stats, err
}
