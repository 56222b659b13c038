// Package collector joins the parts between a source and the exporters:
// events change the state, and changes of state become spans and findings.
package collector

import (
	"cmp"
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/collector/tracing"
)

// A source that sends no ticks, such as a recording, gets one after this long or this many events.
const (
	tickAfter       = 250 * time.Millisecond
	tickAfterEvents = 16_384
)

// DefaultHangAfter is the HangAfter that applies if none is given.
const DefaultHangAfter = 5 * time.Second

// lastLook is how long inspection may hold up the end of a run.
const lastLook = time.Second

// Options configure a run of the collector.
type Options struct {
	Args    redact.Mode
	Tracing tracing.Options
	// HangAfter is how long something must be stuck to be a finding.
	HangAfter time.Duration
	// Inspector is nil for a recording.
	Inspector event.Inspector
	Log       zerolog.Logger
	// Export is given each batch of spans, on the goroutine that called Run.
	Export func([]*span.Span)
}

type collector struct {
	state      *state.State
	desk       *inspect.Desk
	spans      *tracing.Builder
	export     func([]*span.Span)
	wallOffset time.Duration
	ticked     time.Time
	unticked   int
}

// Run collects until the source returns, and then ends whatever is still open.
func Run(ctx context.Context, source event.Source, options Options) error {
	c := &collector{state: state.New(options.Args), export: options.Export}
	c.desk = inspect.NewDesk(options.Inspector, options.Args)
	c.spans = tracing.New(c.state, c.desk, options.Tracing)
	log := newJournal(c.state, options.Log)
	rules := finding.New(c.state, c.desk, cmp.Or(options.HangAfter, DefaultHangAfter), func(r *finding.Report) {
		c.spans.Found(r)
		log.found(r)
	})

	err := source.Run(ctx, c.handle)
	// Answers can lead to verdicts, and verdicts to questions.
	c.tick(c.state.Now())
	c.desk.Settle(lastLook)
	rules.Conclude()
	c.desk.Settle(lastLook)
	c.state.Stop()
	c.flush()
	log.close()
	return err
}

func (c *collector) handle(e event.Event) {
	if tick, ok := e.(*event.Tick); ok {
		c.wallOffset = tick.WallOffset
		c.tick(tick.Time)
		return
	}
	if at := e.Head().Time; at.Sub(c.ticked) >= tickAfter || c.unticked >= tickAfterEvents {
		c.tick(at)
	}
	c.unticked++
	c.state.Apply(e)
}

func (c *collector) tick(at time.Time) {
	c.ticked, c.unticked = at, 0
	c.state.Apply(&event.Tick{Header: event.Header{Time: at}})
	c.desk.Turn()
	c.flush()
}

func (c *collector) flush() {
	if spans := c.spans.Take(c.wallOffset); len(spans) > 0 {
		c.export(spans)
	}
}
