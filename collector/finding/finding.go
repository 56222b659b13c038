// Package finding names the causes of hangs and failures, a file for each rule.
//
// Events suggest and inspection confirms. A false finding is worse than none,
// so where healthy work can look the same, a rule stays silent.
//
// To add a rule, write its file and give it a row: in hang_rules.go if it judges something
// that lasts, as pipe_full.go does, or in failure_rules.go if it judges something that has
// happened, as killed.go does. A rule about something that lasts may also follow events, as
// plugin_stall.go does: see tracker.go.
//
// Apart from Mute and Kind, which collector.Options has, the package is kinspan's own,
// and stays importable only for compatibility.
package finding

import (
	"strconv"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// Kind is a rule's public name.
type Kind string

// Kinds returns every rule's name.
func Kinds() (names []string) {
	for _, row := range hangRules {
		names = append(names, string(row.kind))
	}
	for _, row := range failureRules {
		names = append(names, string(row.kind))
	}
	return names
}

// HangKinds returns the names of the rules whose cause lasts.
func HangKinds() []string { return Kinds()[:len(hangRules)] }

// Finding is one cause, in words.
type Finding struct {
	Kind    Kind
	Message string
	// Culprit is 0 if no process is to blame.
	Victim, Culprit int

	// id is the same for each repeat of a cause.
	id     string
	advice string
	// stage is how far a stalled plugin got, or the kind of wait that a job has stalled on.
	stage string
	// pipe is the number of the pipe that the finding is about, or 0.
	pipe uint64
	// file is the path of the file whose ACL the finding is about, or empty.
	file string
	// cause tells this finding from others of its kind.
	cause string
}

// Attributes are the finding as a span carries it.
func (f *Finding) Attributes() span.Attributes {
	attributes := span.Attributes{
		span.FindingKind.String(string(f.Kind)),
		span.FindingID.String(f.id),
		span.FindingMessage.String(span.Printable(f.Message)),
		span.FindingAdvice.String(span.Printable(f.advice)),
		span.FindingVictim.Int(f.Victim),
	}
	if f.Culprit != 0 {
		attributes = append(attributes, span.FindingCulprit.Int(f.Culprit))
	}
	if f.stage != "" {
		attributes = append(attributes, span.FindingStage.String(f.stage))
	}
	if f.pipe != 0 {
		attributes = append(attributes, span.PipeID.String(strconv.FormatUint(f.pipe, 10)))
	}
	if f.file != "" {
		attributes = append(attributes, semconv.FilePath(span.Valid(f.file)))
	}
	return attributes
}

// Report is a finding and where it belongs.
type Report struct {
	Finding
	// Subject is the process in whose job the finding is shown.
	Subject *state.Process
	// Hang is set if the cause still lasts.
	Hang *Hang
	// Job is the number of the job that the finding's span went in. Whoever makes that span sets it.
	Job int64

	// ended is the victim or the culprit, if that is neither running nor the Subject.
	ended *state.Process
}

// Hang is who and what a hang involves.
type Hang struct {
	// PIDs need not be traced.
	PIDs      []int
	Pipes     []*state.Pipe
	Listeners []*state.Listener
}
