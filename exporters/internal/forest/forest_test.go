package forest

import (
	"slices"
	"strings"
	"testing"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

// shape writes trees as "a(b c)".
func shape(nodes []*Node) string {
	var parts []string
	for _, n := range nodes {
		if len(n.Children) == 0 {
			parts = append(parts, n.Name)
		} else {
			parts = append(parts, n.Name+"("+shape(n.Children)+")")
		}
	}
	return strings.Join(parts, " ")
}

func names(spans []*span.Span) string {
	var all []string
	for _, s := range spans {
		all = append(all, s.Name)
	}
	return strings.Join(all, " ")
}

func lasting(d time.Duration, s *span.Span) *span.Span {
	s.End = s.Start.Add(d)
	return s
}

// copyIn makes a copy, in a snapshot with this number, of a span of trace 1.
func copyIn(snapshot int, name string, id, parent int) *span.Span {
	s := st.InTrace(snapshot, st.New(span.KindProcess, name, id, parent, span.Snapshot.Bool(true)))
	return st.Linked(lasting(time.Duration(snapshot)*time.Second, s), span.CopyOf, st.Ref(1, id))
}

func TestBuild(t *testing.T) {
	p := st.Process
	unlinked := copyIn(2, "a'", 1, 0)
	unlinked.Links = nil
	for _, c := range []struct {
		name, want string
		spans      []*span.Span
	}{
		{"order of start", "a(b(d) c)", []*span.Span{p("d", 4, 2), p("c", 3, 1), p("b", 2, 1), p("a", 1, 0)}},
		{"missing parent", "a b", []*span.Span{p("b", 2, 9), p("a", 1, 0)}},
		{"same id in another trace", "a b", []*span.Span{p("a", 1, 0), st.InTrace(2, p("b", 2, 1))}},
		{"linked trace", "a(b)", []*span.Span{p("a", 1, 0), st.Linked(st.InTrace(2, p("b", 2, 0)), span.ChildOf, st.Ref(1, 1))}},
		{"cycles", "a(b(c)) d", []*span.Span{p("c", 3, 2), p("b", 2, 1), p("a", 1, 3), p("d", 4, 4)}},
		{"delivered twice", "a", []*span.Span{p("a", 1, 0), p("a", 1, 0)}},
		{"one id for two", "a(c) b", []*span.Span{p("a", 1, 0), p("b", 1, 0), p("c", 2, 1)}},
		{"findings", "a(pipe_held)", []*span.Span{p("a", 1, 0), st.Finding("x", 2, 1), st.Finding("x", 3, 1), st.Finding("y", 4, 0)}},
		{"finding in a snapshot too", "a(pipe_held)", []*span.Span{
			copyIn(2, "a'", 1, 0), st.InTrace(2, st.Finding("x", 2, 1, span.Snapshot.Bool(true))), st.Finding("x", 2, 1), p("a", 1, 0),
		}},
		{"copy of a real span", "a", []*span.Span{p("a", 1, 0), copyIn(2, "a'", 1, 0)}},
		{"copy without a link", "a", []*span.Span{p("a", 1, 0), unlinked}},
		{"latest copy", `a"`, []*span.Span{copyIn(2, "a'", 1, 0), copyIn(3, `a"`, 1, 0)}},
		{"copy in its context", "a a'(b')", []*span.Span{p("a", 1, 0), copyIn(2, "a'", 1, 0), copyIn(2, "b'", 2, 1)}},
		{"copy as a parent", "a'(b)", []*span.Span{p("b", 2, 1), copyIn(2, "a'", 1, 0)}},
	} {
		if got := shape(Build(c.spans)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestGraft(t *testing.T) {
	spans := []*span.Span{
		st.Process("exited", 2, 1), st.Process("sibling", 4, 1),
		copyIn(2, "agent'", 1, 0), copyIn(2, "exited'", 2, 1), copyIn(2, "daemon'", 3, 2),
		copyIn(3, `agent"`, 1, 0), st.InTrace(2, st.Finding("x", 5, 2, span.Snapshot.Bool(true))),
	}
	spans[5].Start = spans[5].Start.Add(time.Millisecond)
	roots := Build(Graft(spans))
	if got, want := shape(roots), `agent"(exited(daemon' pipe_held) sibling)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := roots[0].Start, spans[2].Start; !got.Equal(want) {
		t.Errorf("the agent starts at %v, want its earliest copy's %v", got, want)
	}
}

func TestFilter(t *testing.T) {
	spans := []*span.Span{
		st.Process("root", 1, 0), st.Process("sh", 2, 1), lasting(time.Second, st.Process("daemon", 3, 2)), st.Process("sibling", 4, 1),
		st.InTrace(2, st.Process("job", 5, 0, semconv.ProcessParentPID(3))),
		st.InTrace(3, st.New(span.KindListen, "listen", 6, 0, semconv.ProcessPID(3))),
		st.InTrace(4, st.Process("reuse", 5000, 0, semconv.ProcessParentPID(3))),
		st.InTrace(5, st.Process("stranger", 7, 0, span.AgentPID.Int(99))),
		st.InTrace(6, st.Finding("x", 8, 0, span.FindingVictim.Int(7), span.FindingCulprit.Int(3))),
	}
	for pid, want := range map[int64]string{
		st.AgentPID: "root sh daemon sibling job listen reuse pipe_held",
		2:           "sh daemon job listen pipe_held",
		4:           "sibling",
		7:           "stranger pipe_held",
		99:          "stranger",
		1234:        "",
		0:           "",
	} {
		if got := names(Filter(spans, pid)); got != want {
			t.Errorf("pid %d: got %q, want %q", pid, got, want)
		}
	}
}

func TestPrune(t *testing.T) {
	spans := []*span.Span{
		st.Process("early", 2, 1), st.Process("other", 3, 1), st.Fail(st.Process("failure", 5, 4), "1"),
		st.Process("parent", 4, 1), st.Process("root", 1, 0),
	}
	for limit, want := range map[int]string{2: "parent root", 3: "failure parent root", 4: "early failure parent root"} {
		if got := names(Prune(slices.Clone(spans), limit)); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}
