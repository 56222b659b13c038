// Package collector joins the parts between a source and the exporters:
// events change the state, and changes of state become spans and findings.
//
// It is for others to import: give Run an event.Source, and take its spans in Options.Export.
package collector

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/lookup"
	"github.com/kinspan/kinspan/collector/internal/membership"
	"github.com/kinspan/kinspan/collector/internal/role"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/collector/tracing"
)

// A source that sends no ticks, such as a recording, gets a tick after this long or this many events.
// Small batches stay in the CPU's cache, but a live source must have had its turn to report a loss.
const (
	tickAfter                = 250 * time.Millisecond
	liveBatch, recordedBatch = 16_384, 512
)

// How long inspection may hold up the end of a run, or hold up a source that has nothing to do.
const finalLookTimeout, idleLookTimeout = time.Second, 50 * time.Millisecond

type collector struct {
	state  *state.State
	runner *inspect.Runner
	// roles is nil if the agent is a command, since the role then never moves to another process.
	roles           *role.Tracker
	jobs            *membership.Tracker
	spans           *tracing.Builder
	rules           *finding.Engine
	export          func([]*span.Span)
	report          func(*Stats)
	running         func([][]*span.Span)
	ending          <-chan PIDRequest
	counters        *counters
	reported        time.Time
	wallOffset      time.Duration
	ticked          time.Time
	eventsSinceTick int
	// hasTicked is set once the source itself has sent a tick.
	hasTicked bool
}

// Run collects until the source returns, and then ends whatever is still open.
func Run(ctx context.Context, source event.Source, options Options) error {
	c := &collector{state: state.New(options.Args), export: options.Export, report: options.Report, running: options.Running, ending: options.Ending}
	c.counters = newCounters()
	c.runner = inspect.NewRunner(options.Inspector, options.Args)
	c.state.ShowArgs(options.ShowArgs)
	if !options.Tracing.OneTrace {
		c.roles = role.New(c.state, c.runner)
	}
	host := lookup.New(c.runner)
	c.jobs = membership.New(c.state, host, membership.Options{OneJob: options.Tracing.OneTrace, Variables: options.Tracing.JobVariables})
	c.spans = tracing.NewBuilder(c.state, host, options.Tracing)
	log := newLogger(c.state, c.runner, options.Log)
	hangAfter := cmp.Or(options.HangAfter, DefaultHangAfter)
	if options.OnlyTrouble {
		c.spans.KeepOnlyTrouble(hangAfter + time.Second)
	}
	c.rules = finding.NewEngine(c.state, c.runner, finding.Options{
		HangAfter: hangAfter, StallAfter: options.StallAfter, Waited: c.spans.Waited, Muted: options.Muted,
		Found: func(r *finding.Report) {
			c.counters.Findings[string(r.Kind)]++
			found := c.spans.FoundSpan(r)
			if !options.UnloggedFindings {
				log.found(found)
			}
		},
	})
	c.spans.ExplainWith(c.rules)
	for _, o := range c.observers(log) {
		c.state.Observe(o)
	}

	err := source.Run(ctx, c.handle)
	c.shutDown()
	log.close(c.stats())
	return err
}

// shutDown stops the parts in the order in which they feed each other: looks, rules, the state, spans.
func (c *collector) shutDown() {
	// Rules start their looks at a tick, and the last events have had none.
	c.tick(c.state.Now())

	// Two rounds, since the answer to a look can start a rule's timer, and a timer can ask for another look.
	c.runner.Wait(finalLookTimeout)
	c.rules.Conclude()
	c.runner.Wait(finalLookTimeout)
	c.runner.Cancel() // a look that fails can start a timer too
	c.rules.Conclude()

	// Findings go under their processes' spans, so what still runs is ended only now.
	c.state.Stop()
	// No more findings can come, so no span need be held back.
	c.spans.Stop()
	c.flush()
}

// observers lists every observer of the state, in the order in which they hear of each change.
// No constructor registers one, so this list alone decides the order.
func (c *collector) observers(log *logger) []state.Observer {
	var roles, agentEnds state.Observer = state.NopObserver{}, state.NopObserver{}
	if c.roles != nil {
		roles, agentEnds = c.roles, c.roles.AgentEnds()
	}
	return slices.Concat(
		[]state.Observer{
			c.counters,
			// Decides which process is the agent, so it precedes every observer that asks.
			roles,
			// Decides which job each process is in.
			c.jobs,
			// Asks the rules what an ending process waited for, which they forget once they hear of its end.
			c.spans,
			log,
		},
		c.rules.Observers(),
		// Hands the role back to a supervisor, once all the others have seen the agent end as the agent.
		[]state.Observer{agentEnds},
	)
}

func (c *collector) handle(e event.Event) {
	if tick, ok := e.(*event.Tick); ok {
		if !c.hasTicked { // what the source has adopted is known only now
			c.hasTicked, c.reported = true, time.Time{}
		}
		c.wallOffset = tick.WallOffset
		c.tick(tick.Time)
		if tick.Idle {
			c.runner.Wait(idleLookTimeout)
			c.flush()
		}
		return
	}
	if at := e.Head().Time; c.isTickDue(at) {
		c.tick(at)
	}
	c.eventsSinceTick++
	c.counters.Events++
	c.state.Apply(e)
	// Titles, variables and new files change no state, so no observer hears of them.
	c.jobs.Consider(e)
	if c.roles != nil {
		c.roles.Consider(e)
	}
}

func (c *collector) isTickDue(at time.Time) bool {
	isBatchFull := c.eventsSinceTick >= liveBatch || c.eventsSinceTick >= recordedBatch && !c.runner.IsLive()
	return isBatchFull || at.Sub(c.ticked) >= tickAfter
}

func (c *collector) tick(at time.Time) {
	c.ticked, c.eventsSinceTick = at, 0
	c.state.Apply(&event.Tick{Header: event.Header{Time: at}})
	c.runner.Poll()
	c.flush()
	c.answerEnding()
	c.reportIfDue(at)
}

func (c *collector) answerEnding() {
	select {
	case request := <-c.ending:
		c.rules.MuteAll()
		request <- c.pids()
	default:
	}
}

func (c *collector) reportIfDue(at time.Time) {
	if at.Sub(c.reported) < time.Second {
		return
	}
	c.reported = at
	if c.running != nil && c.runner.IsLive() {
		c.running(c.spans.Running(c.wallOffset))
	}
	if c.report != nil {
		c.report(c.stats())
	}
}

// pids lists the traced processes, parents first, so that no parent outlives its child to start another child.
func (c *collector) pids() (pids []int) {
	for _, p := range slices.SortedFunc(c.state.Processes(), state.ByBirth) {
		pids = append(pids, p.ID.PID)
	}
	return pids
}

func (c *collector) flush() {
	if spans := c.spans.Take(c.wallOffset); len(spans) > 0 {
		c.counters.exported(spans)
		if c.export != nil {
			c.export(spans)
		}
	}
}
