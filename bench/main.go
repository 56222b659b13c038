//go:build linux

// Command bench times a storm of short jobs untraced, under kinspan and under
// bpftrace. It fails if kinspan's trace misses any job. Run it with make bench.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
)

type settings struct {
	kinspan, storm string
	jobs, rounds   int
}

func main() {
	var s settings
	flag.StringVar(&s.kinspan, "kinspan", "bin/kinspan", "the `program` to measure")
	flag.StringVar(&s.storm, "storm", "bin/storm", "the workload `program`")
	flag.IntVar(&s.jobs, "jobs", 2000, "jobs in a storm")
	flag.IntVar(&s.rounds, "rounds", 7, "storms under each tracer")
	flag.Parse()
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	if s.jobs < 1 || s.rounds < 1 {
		return errors.New("-jobs and -rounds must be at least 1")
	}
	arms := []arm{untraced(s), underKinspan(s)}
	if _, err := exec.LookPath("bpftrace"); err == nil {
		arms = append(arms, underBpftrace(s))
	} else {
		fmt.Println("bpftrace is not on PATH, so it is left out.")
	}

	results := make([]result, len(arms))
	for round := range s.rounds {
		// The order turns, so that neither drift nor a tracer's aftermath falls on one arm.
		for turn := range arms {
			i := (round + turn) % len(arms)
			sample, err := measure(arms[i])
			if err != nil {
				return fmt.Errorf("%s, round %d: %w", arms[i].name, round+1, err)
			}
			results[i] = result{arms[i].name, append(results[i].samples, sample)}
		}
	}
	fmt.Printf("%d jobs, median of %d interleaved rounds\n\n", s.jobs, s.rounds)
	if err := report(os.Stdout, results); err != nil {
		return err
	}
	fmt.Printf("\nEvery kinspan trace had all %d processes and %[1]d pipes, and no lost event.\n", s.jobs)
	return nil
}
