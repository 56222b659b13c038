package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/jsonl"
	"github.com/kinspan/kinspan/exporters/tree"
)

type showFlags struct {
	pid int
}

func newShowCommand() *cobra.Command {
	var flags showFlags
	cmd := &cobra.Command{
		Use:   "show [flags] FILE",
		Short: "Print a trace file as a tree",
		Long:  "Print a file that --output wrote, or - for standard input, as a tree.",
		Args:  oneArgument("trace file"),
		RunE:  func(cmd *cobra.Command, args []string) error { return show(args[0], flags, cmd.Flags().Changed("pid")) },
	}
	cmd.Flags().IntVar(&flags.pid, "pid", 0, "keep only the agent or process with this `PID`, and what is below it")
	return cmd
}

func show(path string, flags showFlags, filtered bool) error {
	spans, damage, err := readTraceFile(path)
	if err != nil {
		return err
	}
	// Last, where it won't scroll away.
	defer func() {
		for _, problem := range damage {
			complain(fmt.Errorf("%s: %w", path, problem))
		}
	}()
	if len(spans) == 0 {
		complain(fmt.Errorf("%s holds no spans", path))
	} else if filtered {
		if spans = tree.Filter(spans, flags.pid); len(spans) == 0 {
			return fmt.Errorf("%s has no agent or process with pid %d: leave out --pid to see them all", path, flags.pid)
		}
	}
	return tree.Print(os.Stdout, spans, tree.Options{Colour: tree.UseColour(os.Stdout)})
}

func readTraceFile(path string) (spans []*span.Span, damage []error, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, nil, err
		}
		defer file.Close()
	}
	if spans, damage, err = jsonl.Read(file); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return spans, damage, nil
}
