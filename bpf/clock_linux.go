package bpf

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/internal/wallclock"
)

// clockNoise is the most by which two readings of the clocks may differ without a step.
// A reading that takes heldUp is not believed.
const clockNoise, heldUp = 2 * time.Millisecond, time.Millisecond

// clock turns the probes' time, which counts from boot and through a suspend, into event time.
type clock struct {
	boot time.Time
	wall wallclock.Follower
}

func newClock() *clock {
	for {
		if before, wall, after := sinceBoot(), time.Now().Round(0), sinceBoot(); after-before < heldUp {
			return &clock{boot: wall.Add(-before), wall: wallclock.Follower{Noise: clockNoise, HeldUp: heldUp}}
		}
	}
}

func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // can't fail for this clock
	return time.Duration(now.Nano())
}

func (c *clock) at(nanoseconds uint64) time.Time { return c.boot.Add(time.Duration(nanoseconds)) }

func (c *clock) now() time.Time { return c.boot.Add(sinceBoot()) }

func (c *clock) tick(at time.Time) *event.Tick {
	c.wall.ObserveBetween(c.now(), time.Now(), c.now())
	return &event.Tick{Header: event.Header{Time: at}, WallOffset: c.wall.Offset()}
}
