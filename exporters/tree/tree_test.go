package tree

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/caption"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func render(t *testing.T, spans []*span.Span, opts Options) string {
	t.Helper()
	var out strings.Builder
	must(t, Print(&out, spans, opts))
	return out.String()
}

// everything has a span for each way of drawing one.
func everything() []*span.Span {
	process := func(name string, id, parent int, attributes ...attribute.KeyValue) *span.Span {
		return st.New(span.KindProcess, name, id, parent, attributes...)
	}
	root := st.Process("tofu apply", 812, 0, semconv.ProcessCommandArgs("/usr/bin/tofu", "apply", "-auto-approve"))
	root.End = root.Start.Add(6250 * time.Millisecond)
	spans := []*span.Span{
		root,
		st.Process("provider-null", 820, 812, semconv.ProcessCommandArgs("./provider-null")),
		st.New(span.KindListen, "listen /tmp/名前.sock", 821, 820, semconv.ProcessPID(820), span.ListenAccepted.Int(1)),
		st.New(span.KindConnect, "connect /tmp/名前.sock", 822, 812, semconv.ProcessPID(812)),
		st.Fail(st.New(span.KindConnect, "connect [::1]:80", 823, 812, semconv.ProcessPID(812), span.Count.Int(12)), "ECONNREFUSED"),
		st.Fail(process("sh -c", 830, 812, semconv.ProcessExitCode(3), span.Truncated.Bool(true), semconv.ProcessCommandArgs("sh", "-c", "make <redacted>")), "3"),
		st.New(span.KindACL, "acl set /srv/data", 900, 830, semconv.ProcessPID(830), span.ACLEntries.Int(5),
			span.ACLAdded.StringSlice([]string{"user:1000:r--"}), span.ACLRemoved.StringSlice([]string{"user:7:rwx"})),
		st.Fail(process("make", 901, 830, span.ExitSignal.String("SIGKILL"), span.ExitSenderPID.Int(77), span.Incomplete.Bool(true)), "SIGKILL"),
		st.Fail(process("sh (fork)", 902, 830, semconv.ProcessExitCode(127), span.ExecError.String("ENOENT"), span.ExecPath.String("/bin/nope")), "127"),
		st.Fail(process("helper.exe", 903, 812, semconv.ProcessExitCode(0xc0000142), semconv.ProcessCommandLine("helper.exe /q")), "STATUS_DLL_INIT_FAILED"),
		process("rspamd", 904, 812, span.Unfinished.Bool(true)),
		st.Finding("rspamd", 905, 904, semconv.ProcessPID(904), span.FindingVictim.Int(812), span.FindingCulprit.Int(904)),
		st.Finding("rspamd", 906, 904),
		st.InTrace(2, process("cat", 950, 0, span.Snapshot.Bool(true), span.WaitingFor.String("pipe 4711"))),
	}
	for i := range 6 {
		spans = append(spans, st.New(span.KindPipe, "pipe true → sh", 840+2*i, 830), st.Process("true", 841+2*i, 830))
	}
	return spans
}

func TestPrint(t *testing.T) {
	want, err := os.ReadFile("testdata/everything.txt")
	must(t, err)
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r", ""), render(t, everything(), Options{})); diff != "" {
		t.Error(diff)
	}
}

func TestAHangInProgressIsOneTree(t *testing.T) {
	copyOf := func(name string, id, parent int) *span.Span {
		return st.Linked(st.InTrace(2, st.New(span.KindProcess, name, id, parent, span.Snapshot.Bool(true))), span.CopyOf, st.Ref(1, id))
	}
	spans := []*span.Span{st.Process("service", 2, 1), copyOf("minion", 1, 0), copyOf("service", 2, 1), copyOf("rspamd", 3, 2)}
	if got := render(t, spans, Options{}); !regexp.MustCompile(`^snapshot .*\nminion .*\n└─ service .*exit 0\n   └─ rspamd .*\n$`).MatchString(got) {
		t.Error(got)
	}
}

func TestColourOnlyAddsEscapes(t *testing.T) {
	coloured := render(t, everything(), Options{Colour: true})
	if !strings.Contains(coloured, "\x1b[31mexit 3\x1b[0m") {
		t.Error("a failure is not red")
	}
	if diff := cmp.Diff(render(t, everything(), Options{}), regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")); diff != "" {
		t.Error(diff)
	}
}

func TestUseColour(t *testing.T) {
	for _, c := range []struct {
		noColour, term string
		want           bool
	}{{"1", "xterm", false}, {"", "dumb", false}, {"", "xterm", true}} {
		t.Setenv("NO_COLOR", c.noColour)
		t.Setenv("TERM", c.term)
		if colourWanted() != c.want {
			t.Errorf("%+v: got the opposite", c)
		}
	}
	null, err := os.Open(os.DevNull)
	must(t, err)
	if UseColour(null) {
		t.Error("a device that is no terminal gets colour")
	}
	must(t, null.Close())
}

func TestHostileTextStaysText(t *testing.T) {
	hostile := "\x1b[2J\r\n\u009b\u202e\xff" + strings.Repeat("x", 100_000)
	spans := everything()
	for _, s := range spans {
		s.Name, s.Message = hostile, hostile
		for i, kv := range s.Attributes {
			if kv.Value.Type() == attribute.STRING && kv.Key != span.Kind {
				s.Attributes[i] = kv.Key.String(hostile)
			} else if kv.Value.Type() == attribute.STRINGSLICE {
				s.Attributes[i] = kv.Key.StringSlice([]string{"a", hostile})
			}
		}
	}
	for line := range strings.SplitSeq(render(t, spans, Options{}), "\n") {
		if len(line) > caption.MaxMessage+20 || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) ||
			strings.HasPrefix(line, `\u009b`) {
			t.Fatalf("unsafe line: %.300q", line)
		}
	}
}

func TestFoldingKeepsFailuresInPlace(t *testing.T) {
	spans := []*span.Span{st.Process("sh", 1, 0)}
	for i := range 2007 {
		spans = append(spans, st.Process("true", i+2, 1))
	}
	st.Fail(spans[2001], "EIO")
	if got := render(t, spans, Options{}); !regexp.MustCompile(`\n├─ 2,000 × true .* 4.00s .*\n├─ true .*EIO\n└─ 6 × true .*\n$`).MatchString(got) {
		t.Error(got)
	}
}

func TestDeepTreeHasShortLines(t *testing.T) {
	var spans []*span.Span
	for i := range 20_000 {
		spans = append(spans, st.Process("sh", i+1, i))
	}
	got := render(t, spans, Options{})
	if lines := strings.Count(got, "\n"); lines != 20_001 || len(got) > 150*lines || !strings.Contains(got, "depth 19999: sh") {
		t.Errorf("%d lines in %d bytes", lines, len(got))
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	must(t, reader.Close())
	if err := Print(writer, everything(), Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
