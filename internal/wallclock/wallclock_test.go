package wallclock

import (
	"testing"
	"time"
)

func TestWallClockFollowsStepsButNotNoise(t *testing.T) {
	clock, began := Follower{Noise: 20 * time.Millisecond, HeldUp: 2 * time.Millisecond}, time.Unix(1_700_000_000, 0)
	for _, c := range []struct {
		name              string
		ahead, took, want time.Duration
	}{
		{name: "a coarse clock", ahead: -15600 * time.Microsecond},
		{name: "a thread that was held up", ahead: time.Second, took: time.Second},
		{name: "a step", ahead: time.Hour, want: time.Hour},
		{name: "noise after it", ahead: time.Hour + 15*time.Millisecond, want: time.Hour},
		{name: "a step back", ahead: -time.Minute, want: -time.Minute},
	} {
		clock.ObserveBetween(began, began.Add(c.ahead), began.Add(c.took))
		if clock.Offset() != c.want {
			t.Errorf("%s: the offset is %v, want %v", c.name, clock.Offset(), c.want)
		}
	}
}
