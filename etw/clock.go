package etw

import "time"

const (
	// clockNoise is how far the wall clock, which may move only every 15.6 ms, can stray without a step.
	clockNoise = 20 * time.Millisecond
	// heldUp is the most that a believable reading of both clocks takes.
	heldUp = 2 * time.Millisecond
)

// wallClock follows only steps and drift. Following noise would shift the spans of one job unequally.
type wallClock struct{ offset time.Duration }

// observe takes a reading of the wall clock, made between two of event time.
func (c *wallClock) observe(before, wall, after time.Time) {
	if offset := wall.Sub(before); after.Sub(before) < heldUp && (offset-c.offset).Abs() > clockNoise {
		c.offset = offset
	}
}
