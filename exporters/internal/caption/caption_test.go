package caption

import (
	"testing"

	"github.com/kinspan/kinspan/collector/span"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

func TestOutcomeOfACopy(t *testing.T) {
	snapshot := span.Snapshot.Bool(true)
	for want, s := range map[string]*span.Span{
		"still running":      st.New(span.KindProcess, "daemon", 1, 0, snapshot),
		"waiting for pipe 7": st.New(span.KindProcess, "reader", 1, 0, snapshot, span.WaitingFor.String("pipe 7")),
		"exit 0":             st.Process("exited ancestor", 1, 0, snapshot),
	} {
		if got := Of(s).Outcome; got != want {
			t.Errorf("%s: got %q, want %q", s.Name, got, want)
		}
	}
}
