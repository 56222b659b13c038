package bpf

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// Asking for skipped runs takes a system call for each program. While records
// come, the answer must be known before the rules have judged them.
const missesEvery, idleMissesEvery = 100 * time.Millisecond, 2 * time.Second

// lossWatch notices when the probes have dropped something.
type lossWatch struct {
	probes  *probes
	clock   *clock
	asked   time.Time
	dropped [traceLossLOSSES]uint64
	missed  uint64
}

var lossPlaces = [traceLossLOSSES]string{
	traceLossLOSS_RING_FULL: "ring", traceLossLOSS_TRACED_FULL: "traced_set", traceLossLOSS_REENTRY: "reentry",
}

// check returns what was lost since the last call. The latest record came at busy.
func (w *lossWatch) check(now, busy time.Time) (losses []*event.Lost) {
	note := func(place string, seen *uint64, total uint64) {
		if total > *seen {
			losses = append(losses, &event.Lost{Header: event.Header{Time: now}, Place: place, Count: total - *seen, Until: w.clock.now()})
			*seen = total
		}
	}
	var totals [traceLossLOSSES]uint64
	_ = w.probes.Losses.Get(&totals)
	for i, total := range totals {
		note(lossPlaces[i], &w.dropped[i], total)
	}
	if waited := now.Sub(w.asked); waited >= idleMissesEvery || waited >= missesEvery && busy.After(w.asked) {
		note(lossPlaces[traceLossLOSS_REENTRY], &w.missed, w.misses())
		w.asked = now
	}
	return losses
}

// misses counts the times that the kernel skipped a program because it was
// already running on that CPU.
func (w *lossWatch) misses() (total uint64) {
	for _, hook := range w.probes.hooks {
		if stats, err := hook.Stats(); err == nil {
			total += stats.RecursionMisses
		}
	}
	return total
}
