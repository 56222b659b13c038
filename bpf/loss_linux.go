package bpf

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// missesEvery spaces out the system calls that ask for skipped runs.
const missesEvery = time.Second

// lossWatch notices when the probes have dropped something.
type lossWatch struct {
	probes         *probes
	clock          *clock
	checked, asked time.Time
	dropped        [traceLossLOSSES]uint64
	missed         uint64
}

var lossPlaces = [traceLossLOSSES]string{
	traceLossLOSS_RING_FULL: "ring", traceLossLOSS_TRACED_FULL: "traced_set", traceLossLOSS_REENTRY: "reentry",
}

// check returns what was lost since the last call.
func (w *lossWatch) check(now time.Time) (losses []*event.Lost) {
	note := func(place string, seen *uint64, total uint64, since time.Time) {
		if total > *seen {
			losses = append(losses, &event.Lost{Header: event.Header{Time: now}, Place: place, Count: total - *seen, Since: since, Until: w.clock.now()})
			*seen = total
		}
	}
	var totals [traceLossLOSSES]uint64
	_ = w.probes.Losses.Get(&totals)
	for i, total := range totals {
		note(lossPlaces[i], &w.dropped[i], total, w.checked)
	}
	if w.checked = now; now.Sub(w.asked) >= missesEvery {
		note(lossPlaces[traceLossLOSS_REENTRY], &w.missed, w.misses(), w.asked)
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
