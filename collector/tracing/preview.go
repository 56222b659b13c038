package tracing

import (
	"maps"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	maxRunning = 1000
	// While a job's processes stay the same, its preview is renewed every youngPreviewGap or, from the age of job.Long, every oldPreviewGap.
	youngPreviewGap, oldPreviewGap = 2 * time.Second, 20 * time.Second
)

// previews gives the host's history the spans of the jobs that still run.
type previews struct {
	state     *state.State
	processes *processSpans
	latest    map[*job.Group]preview
}

// preview is a running job's spans, and what they were made from.
type preview struct {
	spans []*span.Span
	of    previewKey
}

type previewKey struct {
	// period is the same for all jobs of similar age, so that they are stored in one go.
	period      time.Time
	pids, execs int
}

// running implements Builder.Running.
func (pv *previews) running(wallOffset time.Duration) (jobs [][]*span.Span) {
	byGroup := membersOf(pv.state, func(*job.Group) bool { return true })
	maps.DeleteFunc(byGroup, func(g *job.Group, members oldestMembers) bool { return members[0].ID.PID != g.PID })
	groups := slices.SortedFunc(maps.Keys(byGroup), func(a, b *job.Group) int { return int(a.Number - b.Number) })
	if len(groups) > maxRunning {
		pv.state.Capped("running_jobs", "the history lists only the oldest 1,000 running jobs, and the others once they end")
		groups = groups[:maxRunning]
	}
	latest := make(map[*job.Group]preview, len(groups))
	for _, g := range groups {
		p, key := pv.latest[g], pv.keyOf(g, byGroup[g])
		if p.of != key {
			p = preview{pv.unfinishedSpans(byGroup[g], wallOffset), key}
		}
		if p.spans[0].Resource.Attributes != nil { // otherwise its container is still being named
			latest[g], jobs = p, append(jobs, p.spans)
		}
	}
	pv.latest = latest
	return jobs
}

func (pv *previews) keyOf(g *job.Group, members oldestMembers) previewKey {
	now, gap := pv.state.Now(), youngPreviewGap
	if now.Sub(g.Started) >= job.Long {
		gap = oldPreviewGap
	}
	key := previewKey{period: now.Truncate(gap)}
	for _, p := range members {
		key.pids, key.execs = key.pids+p.ID.PID, key.execs+p.ExecCount
	}
	return key
}

func (pv *previews) unfinishedSpans(members oldestMembers, wallOffset time.Duration) []*span.Span {
	spans := make([]*span.Span, len(members))
	for i, p := range members {
		s := pv.processes.soFar(p)
		flag(s, span.Unfinished, true)
		s.Start, s.End = p.Node.Since, pv.state.Now()
		p.Node.Preview(s)
		shift(s, wallOffset)
		spans[i] = s
	}
	return spans
}
