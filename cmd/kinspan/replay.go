package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kinspan/kinspan/cmd/kinspan/internal/console"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/recording"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/session"
	"github.com/kinspan/kinspan/collector"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/exporters/jsonl"
	"github.com/kinspan/kinspan/exporters/tree"
)

// exitInterrupted is the shell's code for Ctrl-C.
const exitInterrupted = 130

func newReplayCommand() *cobra.Command {
	var flags traceFlags
	var selectors selectorFlags
	cmd := &cobra.Command{
		Use:   "replay [flags] FILE",
		Short: "Trace a recording from Windows or FreeBSD",
		Long: `Trace a recording, on any OS: a Windows .etl file, a zip that holds one, or the output of
the DTrace script. FILE may be - for standard input. With no selector, every process
is traced. With no --output or --endpoint, the tree is printed.`,
		Example: "  kinspan replay --name terraform hang.etl",
		Args:    oneArgument("recording"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return replay(cmd.Context(), &flags, selectors, args[0])
		},
	}
	flags.register(cmd)
	selectors.register(cmd)
	return cmd
}

func replay(ctx context.Context, flags *traceFlags, selectors selectorFlags, path string) error {
	file, err := openRecordingFile(path, flags.Output)
	if err != nil {
		return err
	}
	defer file.Close()

	loader := recording.NewLoader(event.Families(flags.Probes), selectors)
	// Problems are printed last, so that they don't scroll away.
	defer loader.TellProblems()
	recorded, err := loader.Load(path, file)
	if err != nil {
		return err
	}
	defer recorded.Close()

	resource, err := flags.ResourceWith(ctx, recorded.Host...)
	if err != nil {
		return err
	}
	outputs := session.OutputOptions{Log: console.CommandLog(), OpenFile: jsonl.Create, Block: true}
	if !flags.HasOutput() {
		outputs.Terminal = tree.NewFinal(os.Stdout, tree.Options{Colour: tree.UseColour(os.Stdout)})
	}
	to, err := session.OpenOutputs(ctx, &flags.Settings, outputs)
	if err != nil {
		return err
	}
	options := flags.CollectorOptions(to)
	options.UnloggedFindings, options.Tracing.Resource = true, resource
	server, err := flags.ServeMetrics()
	if err != nil {
		return err
	}
	if server != nil {
		options.Report = func(stats *collector.Stats) { server.Report(stats, to.Stats) }
	}

	running, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends kinspan at once, even in a read that blocks.
	context.AfterFunc(running, stop)
	flush := sync.OnceValue(func() bool { return to.Close(running) })
	// Closing also frees the collector from a full queue that nobody reads.
	context.AfterFunc(running, func() { time.AfterFunc(time.Second, func() { flush() }) })
	err = collector.Run(running, recorded.Source, options)
	interrupted := running.Err() != nil
	loader.ClearProgress()
	whole := flush()
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case interrupted:
		return console.Exit(exitInterrupted, fmt.Errorf("%s: interrupted before its end", path))
	case !whole:
		return console.Exit(exitTrouble, nil)
	}
	return nil
}

func openRecordingFile(path, output string) (*os.File, error) {
	if session.WouldOverwrite(path, output) {
		return nil, fmt.Errorf("--output %s would overwrite the recording: give another file", output)
	}
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}
