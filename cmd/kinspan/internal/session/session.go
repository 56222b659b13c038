// Package session joins a source, the collector and the destinations, as the flags say.
package session

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kinspan/kinspan/cmd/kinspan/internal/console"
	"github.com/kinspan/kinspan/cmd/kinspan/internal/tracer"
	"github.com/kinspan/kinspan/collector"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/tracing"
	"github.com/kinspan/kinspan/container"
	"github.com/kinspan/kinspan/exporters/jsonl"
	"github.com/kinspan/kinspan/internal/agents"
	"github.com/kinspan/kinspan/metrics"
)

const loadingGCPercent = 40

// Options are what a command decides about its session, beyond the shared Settings.
type Options struct {
	OutputOptions
	// Selectors choose the agents.
	Selectors []selector.Selector
	// OneCommand traces a launched command instead, as one trace.
	OneCommand bool
	// Ending is passed on as collector.Options.Ending.
	Ending <-chan collector.PIDRequest
	// TimedOut is passed on as tracing.Options.TimedOut.
	TimedOut func() bool
	// Alive, if set, is called about once a second while the collector works.
	Alive func()
}

// Session is live tracing, from the kernel to the outputs.
type Session struct {
	Source    tracer.Source
	Inspector tracer.Inspector
	// Metrics is nil without --metrics.
	Metrics *metrics.Server

	outputs   *Outputs
	collector collector.Options
	alive     func()
	// reselecter is nil for one command.
	reselecter tracer.Reselecter
	// selectors are replaced at a reload.
	selectors  atomic.Pointer[[]selector.Selector]
	started    time.Time
	version    string
	hadFinding atomic.Bool
	// stats is the collector's latest report, or nil before the first.
	stats atomic.Pointer[collector.Stats]
}

// Open opens the probes and then the outputs, so that neither can fail once a command has been started.
func Open(ctx context.Context, settings *Settings, options Options) (*Session, error) {
	// If stderr's reader goes, SIGPIPE must not lose the spans or the command's exit status.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &Session{alive: options.Alive, started: time.Now(), version: settings.Version}
	s.selectors.Store(&options.Selectors)
	resource, err := settings.HostResource(ctx)
	if err != nil {
		return nil, err
	}
	if s.Metrics, err = settings.ServeMetrics(); err != nil {
		return nil, err
	}
	if err := s.openTracer(settings, options); err != nil {
		return nil, err
	}
	if s.outputs, err = OpenOutputs(ctx, settings, options.OutputOptions); err != nil {
		s.closeTracer()
		return nil, err
	}
	s.collector = s.collectorOptions(settings, options, resource)
	return s, nil
}

func (s *Session) openTracer(settings *Settings, options Options) (err error) {
	request := tracer.Request{
		Families: event.Families(settings.Probes), Selectors: options.Selectors, HangAfter: time.Duration(settings.HangAfter),
		Variables: agents.Variables(settings.JobEnv), OneCommand: options.OneCommand, Log: options.Log,
	}
	// Loading the probes makes more garbage than tracing ever does, and would set the peak of memory.
	defer debug.FreeOSMemory()
	defer debug.SetGCPercent(debug.SetGCPercent(loadingGCPercent))
	if s.Source, err = tracer.Open(request); err != nil {
		return err
	}
	if s.Inspector, err = tracer.OpenInspector(); err != nil {
		s.Source.Close()
		return err
	}
	if !options.OneCommand {
		s.Source, s.reselecter = tracer.Reselectable(s.Source, request)
	}
	return nil
}

func (s *Session) collectorOptions(settings *Settings, options Options, resource span.Attributes) collector.Options {
	c := settings.CollectorOptions(s.outputs)
	c.Inspector, c.Export, c.Report, c.Ending = s.Inspector, s.export, s.report, options.Ending
	c.Tracing.Resource, c.Tracing.NameContainer = resource, container.NewNamer(container.LocalKubelet()).Name
	if s.outputs.history != nil {
		c.Running = s.outputs.history.writer.SetRunning
	}
	if options.OneCommand {
		c.Tracing.OneTrace, c.Tracing.Parent = true, tracing.ParseTraceParent(os.Getenv(agents.TraceParent))
		c.Tracing.TimedOut = options.TimedOut
		c.UnloggedFindings = true // the tree shows them
	}
	return c
}

// Select replaces the agents' selectors. It is not for a session of one command.
func (s *Session) Select(selectors []selector.Selector) error {
	err := s.reselecter.Select(selectors)
	if err == nil {
		s.selectors.Store(&selectors)
	}
	return err
}

// File returns the writer of --output, or nil.
func (s *Session) File() *jsonl.Writer { return s.outputs.file }

// HadFinding reports whether any finding has been exported.
func (s *Session) HadFinding() bool { return s.hadFinding.Load() }

// Collect traces until ctx is done.
func (s *Session) Collect(ctx context.Context) error {
	if s.Metrics != nil {
		defer s.Metrics.Stopping()
	}
	return collector.Run(ctx, s.Source, s.collector)
}

func (s *Session) export(spans []*span.Span) {
	if slices.ContainsFunc(spans, func(one *span.Span) bool { return one.Attributes.Text(span.Kind) == span.KindFinding }) {
		s.hadFinding.Store(true)
	}
	s.outputs.destinations.push(spans)
}

func (s *Session) report(stats *collector.Stats) {
	if s.Metrics != nil {
		s.Metrics.Report(stats, s.outputs.Stats)
	}
	s.stats.Store(stats)
	s.recordHealth()
	if s.alive != nil {
		s.alive()
	}
}

// End flushes the outputs and the log while the probes detach, which can be slow.
// Once stopping is done, it takes a few seconds at most.
func (s *Session) End(stopping context.Context) {
	var closed sync.WaitGroup
	closed.Go(s.closeTracer)
	s.outputs.close(stopping, s.recordHealth)
	console.FlushLog()
	closed.Wait()
}

func (s *Session) closeTracer() {
	s.Source.Close()
	s.Inspector.Close()
}
