package etw

import (
	"testing"
	"time"

	"github.com/kinspan/kinspan/etw/etwtest"
)

func TestWallClockFollowsStepsButNotNoise(t *testing.T) {
	var clock wallClock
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
		clock.observe(etwtest.Began, etwtest.Began.Add(c.ahead), etwtest.Began.Add(c.took))
		if clock.offset != c.want {
			t.Errorf("%s: the offset is %v, want %v", c.name, clock.offset, c.want)
		}
	}
}
