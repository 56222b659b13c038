package tracing

import (
	"time"

	"github.com/kinspan/kinspan/collector/internal/membership"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// What an agent does between its jobs goes in one trace, until the agent pauses or the trace has lasted longestActivity.
const activityPause, longestActivity = 45 * time.Second, 5 * time.Minute

// activitySpans gathers the connects, pipes and ACL writes of a long-lived process under one root for each burst.
type activitySpans struct {
	state *state.State
	out   *outbox
	open  map[*state.Process]*activity
}

type activity struct {
	// node is nil until there is something to gather.
	node   *job.Node
	latest time.Time
}

// nodeBelow places a span of p's that has just ended, and is too small for a trace of its own.
func (as *activitySpans) nodeBelow(p *state.Process, since time.Time) *job.Node {
	if !membership.IsLongLived(p, since) {
		return p.Node.Child(since)
	}
	a, isBusy := as.open[p]
	if !isBusy { // the first span of a burst may be the only one, so it gets no activity span above it
		as.open[p] = &activity{latest: as.state.Now()}
		return newRoutine(since)
	}
	if a.node == nil {
		a.node = newRoutine(since)
	}
	a.latest = as.state.Now()
	if since.Before(a.node.Since) {
		a.node.Since = since
	}
	return a.node.Child(since)
}

func newRoutine(since time.Time) *job.Node {
	node := job.New(since)
	node.Job.Routine = true
	return node
}

func (as *activitySpans) endOld() {
	now := as.state.Now()
	for p, a := range as.open {
		if now.Sub(a.latest) >= activityPause || p.Ending != state.Alive {
			as.end(p)
		} else if a.node != nil && now.Sub(a.node.Since) >= longestActivity {
			as.finish(p, a)
		}
	}
}

func (as *activitySpans) end(p *state.Process) {
	if a := as.open[p]; a != nil {
		delete(as.open, p)
		as.finish(p, a)
	}
}

func (as *activitySpans) finish(p *state.Process, a *activity) {
	if a.node != nil {
		as.out.finish(as.out.newSpan(span.KindActivity, p.Name()+" activity", p, 0), a.node, a.latest)
		a.node = nil
	}
}
