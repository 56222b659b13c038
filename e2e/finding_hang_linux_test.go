package e2e

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// Each hang is told three times: from its history, by `why`, and by a `watch` that came late.
func TestHangsAreNamedWhileTheyLast(t *testing.T) {
	t.Parallel()
	together(t, scenesOf("hangs"), func(t *testing.T, name string) {
		box := newSandbox(t)
		run, want := box.startScene("hangs", name)
		agent := run.agentPID()
		found := run.awaitSpans("the finding", func(all spans) spans {
			// A slow plugin is also reported at the stages on its way.
			return all.findings().where(func(s *span.Span) bool {
				return s.Name != "plugin_stall" || want.kind != s.Name || strings.Contains(attr(s.Attributes, span.FindingMessage), want.says[0])
			})
		})[0]
		if want.kind != "zombies" {
			checkHangSnapshot(t, run, found)
		}

		if !strings.HasSuffix(name, "_traced") {
			box.awaitWhy(agent, want)
			late := box.watch("--pid", fmt.Sprint(agent), "--hang-after", "1s")
			late.awaitSpans("the finding of a late watch", spans.findings)
			verdict{want.kind, want.victim, want.culprit, nil}.isAllOf(t, late.stop().spans)
		}
		want.isAllOf(t, spansSoFar(t, run.output))
		run.signal(unix.SIGTERM)
		contains(t, run.finish().stderr, attr(found.Attributes, span.FindingKind))
	})
}
