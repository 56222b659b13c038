package decode

import (
	"errors"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/record"
	"github.com/kinspan/kinspan/internal/wallclock"
)

// maxTimeJump is far above the gap between two ticks.
const maxTimeJump = 10 * time.Second

// clock turns the records' time since boot into event time.
type clock struct {
	boot, now time.Time
	wall      wallclock.Follower
	// skippedTime is the time of the last record, if that was skipped for being too far ahead.
	skippedTime time.Time
	// started is set once a run of the script has begun.
	started bool
}

// advance moves the clock, which never goes back. One garbled digit could make every process
// look old, so a large jump counts only if the wall clock or the next record confirms it.
func (c *clock) advance(r *record.Record) error {
	at, skipped := c.boot.Add(time.Duration(r.Nanoseconds)), c.skippedTime
	c.skippedTime = time.Time{}
	if !at.After(c.now) {
		return nil
	}
	near := func(t time.Time) bool { return at.Sub(t).Abs() <= maxTimeJump }
	plausible := near(c.now) || near(skipped) || r.Has("wall") && near(c.fromWall(r))
	if !plausible {
		c.skippedTime = at
		return errors.New("its time is too far ahead")
	}
	c.now = at
	return nil
}

// start sets the clock by a hello record, and reports whether the script has run before.
func (c *clock) start(r *record.Record) (restarted bool) {
	restarted = c.started
	if !restarted {
		c.now, c.started = wallTime(r), true
	} else if resumed := c.fromWall(r); resumed.After(c.now) {
		c.now = resumed
	}
	c.boot = c.now.Add(-time.Duration(r.Nanoseconds))
	return restarted
}

// tick follows any step of the wall clock.
func (c *clock) tick(r *record.Record) *event.Tick {
	c.wall.Observe(c.now, wallTime(r))
	return &event.Tick{Header: event.Header{Time: c.now}, WallOffset: c.wall.Offset()}
}

// fromWall converts a record's wall time to event time.
func (c *clock) fromWall(r *record.Record) time.Time { return wallTime(r).Add(-c.wall.Offset()) }

func wallTime(r *record.Record) time.Time { return time.Unix(0, r.Int64("wall")) }
