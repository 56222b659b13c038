package tree

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kinspan/kinspan/collector/span"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

func TestFinalPrintsFindingsFirstAndTheSameTreeLast(t *testing.T) {
	var out strings.Builder
	f := NewFinal(&out, Options{})
	must(t, f.Send(t.Context(), everything()))
	trees, finding, _ := strings.Cut(render(t, everything(), Options{}), "\n▲")
	if finding = "▲" + finding; out.String() != finding {
		t.Errorf("before Close:\n%s", &out)
	}
	must(t, f.Close(t.Context()))
	if diff := cmp.Diff(finding+"\n"+trees+"\n1 finding, in full above:\n▲ pipe_held  rspamd holds the pipe.\n", out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestFinalKeepsFailuresPastItsLimit(t *testing.T) {
	var out strings.Builder
	f := NewFinal(&out, Options{})
	for i := range 3 * maxHeld {
		spans := []*span.Span{st.Process("true", i+10, 1)}
		if i == 2*maxHeld {
			spans = append(spans, st.Fail(st.Process("cc", 99_001, 99_000), "EIO"), st.Process("make", 99_000, 1))
		}
		must(t, f.Send(t.Context(), spans))
		if len(f.spans) > 2*maxHeld {
			t.Fatalf("holding %d spans", len(f.spans))
		}
	}
	must(t, f.Send(t.Context(), []*span.Span{st.Process("sh", 1, 0)}))
	must(t, f.Close(t.Context()))
	for _, want := range []string{"\nsh ", "\n├─ 9,997 × true ", "\n└─ make ", "\n   └─ cc ", "20,003 spans left out", "--output"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestFinalRecapIsShort(t *testing.T) {
	var out strings.Builder
	f := NewFinal(&out, Options{})
	for i := range maxRecap + 2 {
		must(t, f.Send(t.Context(), []*span.Span{st.Finding(fmt.Sprint("daemon", i), i+1, 0)}))
	}
	must(t, f.Close(t.Context()))
	if !strings.HasSuffix(out.String(), "daemon9 holds the pipe.\n… and 2 more\n") {
		t.Error(out.String())
	}
}

func BenchmarkFinal(b *testing.B) {
	spans := st.Typical(5 * maxHeld)
	for b.Loop() {
		f := NewFinal(io.Discard, Options{})
		must(b, f.Send(b.Context(), spans))
		must(b, f.Close(b.Context()))
	}
	b.ReportMetric(float64(b.N*len(spans))/b.Elapsed().Seconds(), "spans/s")
}
