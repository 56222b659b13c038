package history

import (
	"cmp"
	"database/sql"
	"slices"
	"strings"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/internal/words"
)

// State is how much is known of a job. The values are part of the stored format, and must not change.
type State uint8

const (
	// Partial lacks the span of a first process: either it is yet to come, or the spans are an agent's own activity.
	Partial State = 0
	// Running is a job whose first process is alive.
	Running State = 1
	// Over is a job that has ended or, if it has no outcome, was still running when the collector stopped.
	Over State = 2
)

// The states in SQL, for WHERE or SET. They are literals, since SQLite matches a partial index by its text.
const (
	statePartial = "state = 0"
	stateRunning = "state = 1"
	stateOver    = "state = 2"
)

// maxText bounds a row, whatever a process calls itself.
const maxText = 1000

// Job sums up a job's spans.
type Job struct {
	Number int64
	State  State
	Trace  trace.TraceID
	// Ended is when the job was last seen, if it has no Outcome.
	Started, Ended          time.Time
	Agent                   string
	AgentPID, SupervisorPID int64
	// Pod is NAMESPACE/NAME.
	Pod      string
	PID      int64
	ID, Name string
	Outcome  string
	ExitCode sql.Null[int64]
	Signal   string
	// Explanation is that of the job's first process.
	Explanation string
	// Findings are the findings' kinds, separated by spaces. FindingMessage is the first finding's message.
	Findings, FindingMessage string
	// Incomplete is set if events were lost while it ran.
	Incomplete bool
	// Hung is set while the job has an active hang. It is not stored.
	Hung bool
}

// Why returns the sentence that best explains the job, or "".
func (j *Job) Why() string {
	if j.Outcome == span.OutcomeOK || j.State == Partial {
		return cmp.Or(j.FindingMessage, j.Explanation)
	}
	return cmp.Or(j.Explanation, j.FindingMessage)
}

// add takes in one of the job's spans, which come in any order.
func (j *Job) add(s *span.Span) {
	a := s.Attributes
	kind := a.Text(span.Kind)
	j.Incomplete = j.Incomplete || a.Bool(span.Incomplete)
	if kind == span.KindFinding && !slices.Contains(strings.Fields(j.Findings), s.Name) {
		j.Findings, j.FindingMessage = words.Join(" ", j.Findings, s.Name), cmp.Or(j.FindingMessage, text(a.Text(span.FindingMessage)))
	}
	switch isFirst := kind == span.KindProcess && s.Job.PID != 0 && pidOf(s) == int64(s.Job.PID) && !a.Bool(span.Snapshot); {
	case isFirst && j.State != Over:
		j.takeFirst(s)
	case j.State == Partial && j.Started.IsZero():
		j.takeOrigin(s)
		j.Started, j.Ended, j.Name, j.PID = s.Start, s.End, j.Agent, cmp.Or(int64(s.Job.PID), j.AgentPID)
	case j.State == Partial:
		j.Started, j.Ended = earlier(j.Started, s.Start), later(j.Ended, s.End)
	}
}

func (j *Job) takeFirst(s *span.Span) {
	a := s.Attributes
	j.takeOrigin(s)
	if j.State == Partial || s.Start.Before(j.Started) { // a long job comes an hour at a time
		j.Started = s.Start
	}
	j.State, j.Ended, j.PID = Over, s.End, pidOf(s)
	if a.Bool(span.Continued) {
		j.State = Running
	}
	j.ID, j.Name = text(a.Text(span.JobID)), text(cmp.Or(a.Text(span.JobName), s.Name))
	j.Outcome, j.Signal, j.Explanation = a.Text(span.JobOutcome), a.Text(span.ExitSignal), text(a.Text(span.Explanation))
	code, exited := a.Get(semconv.ProcessExitCodeKey)
	j.ExitCode = sql.Null[int64]{V: code.AsInt64(), Valid: exited}
	if j.Outcome == "" && (exited || j.Signal != "") { // as in a file from before jobs had one
		j.Outcome = span.OutcomeOK
		if s.Failed {
			j.Outcome = span.OutcomeFailed
		}
	}
}

func (j *Job) takeOrigin(s *span.Span) {
	a := s.Attributes
	j.Trace, j.Agent, j.AgentPID, j.SupervisorPID = s.Trace, text(a.Text(span.AgentName)), a.Int(span.AgentPID), a.Int(span.SupervisorPID)
	if s.Resource != nil {
		j.Pod = words.Join("/", s.Resource.Attributes.Text(semconv.K8SNamespaceNameKey), s.Resource.Attributes.Text(semconv.K8SPodNameKey))
	}
}

func pidOf(s *span.Span) int64 { return s.Attributes.Int(semconv.ProcessPIDKey) }

func text(s string) string {
	if len(s) <= maxText {
		return s
	}
	return strings.ToValidUTF8(s[:maxText], "") + "…"
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
