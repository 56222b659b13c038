package jsonl

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/spantest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, opener func(string) (*Writer, error), path string, batches ...[]*span.Span) {
	t.Helper()
	w, err := opener(path)
	must(t, err)
	for _, batch := range batches {
		must(t, w.Send(t.Context(), batch))
	}
	must(t, w.Close(t.Context()))
}

func content(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func encode(t testing.TB, batches ...[]*span.Span) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	write(t, Create, path, batches...)
	return content(t, path)
}

func difference(want, got []*span.Span) string {
	sameValue := cmp.Comparer(func(a, b attribute.Value) bool { return a.Type() == b.Type() && a.String() == b.String() })
	return cmp.Diff(want, got, sameValue, cmpopts.EquateEmpty())
}

// version1 is what testdata/v1.jsonl holds, line by line.
func version1() (first, second []*span.Span) {
	child := spantest.Typical(1)[0]
	child.DroppedEvents = 3
	connect := spantest.Fail(spantest.New(span.KindConnect, "connect [::1]:80", 3, 1,
		span.Count.Int(4), span.Approximate.Bool(true), attribute.Float64("ratio", 0.25)), "ECONNREFUSED")
	elsewhere := spantest.Linked(spantest.InTrace(2, spantest.Process("naïve \"名前\"\x1b", 4, 0)), span.ChildOf, spantest.Ref(1, 1))
	elsewhere.Resource = &span.Resource{Attributes: span.Attributes{semconv.ServiceName("nomad")}}
	root := spantest.Process("tofu apply", 1, 0)
	root.End = root.Start.Add(time.Second)
	return []*span.Span{child, connect, elsewhere}, []*span.Span{spantest.Finding("rspamd", 5, 1), root}
}

var hexID = regexp.MustCompile(`Id":"[0-9a-f]+"`)

// standardDecode uses protojson, which wants its ids in base64.
func standardDecode(line []byte) (*tracepb.TracesData, error) {
	var data tracepb.TracesData
	return &data, protojson.Unmarshal(hexID.ReplaceAllFunc(line, func(field []byte) []byte {
		id, _ := hex.DecodeString(string(field[5 : len(field)-1]))
		return []byte(`Id":"` + base64.StdEncoding.EncodeToString(id) + `"`)
	}), &data)
}

func TestProtojsonUnderstandsEveryField(t *testing.T) {
	spans, _ := version1()
	spans[1].Attributes = append(spans[1].Attributes, attribute.Float64("nan", math.NaN()), attribute.Int64("big", math.MinInt64))
	line := encode(t, spans)
	data, err := standardDecode(line)
	must(t, err)
	scope := data.GetResourceSpans()[0].GetScopeSpans()[0]
	child, connect := scope.GetSpans()[0], scope.GetSpans()[1]
	other := data.GetResourceSpans()[1]
	linked := other.GetScopeSpans()[0].GetSpans()[0]
	added := connect.GetAttributes()[len(connect.GetAttributes())-2:]
	for what, ok := range map[string]bool{
		"scope":    scope.GetScope().GetName() == "kinspan",
		"resource": other.GetResource().GetAttributes()[0].GetValue().GetStringValue() == "nomad",
		"ids": bytes.Equal(child.GetTraceId(), spans[0].Trace[:]) && bytes.Equal(child.GetSpanId(), spans[0].ID[:]) &&
			bytes.Equal(child.GetParentSpanId(), spans[0].Parent[:]) && len(linked.GetParentSpanId()) == 0,
		"name":    linked.GetName() == spans[2].Name,
		"kinds":   child.GetKind() == tracepb.Span_SPAN_KIND_INTERNAL && connect.GetKind() == tracepb.Span_SPAN_KIND_CLIENT,
		"times":   int64(child.GetStartTimeUnixNano()) == spans[0].Start.UnixNano() && int64(child.GetEndTimeUnixNano()) == spans[0].End.UnixNano(),
		"list":    child.GetAttributes()[3].GetValue().GetArrayValue().GetValues()[1].GetStringValue() == "status",
		"scalars": connect.GetAttributes()[1].GetValue().GetBoolValue() && connect.GetAttributes()[2].GetValue().GetDoubleValue() == 0.25,
		"extreme": math.IsNaN(added[0].GetValue().GetDoubleValue()) && added[1].GetValue().GetIntValue() == math.MinInt64,
		"events":  child.GetEvents()[0].GetName() == "exec" && child.GetDroppedEventsCount() == 3,
		"link":    linked.GetLinks()[0].GetAttributes()[0].GetValue().GetStringValue() == "parent",
		"status":  connect.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR && connect.GetStatus().GetMessage() == "ECONNREFUSED",
		"spelling": bytes.Contains(line, []byte(`"kind":3,"startTimeUnixNano":"17`)) && bytes.Contains(line, []byte(`"intValue":"4"`)) &&
			bytes.Contains(line, []byte(`"code":2`)),
	} {
		if !ok {
			t.Errorf("wrong %s in %s", what, line)
		}
	}
}

func TestStringsAreSafeToPrint(t *testing.T) {
	got := string(appendString(nil, "é\"\\\n\x1b\x7f\u009b\u061c\u200f\u2028\u202e\u2066\xff😀"))
	if want := `"é\"\\\u000a\u001b\u007f\u009b\u061c\u200f\u2028\u202e\u2066\\xff😀"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLinesAreSplit(t *testing.T) {
	spans := spantest.Typical(3000)
	spans[1500].Name = strings.Repeat("x", 2<<20)
	data := encode(t, nil, spans)
	for line := range bytes.Lines(data) {
		if n := bytes.Count(line, []byte(`"spanId"`)); n == 0 || n > 1 && len(line) > 1<<20 {
			t.Errorf("a line of %d bytes holds %d spans", len(line), n)
		}
	}
	if got := readWhole(t, data); len(got) != len(spans) || got[1500].Name != spans[1500].Name {
		t.Errorf("read back %d spans", len(got))
	}
}

func TestCreateReplacesAndAppendKeeps(t *testing.T) {
	spans := spantest.Typical(1)
	line := string(encode(t, spans))
	for _, c := range []struct {
		opener       func(string) (*Writer, error)
		before, want string
	}{
		{Create, line + line + line, line + line},
		{Append, "", line + line},
		{Append, line, line + line + line},
		{Append, line[:50], line[:50] + "\n" + line + line},
	} {
		path := filepath.Join(t.TempDir(), "trace.jsonl")
		must(t, os.WriteFile(path, []byte(c.before), 0o600))
		write(t, c.opener, path, spans, spans)
		if diff := cmp.Diff(c.want, string(content(t, path))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestUnwritablePath(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "trace.jsonl")} {
		if _, err := Create(path); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
			t.Errorf("Create(%s): %v", path, err)
		}
	}
}

func BenchmarkSend(b *testing.B) {
	w, err := Create(os.DevNull)
	must(b, err)
	spans := spantest.Typical(1000)
	b.ReportAllocs()
	for b.Loop() {
		must(b, w.Send(b.Context(), spans))
	}
	b.ReportMetric(float64(b.N*len(spans))/b.Elapsed().Seconds(), "spans/s")
	must(b, w.Close(b.Context()))
}
