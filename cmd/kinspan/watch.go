package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kinspan/kinspan/exporters/jsonl"
	"github.com/kinspan/kinspan/exporters/tree"
)

func newWatchCommand() *cobra.Command {
	var flags traceFlags
	var selectors selectorFlags
	cmd := &cobra.Command{
		Use:   "watch [flags]",
		Short: "Trace agents that run now or start later, a trace for each job",
		Long: `Trace agents that run now or start later. Each new child of an agent is a job,
and gets a trace of its own. With no --output or --endpoint, jobs are printed as they end.`,
		Example: "  kinspan watch --name salt-minion --unit nomad --endpoint http://localhost:4317",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return watch(cmd.Context(), &flags, selectors) },
	}
	flags.register(cmd)
	selectors.register(cmd)
	offerDTraceScript(cmd, &flags, &selectors)
	return cmd
}

func watch(ctx context.Context, flags *traceFlags, selectors selectorFlags) error {
	if len(selectors) == 0 {
		return errors.New("say what to watch: give --pid, --name, --exe, --unit or --cgroup")
	}
	running, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()

	log := serviceLog()
	s, err := openSession(ctx, flags, selectors, log, jsonl.Append)
	if err != nil {
		return err
	}
	if len(s.destinations.queues) == 0 {
		s.destinations.addTerminal(tree.NewLive(os.Stdout, tree.Options{Colour: tree.UseColour(os.Stdout)}))
	}
	log.Info().Str("version", releaseName()).Stringer("probes", &flags.probes).Msg("ready")

	err = s.collect(running)
	stop() // a second signal ends it at once
	s.destinations.close(ctx)
	return err
}
