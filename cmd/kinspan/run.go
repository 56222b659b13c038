package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/kinspan/kinspan/cmd/kinspan/internal/command"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/console"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/flagvalue"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/report"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/session"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/tracer"
	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/jsonl"
	"github.com/kinspan/kinspan/exporters/tree"
)

// The shell's codes for a command that can't be run.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

// lastExecDelay lets a daemon that the command forked as its last act get as far as its exec.
const lastExecDelay = 25 * time.Millisecond

type runFlags struct {
	traceFlags
	user, html           string
	quiet, failOnFinding bool
	timeout, killAfter   flagvalue.Duration
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- CMD [ARG...]",
		Short: "Trace one command",
		Long: `Trace one command and all that it starts, as one trace. Its input, output, signals and
exit status are its own. The tree goes to stderr when the command ends.`,
		Example: "  sudo kinspan run --user $USER --output apply.jsonl -- tofu apply",
		RunE:    func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), &flags, args) },
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&flags.user, "user", "", "run the command as `USER`, a name or uid[:gid]")
	cmd.Flags().BoolVarP(&flags.quiet, "quiet", "q", false, "print findings, but not the tree")
	cmd.Flags().Var(&flags.timeout, "timeout", "after this long, explain the command, send it and its descendants SIGTERM, and exit 124")
	flags.killAfter = flagvalue.Duration(5 * time.Second)
	cmd.Flags().Var(&flags.killAfter, "kill-after", "how long after that SIGTERM to send SIGKILL")
	cmd.Flags().BoolVar(&flags.failOnFinding, "fail-on-finding", false, "exit 1 if the command succeeded and there was a finding")
	cmd.Flags().StringVar(&flags.html, "html", "", "write a timeline page to `FILE` as well")
	flags.registerLive(cmd)
	return cmd
}

func run(ctx context.Context, flags *runFlags, args []string) error {
	if len(args) == 0 {
		return errors.New("give a command to trace: kinspan run -- CMD")
	}
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // PATH is the user's own choice
		return cannotRun(args[0], errors.Unwrap(err))
	}
	flags.takeWebhookVariable()
	child, err := command.New(path, args, flags.user)
	if err != nil {
		return err
	}
	page, err := session.OpenTimeline(flags.html, flags.Output, argv.Base(path))
	if err != nil {
		return err
	}

	log := console.CommandLog()
	limit := command.NewTimeout(time.Duration(flags.timeout), time.Duration(flags.killAfter))
	terminal := tree.NewFinal(os.Stderr, tree.Options{Colour: tree.UseColour(os.Stderr), NoTree: flags.quiet})
	s, err := session.Open(ctx, &flags.Settings, session.Options{
		OutputOptions: session.OutputOptions{Log: log, OpenFile: jsonl.Create, Terminal: terminal, Page: page, PagePath: flags.html},
		OneCommand:    true, Ending: limit.Ending(), TimedOut: limit.HasExpired,
	})
	if err != nil {
		return err
	}

	stops := make(chan os.Signal, 1)
	defer signal.Stop(stops)
	signalled, noteSignal := context.WithCancel(ctx)
	defer noteSignal()
	go onEach(signalled, stops, noteSignal)
	limit.SaveTerminal()
	startErr := child.Launch(s.Source, stops, log)
	running, stop := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		defer stop()
		if startErr != nil {
			ended <- cannotRun(args[0], startErr)
		} else {
			ended <- limit.Wait(child, func(pid int) { explainTimeout(s.Inspector, flags, pid, log) })
			time.Sleep(lastExecDelay)
		}
	}()
	// If tracing fails, the command still runs to its end.
	if err := s.Collect(running); err != nil {
		log.Error().Msg(span.Printable(err.Error()))
	}
	limit.TracingEnded()
	err = <-ended

	s.End(signalled)
	switch {
	case err != nil:
		return err
	case flags.failOnFinding && child.Succeeded() && s.HadFinding():
		return console.Exit(exitFindings, errors.New("the command succeeded, but there was a finding"))
	}
	return child.ExitAlike()
}

// explainTimeout must not wait for long on a reader of stderr, which may be the very thing that is stuck.
func explainTimeout(inspector tracer.Inspector, flags *runFlags, pid int, log zerolog.Logger) {
	options := report.WhyOptions(time.Duration(flags.StallAfter))
	options.Args = flags.Args
	explanation, err := options.Why(inspector, pid)
	if err != nil {
		log.Warn().Err(err).Msg("the command has timed out, and can't be explained")
		return
	}
	// Findings are the collector's to make, with the flags that it was given.
	explanation.Findings = nil
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		fmt.Fprintf(os.Stderr, "kinspan: the command still runs after %v.\n", &flags.timeout)
		_ = report.Live(explanation).Print(os.Stderr) // there is nowhere else to say so
	}()
	select {
	case <-printed:
	case <-time.After(console.FlushTimeout):
	}
}

func cannotRun(name string, err error) error {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return console.Exit(exitNotFound, fmt.Errorf("%s: command not found: give its path, since sudo may have reset PATH", name))
	case errors.Is(err, fs.ErrNotExist):
		return console.Exit(exitNotFound, fmt.Errorf("%s: not found, or its interpreter is missing", name))
	default:
		return console.Exit(exitCannotExecute, fmt.Errorf("%s: can't be executed: %w", name, err))
	}
}
