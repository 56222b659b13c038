package finding

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/state"
)

const (
	// A job is first looked at when it is firstLookAt old, and then at gaps that grow while nothing changes.
	firstLookAt    = time.Second
	minGap, maxGap = 400 * time.Millisecond, 30 * time.Second
	// busyGap is the most that a job's gap grows to while its processes come and go.
	busyGap = 2 * time.Second
	// Routine looks at all jobs together take at most one part in dutyShare of the time.
	dutyShare = 50
	// lateAfter is how long a look may take, with its time in the queue.
	lateAfter = 2 * time.Second
)

// Ticked starts a look at each job that is due for one.
func (m *monitor) Ticked() {
	for _, w := range m.jobs {
		if !w.isBeingLookedAt() && m.isDue(w) {
			m.look(w)
		}
	}
}

func (w *watched) isBeingLookedAt() bool { return w.pending || w.running.Load() }

func (m *monitor) isDue(w *watched) bool {
	switch now := m.now(); {
	case w.isWantedBy(now):
		return true
	case m.e.runner.IsIntrusive(): // no routine looks
		return false
	case w.looked.IsZero():
		return now.Sub(w.root.Started) >= firstLookAt
	default:
		return now.Sub(w.looked) >= m.gap(w)
	}
}

// isWantedBy reports whether a look has been asked for, at or before the given time.
func (w *watched) isWantedBy(at time.Time) bool { return !w.wanted.IsZero() && !w.wanted.After(at) }

// lookAt has p's job looked at in this tick, however recent the last look was.
func (m *monitor) lookAt(p *state.Process) {
	if w := m.of(p); w != nil {
		w.wanted = m.now()
	}
}

// scheduleConfirmation asks for a look as soon as one could confirm a suspect of s.
func (m *monitor) scheduleConfirmation(w *watched, s *sample) {
	for _, found := range s.suspects {
		wasConfirmed := s.thorough && found.isConfirmableAt(s.at)
		if wasConfirmed || m.isReported(found) {
			continue
		}
		if at := found.confirmableAt(); !w.isWantedBy(at) {
			w.wanted = at
		}
	}
}

// canConfirm reports whether a look now could make a new finding of a suspect. Only such a look is worth making thorough.
func (m *monitor) canConfirm(w *watched) bool {
	return w.last != nil && slices.ContainsFunc(w.last.suspects, func(found *suspect) bool {
		return found.isConfirmableAt(m.now()) && !m.isReported(found)
	})
}

// isReported is true until the suspect's finding is due to be repeated.
func (m *monitor) isReported(found *suspect) bool { return m.e.isRepeat(found.Kind, found.cause) }

// isQuiet reports whether the job has had a look, and since then has neither been touched nor been wanted for another.
func (w *watched) isQuiet() bool {
	return w.last != nil && w.touched.Before(w.last.at) && w.wanted.IsZero()
}

// gap is the time between two routine looks.
func (m *monitor) gap(w *watched) time.Duration {
	least := min(max(w.looked.Sub(w.root.Started)/30, minGap), busyGap)
	if w.group.IsAgent {
		least = max(least, firstLookAt, m.e.hangAfter/2)
	}
	return min(max(w.looked.Sub(w.changed)/8, least, dutyShare*m.cost), maxGap)
}

// recordCost notes how long a look took, which gap uses to keep all looks within dutyShare.
func (m *monitor) recordCost(w *watched, s *sample, took, waited time.Duration) {
	// One slow look is more likely a busy host than a costly job.
	cost := min(took, 2*w.cost+time.Millisecond)
	m.cost, w.cost = m.cost+cost-w.cost, cost
	if waited > lateAfter {
		m.e.state.Capped("late_looks", "a look at a job took over 2 s, so a short hang may have been missed")
	}
	if s.skipped {
		m.e.state.Capped("partial_looks", "a look left some descriptors or threads unread, so a hang may be missed or lack its holder")
	}
}
