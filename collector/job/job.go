// Package job decides which trace a span goes in. A job is one trace, until
// that is as large as backends will take; then it continues in another.
//
// It is kinspan's own, and stays importable only for compatibility.
package job

import (
	"sync/atomic"
	"time"
)

// Long is the age from which a job gets snapshots, and counts as trouble unless it is a service.
const Long = 30 * time.Second

// LongestSpan is the age at which a span is continued in a new trace. It is checked each second, so no span reaches an hour.
const LongestSpan = time.Hour - 10*time.Second

// Job is the spans that descend from one root.
type Job struct {
	Number int64
	// Incomplete is set once events were lost while the job ran.
	Incomplete bool
	Started    time.Time
	// Snapshots is no longer counted.
	//
	// Deprecated: A Group has its own schedule.
	Snapshots int
	// Trouble is set once the job is known to be worth keeping, and LeftOut once it was judged not worth keeping.
	Trouble, LeftOut bool
	// Routine is set if the job's long duration does not count as trouble: it is a service, or an agent's own activity.
	Routine bool

	open   int
	newest *traceBudget
}

var lastNumber atomic.Int64

// NewNumber returns a span.Job's number.
func NewNumber() int64 { return lastNumber.Add(1) }

// IsOpen reports whether any of the job's spans is yet to end.
func (j *Job) IsOpen() bool { return j.open > 0 }
