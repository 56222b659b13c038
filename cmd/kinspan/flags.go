package main

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kinspan/kinspan/collector"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/exporters/otlp"
)

// traceFlags are shared by the commands that make spans.
type traceFlags struct {
	spool string
	// Sizes are in bytes. An outputSize of 0 never rotates.
	spoolSize, outputSize int64
	outputFiles           int
	headers               map[string]string
	output                string
	otlp                  otlp.Options
	args                  redact.Mode
	probes                probesFlag
	hangAfter             hangAfterFlag
}

// options configure a collector that exports to the given destinations.
func (f *traceFlags) options(to *destinations) collector.Options {
	return collector.Options{Args: f.args, HangAfter: time.Duration(f.hangAfter), Log: to.log, Export: to.export}
}

func (f *traceFlags) register(cmd *cobra.Command) {
	f.probes, f.hangAfter = probesFlag(event.AllFamilies), hangAfterFlag(collector.DefaultHangAfter)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write spans to `FILE` as OTLP JSON Lines")
	flags.StringVar(&f.otlp.Endpoint, "endpoint", "", "send spans to the OTLP receiver at `URL`")
	flags.StringVar(&f.otlp.Protocol, "protocol", "", "grpc or http/protobuf (default grpc, or HTTP on port 4318)")
	flags.Var(&f.args, "args", "how much of each command line to keep: safe, full or none")
	flags.Var(&f.probes, "probes", "what to trace; processes always are")
	flags.Var(&f.hangAfter, "hang-after", "how long something must be stuck to be reported")
	flags.StringVar(&f.spool, "spool", "", "keep spans in `DIR` until the backend takes them")
	f.spoolSize = 256 << 20
	flags.Var((*sizeFlag)(&f.spoolSize), "spool-size", "the most that the spool may hold")
	flags.Var((*sizeFlag)(&f.outputSize), "output-size", "rotate the output file at this size (default never)")
	flags.IntVar(&f.outputFiles, "output-files", 5, "how many rotated output files to keep")
	offer(cmd, "protocol", "grpc", "http/protobuf")
	offer(cmd, "args", "safe", "full", "none")
	offer(cmd, "probes", probeNames...)
}

// offer gives shell completion a flag's values.
func offer(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

type sizeFlag int64

func (*sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string {
	if *s == 0 {
		return "0"
	}
	return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "")
}

func (s *sizeFlag) Set(value string) error {
	size, err := humanize.ParseBytes(value)
	if err != nil || size > math.MaxInt64 {
		return errors.New("give a size with its unit, such as 500MB or 2GiB")
	}
	*s = sizeFlag(size)
	return nil
}

type hangAfterFlag time.Duration

func (*hangAfterFlag) Type() string     { return "duration" }
func (h *hangAfterFlag) String() string { return time.Duration(*h).String() }

func (h *hangAfterFlag) Set(value string) error {
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return errors.New("give a time above zero with its unit, such as 5s or 2m")
	}
	*h = hangAfterFlag(duration)
	return nil
}

var (
	probeNames    = []string{"process", "pipe", "socket", "acl"}
	probeFamilies = map[string]event.Families{"process": 0, "pipe": event.Pipes, "socket": event.Sockets, "acl": event.ACLs}
)

type probesFlag event.Families

func (*probesFlag) Type() string { return "list" }

func (p *probesFlag) String() string {
	var names []string
	for _, name := range probeNames {
		if family := probeFamilies[name]; event.Families(*p)&family == family {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

func (p *probesFlag) Set(list string) error {
	*p = 0
	for name := range strings.SplitSeq(list, ",") {
		family, known := probeFamilies[strings.TrimSpace(name)]
		if !known {
			return fmt.Errorf("there is no probe %q: choose from %s", name, strings.Join(probeNames, ", "))
		}
		*p |= probesFlag(family)
	}
	return nil
}

// selectorFlags gathers the selectors in the order given.
type selectorFlags []selector.Selector

func (s *selectorFlags) register(cmd *cobra.Command) {
	for kind, usage := range map[selector.Kind]string{
		selector.PID:    "trace the process with this `PID`",
		selector.Name:   "trace programs or scripts with this `NAME`",
		selector.Exe:    "trace the executable at `PATH`",
		selector.Unit:   "trace this systemd `UNIT`",
		selector.Cgroup: "trace what runs in or below the cgroup at `PATH`",
	} {
		cmd.Flags().Func(string(kind), usage+" (repeatable)", func(value string) error {
			chosen, err := selector.New(kind, value)
			*s = append(*s, chosen)
			return err
		})
	}
}
