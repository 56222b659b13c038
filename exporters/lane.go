package exporters

import (
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/spool"
)

// wholeTries is how many refusals in a row, about two seconds' worth, are taken for a busy backend.
const wholeTries = 4

// laneState says how a lane's last batch ended. It is zero until there has been one.
type laneState int

const (
	// laneMoving got rid of some of the batch.
	laneMoving laneState = iota + 1
	// laneStuck had all of it refused.
	laneStuck
	// laneAbandoned was stuck at exit while new spans got through, and is left for the next run.
	laneAbandoned
)

// lane is one lane of the spool, with the batch that is out from it.
type lane struct {
	id    spool.Lane
	state laneState
	batch bisection
	retry *retrySchedule
	// refusals counts from when the backend was last seen to recover.
	refusals int
}

func newLane(id spool.Lane) *lane { return &lane{id: id, retry: newRetrySchedule()} }

// refuse notes that the backend refused the current part. That is retried whole a few times, and then in halves.
func (l *lane) refuse() {
	l.refusals++
	if l.batch.splits == 0 && l.refusals <= wholeTries {
		l.retry.backOff()
		return
	}
	l.batch.split()
}

// finish ends the batch, and returns the spans that were refused.
func (l *lane) finish() []*span.Span {
	l.state = laneStuck
	if l.batch.progressed() {
		l.state = laneMoving
	}
	refused := l.batch.leftovers()
	if len(refused) > 0 {
		l.retry.backOff()
	}
	l.batch = bisection{}
	return refused
}
