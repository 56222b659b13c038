package collector

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/tracing"
)

// DefaultHangAfter is the HangAfter that applies if none is given.
const DefaultHangAfter = 5 * time.Second

// Options configure a run of the collector.
type Options struct {
	Args redact.Mode
	// ShowArgs are programs whose arguments are kept as under redact.Full.
	ShowArgs []string
	Tracing  tracing.Options
	// HangAfter is how long something must be stuck to be a finding.
	HangAfter time.Duration
	// StallAfter is how long a job may go without progress. If 0, it is finding.DefaultStallAfter.
	StallAfter time.Duration
	// OnlyTrouble leaves out the jobs that were quick, and had no failure and no finding.
	OnlyTrouble bool
	// Inspector is nil for a recording.
	Inspector event.Inspector
	Log       zerolog.Logger
	// UnloggedFindings is for a caller that prints the findings itself.
	UnloggedFindings bool
	// Export, if set, is given each batch of spans, on the goroutine that called Run.
	Export func([]*span.Span)
	// Report, if set, is called on the same goroutine: at the first tick, and then about once a second.
	Report func(*Stats)
	// Running, if set, is called just before Report, with what tracing.Builder.Running returns. A recording has no running jobs.
	Running func(jobs [][]*span.Span)
	// Muted findings are neither exported, logged nor counted.
	Muted []finding.Mute
	// Ending is for a caller that is about to end the traced processes.
	// Each request is answered at the next tick, and all later findings are muted.
	Ending <-chan PIDRequest
}

// A PIDRequest is sent the traced processes' pids, parents first. It must have room for that one value.
type PIDRequest = chan<- []int
