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
	dropped        uint64
	missed         uint64
}

// check returns what was lost since the last call, or nil.
func (w *lossWatch) check(now time.Time) *event.Lost {
	before, since := w.dropped+w.missed, w.checked
	w.checked = now

	var losses [traceLossLOSSES]uint64
	if w.probes.Losses.Get(&losses) == nil {
		w.dropped = losses[traceLossLOSS_RING_FULL] + losses[traceLossLOSS_TRACED_FULL]
	}
	if now.Sub(w.asked) >= missesEvery {
		if missed := w.misses(); missed > w.missed {
			w.missed, since = missed, w.asked
		}
		w.asked = now
	}
	if count := w.dropped + w.missed - before; count > 0 {
		return &event.Lost{Header: event.Header{Time: now}, Count: count, Since: since, Until: w.clock.now()}
	}
	return nil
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
