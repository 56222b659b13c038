package bpf

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/event"
)

// clockNoise is the most by which two readings of the clocks may differ without a step.
const clockNoise = 2 * time.Millisecond

// clock turns the probes' time, which counts from boot and through a suspend, into event time.
type clock struct {
	boot       time.Time
	wallOffset time.Duration
}

func newClock() *clock {
	for {
		if boot, ok := bootTime(); ok {
			return &clock{boot: boot}
		}
	}
}

func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // can't fail for this clock
	return time.Duration(now.Nano())
}

// bootTime is by today's wall clock. It fails if the thread was held up between readings.
func bootTime() (time.Time, bool) {
	before, wall, after := sinceBoot(), time.Now().Round(0), sinceBoot()
	return wall.Add(-before), after-before < clockNoise/2
}

func (c *clock) at(nanoseconds uint64) time.Time { return c.boot.Add(time.Duration(nanoseconds)) }

func (c *clock) now() time.Time { return c.boot.Add(sinceBoot()) }

func (c *clock) tick(at time.Time) *event.Tick {
	if boot, ok := bootTime(); ok && (boot.Sub(c.boot)-c.wallOffset).Abs() > clockNoise {
		c.wallOffset = boot.Sub(c.boot)
	}
	return &event.Tick{Header: event.Header{Time: at}, WallOffset: c.wallOffset}
}
