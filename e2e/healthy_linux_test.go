package e2e

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// suspicionLasts is long enough for any rule to have spoken at --hang-after 1s. Silence has no event to wait for.
const suspicionLasts = 2500 * time.Millisecond

func TestHealthyWorkGivesNoFinding(t *testing.T) {
	t.Parallel()
	together(t, scenesOf("healthy"), func(t *testing.T, name string) {
		box := newSandbox(t)
		run, _ := box.startScene("healthy", name)
		agent := run.agentPID()
		late := box.watch("--pid", fmt.Sprint(agent), "--hang-after", "1s")
		time.Sleep(suspicionLasts)

		equal(t, "findings of why", box.whyJSON(agent), nil)
		noFindings(t, "a late watch", late.stop().spans)
		run.signal(unix.SIGTERM)
		noFindings(t, "the run", withoutSlowStarts(t, run.finish().spans))
	})
}
