package timeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

func millis(at instant) int { return int(at-instantOf(epoch)) / 1000 }

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func holds(m model) (lines []string) {
	for _, r := range m.Rows {
		if r.Holder == nil {
			continue
		}
		for _, h := range r.Holder.Holds {
			lines = append(lines, fmt.Sprintf("%s %s %d-%d %s", r.Name, r.Holder.End, millis(h.Start), millis(h.End), h.Text))
		}
	}
	return lines
}

func parties(m model) (lines []string) {
	for _, p := range m.Findings[0].Parties {
		name := "no row"
		if p.Row != noRow {
			name = m.Rows[p.Row].Name
		}
		lines = append(lines, p.Role+": "+name)
	}
	return lines
}

func TestHolders(t *testing.T) {
	const gain, release = span.EventGain, span.EventRelease
	for name, c := range map[string]struct {
		events     []span.Event
		unfinished bool
		want       []string
	}{
		"writers first": {
			events: []span.Event{
				transfer(1, gain, 1, 3, "read", "create"), transfer(10, gain, 2, 1, "write", "dup"),
				transfer(20, release, 2, 1, "write", "exit"), transfer(30, release, 1, 3, "read", "close"),
			},
			want: []string{"first write 10-20 fd 1 by dup, until exit", "agent read 1-30 fd 3 by create, until close"},
		},
		"reused pid": {
			events: []span.Event{transfer(55, gain, 2, 1, "write", "inherit"), transfer(60, release, 2, 1, "write", "exec")},
			want:   []string{"second write 55-60 fd 1 by inherit, until exec"},
		},
		"lost events": {
			events: []span.Event{transfer(20, release, 2, 1, "write", "exit"), transfer(55, gain, 2, 0, "read", "dup")},
			want:   []string{"first write 10-20 fd 1 (gain not recorded), until exit", "second read 55-60 fd 0 by dup, release not recorded"},
		},
		"still held": {
			events: []span.Event{transfer(5, gain, 9, 2, "write", "scan")}, unfinished: true,
			want: []string{"(unknown) write 5-100 fd 2 by scan, still held"},
		},
		"replaced in place": {
			events: []span.Event{
				transfer(1, gain, 1, 3, "both", "create"), transfer(2, gain, 1, 3, "both", "dup"),
				transfer(2, release, 1, 3, "both", "dup"), transfer(9, release, 1, 3, "both", "close"),
			},
			want: []string{"agent both 1-2 fd 3 by create, until dup", "agent both 2-9 fd 3 by dup, until close"},
		},
	} {
		p := during(0, 100, pipe("pipe", 10, 1, c.events...))
		p.Attributes = append(p.Attributes, span.Unfinished.Bool(c.unfinished))
		elsewhere := during(52, 60, st.Process("on another host", 4, 0, semconv.ProcessPID(2)))
		elsewhere.Resource = &span.Resource{Attributes: span.Attributes{semconv.HostName("build-2")}}
		expect(t, name, holds(newModel([]*span.Span{
			p, elsewhere, during(0, 100, st.Process("agent", 1, 0)), during(10, 20, st.Process("first", 2, 1)),
			during(50, 60, st.Process("second", 3, 1, semconv.ProcessPID(2))),
		}, Options{})), c.want)
	}
}

func TestFindingLeadsToItsParties(t *testing.T) {
	spans := hang()
	expect(t, "by the holders", parties(newModel(spans, Options{})), []string{"victim: salt-minion", "culprit: rspamd", "pipe: pipe stderr"})
	expect(t, "alone", parties(newModel(spans[5:], Options{})), []string{"victim: no row", "culprit: no row"})

	snapshot := append(hang(), copied(spans[3], 1300), copied(spans[5], 1300))
	expect(t, "by its snapshot", parties(newModel(snapshot, Options{}))[2], "pipe: pipe stdout")

	spans[5].Attributes = append(spans[5].Attributes, span.PipeID.String("4010"))
	expect(t, "by its own word", parties(newModel(spans, Options{}))[2], "pipe: pipe stdout")
}

func TestSnapshots(t *testing.T) {
	all := hang()
	snapshot := []*span.Span{
		copied(all[0], 1300, span.WaitingFor.String("pipe 4011")), copied(all[1], 300), copied(all[2], 1300), copied(all[5], 1300),
		during(3300, 3300, st.Finding("rspamd", 21, 1)),
	}
	for name, ended := range map[string][]*span.Span{"while it hangs": {all[1], all[5]}, "afterwards": all} {
		m := newModel(slices.Concat(snapshot, ended), Options{})
		var processes []string
		for _, r := range m.Rows {
			if r.Kind == span.KindProcess {
				processes = append(processes, m.Rows[r.Parent].Name+" > "+r.Name)
			}
		}
		expect(t, name, processes, []string{"tofu (pid 812) > salt-minion", "salt-minion > service", "service > rspamd"})
		expect(t, name, m.Rows[1].Moments, []moment{{instantOf(ms(1300)), "waiting for pipe 4011", true}})
		expect(t, name, []int{len(m.Findings), millis(m.Findings[0].At), millis(m.Findings[0].Last)}, []int{1, 1300, 3300})
	}
}

func TestHeadingCoversItsTrace(t *testing.T) {
	heading := newModel(hang(), Options{}).Rows[0]
	expect(t, "period", []int{millis(heading.Start), millis(heading.End)}, []int{0, 5000})
	expect(t, "size", heading.Outcome, "5 spans")
}

func TestWarnings(t *testing.T) {
	expect(t, "whole", newModel(hang(), Options{}).Warning, "")
	expect(t, "damaged and incomplete",
		newModel([]*span.Span{st.Process("a", 1, 0, span.Incomplete.Bool(true))}, Options{Damaged: true}).Warning,
		"Part of the file could not be read. Events were lost where a span is marked [incomplete].")
}

func TestNamesCannotLeaveTheData(t *testing.T) {
	const name = "</script><!--{{script}}\u202e\x1b"
	plain := string(Page([]*span.Span{st.Process("a", 1, 0)}, Options{}))
	hostile := string(Page([]*span.Span{st.Process(name, 1, 0)}, Options{Title: name}))
	for _, text := range []string{"<", "use strict", "\u202e", "\x1b"} {
		expect(t, fmt.Sprintf("count of %q", text), strings.Count(hostile, text), strings.Count(plain, text))
	}
}

func TestEveryScriptIsInThePage(t *testing.T) {
	entries, err := assets.ReadDir("page")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".js") && !slices.Contains(scripts, entry.Name()) {
			t.Errorf("scripts lacks %s", entry.Name())
		}
	}
}

func BenchmarkPage(b *testing.B) {
	spans, size := jobs(10_000), 0
	for b.Loop() {
		size = len(Page(spans, Options{}))
	}
	b.ReportMetric(float64(size)/1e6, "MB/page")
}
