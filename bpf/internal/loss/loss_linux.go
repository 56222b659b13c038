// Package loss notices when the probes have dropped a record or missed a run.
package loss

import (
	"time"

	"github.com/kinspan/kinspan/bpf/internal/clock"
	"github.com/kinspan/kinspan/bpf/internal/gen"
	"github.com/kinspan/kinspan/bpf/internal/loader"
	"github.com/kinspan/kinspan/collector/event"
)

// Reading the counts of skipped runs takes a system call for each program, so it is done seldom while idle. While
// records arrive it is done often, so that a loss is known before a rule acts on those records.
const missesEvery, idleMissesEvery = 100 * time.Millisecond, 10 * time.Second

// Monitor reads the probes' counters of loss.
type Monitor struct {
	probes            *loader.Probes
	clock             *clock.Clock
	asked             time.Time
	dropped           [gen.TraceLossLOSSES]uint64
	missed, missedTCP uint64
	// connecting are the traced connects that await their outcome.
	connecting map[event.Object]bool
}

var places = [gen.TraceLossLOSSES]string{
	gen.TraceLossLOSS_RING_FULL: "ring", gen.TraceLossLOSS_TRACED_FULL: event.PlaceTracedSet, gen.TraceLossLOSS_REENTRY: "reentry",
}

// NewMonitor starts from counts of zero.
func NewMonitor(probes *loader.Probes, c *clock.Clock) *Monitor {
	return &Monitor{probes: probes, clock: c, connecting: map[event.Object]bool{}}
}

// Observe must be given each event, to know which connects are pending.
func (m *Monitor) Observe(e event.Event) {
	switch e := e.(type) {
	case *event.Connect:
		if e.Pending {
			m.connecting[e.Socket] = true
		}
	case *event.Connected:
		delete(m.connecting, e.Socket)
	}
}

// Check returns what was lost since the last call.
func (m *Monitor) Check(now, lastRecord time.Time) (losses []*event.Lost) {
	note := func(place gen.TraceLoss, count uint64) {
		if count > 0 {
			losses = append(losses, &event.Lost{Header: event.Header{Time: now}, Place: places[place], Count: count, Until: m.clock.Now()})
			clear(m.connecting)
		}
	}
	totals := m.dropped
	_ = m.probes.Losses.Get(&totals)
	for place, total := range totals {
		note(gen.TraceLoss(place), advance(&m.dropped[place], total))
	}
	if waited := now.Sub(m.asked); waited >= idleMissesEvery || waited >= missesEvery && lastRecord.After(m.asked) {
		missedTCP, missed := m.probes.Misses()
		// On a busy server, packets for other sockets often interrupt on_tcp. A miss
		// can only lose the outcome of a pending connect.
		ofTCP := min(advance(&m.missedTCP, missedTCP), uint64(len(m.connecting)))
		note(gen.TraceLossLOSS_REENTRY, ofTCP+advance(&m.missed, missed))
		m.asked = now
	}
	return losses
}

// advance moves seen up to total, and returns by how much.
func advance(seen *uint64, total uint64) (by uint64) {
	if total > *seen {
		by, *seen = total-*seen, total
	}
	return by
}
