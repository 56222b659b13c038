package otlp

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/grpclog"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters"
	"github.com/kinspan/kinspan/exporters/internal/spantest"
	"github.com/kinspan/kinspan/internal/wire"
)

const anyPort = "127.0.0.1:0"

func connect(t testing.TB, endpoint, protocol string) *Exporter {
	t.Helper()
	e, err := New(t.Context(), Options{Endpoint: endpoint, Protocol: protocol})
	must(t, err)
	t.Cleanup(func() { must(t, e.Close(context.Background())) })
	return e
}

func mustFail(t *testing.T, e *Exporter, spans []*span.Span) *exporters.SendError {
	t.Helper()
	failure, ok := errors.AsType[*exporters.SendError](e.Send(t.Context(), spans))
	if !ok {
		t.Fatal("Send gave no SendError")
	}
	return failure
}

func TestEveryFieldArrives(t *testing.T) {
	s := &span.Span{
		Resource: &span.Resource{Attributes: span.Attributes{attribute.String("service.name", "tofu")}},
		Ref:      span.Ref{Trace: [16]byte([]byte("0123456789abcdef")), ID: [8]byte([]byte("span-one"))},
		Parent:   [8]byte([]byte("parental")),
		Name:     "connect \xff", Start: time.Unix(0, 5), End: time.Unix(0, 9),
		Attributes: span.Attributes{
			span.Kind.String(span.KindConnect), attribute.Int("i", -1), attribute.Bool("b", true),
			attribute.Float64("f", 0.5), attribute.StringSlice("l", []string{"x"}),
		},
		Events: []span.Event{{Name: "exec", Time: time.Unix(0, 6)}}, DroppedEvents: 2,
		Failed: true, Message: "refused",
	}
	spantest.Linked(s, span.ChildOf, s.Ref)
	var want collectorpb.ExportTraceServiceRequest
	must(t, prototext.Unmarshal([]byte(`resource_spans {
		resource { attributes { key: "service.name" value { string_value: "tofu" } } }
		scope_spans { scope { name: "kinspan" } spans {
			trace_id: "0123456789abcdef" span_id: "span-one" parent_span_id: "parental"
			name: "connect \\xff" kind: SPAN_KIND_CLIENT start_time_unix_nano: 5 end_time_unix_nano: 9
			attributes { key: "kinspan.kind" value { string_value: "connect" } }
			attributes { key: "i" value { int_value: -1 } }
			attributes { key: "b" value { bool_value: true } }
			attributes { key: "f" value { double_value: 0.5 } }
			attributes { key: "l" value { array_value { values { string_value: "x" } } } }
			events { name: "exec" time_unix_nano: 6 } dropped_events_count: 2
			links { trace_id: "0123456789abcdef" span_id: "span-one" attributes { key: "kinspan.link" value { string_value: "parent" } } }
			status { code: STATUS_CODE_ERROR message: "refused" }
		} } }`), &want))

	eachProtocol(t, func(t *testing.T, protocol string) {
		variables{"HEADERS": "authorization=wrong", "TRACES_HEADERS": "Authorization = Bearer%20a=b,", "COMPRESSION": "gzip", "PROTOCOL": "http/json"}.set(t)
		b := startBackend(t, protocol, anyPort, nil)
		must(t, connect(t, b.address, protocol).Send(t.Context(), []*span.Span{s}))
		got := b.requests()[0]
		if diff := cmp.Diff(&want, got.request, protocmp.Transform()); diff != "" {
			t.Error(diff)
		}
		if got.auth != "Bearer a=b" || got.encoding != "gzip" || protocol == protocolHTTP && got.path != tracesPath {
			t.Errorf("authorization %q, encoding %q, path %q", got.auth, got.encoding, got.path)
		}
	})
}

func TestTLS(t *testing.T) {
	server, client := newIdentity(t), newIdentity(t)
	oneWay := &tls.Config{Certificates: []tls.Certificate{server.pair}}
	mutual := &tls.Config{Certificates: oneWay.Certificates, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.pool}
	trust := variables{"CERTIFICATE": server.certificateFile}
	for _, c := range []struct {
		name, scheme string
		server       *tls.Config
		env          variables
		arrives      bool
	}{
		{"trusted", "https://", oneWay, trust, true},
		{"bare with a CA", "", oneWay, trust, true},
		{"plain despite a CA", "http://", nil, trust, true},
		{"untrusted", "https://", oneWay, variables{"CERTIFICATE": client.certificateFile}, false},
		{"mutual", "https://", mutual, variables{"TRACES_CERTIFICATE": server.certificateFile, "CLIENT_CERTIFICATE": client.certificateFile, "CLIENT_KEY": client.keyFile}, true},
		{"mutual without a certificate", "https://", mutual, trust, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, protocol string) {
				c.env.set(t)
				b := startBackend(t, protocol, anyPort, c.server)
				err := connect(t, c.scheme+b.address, protocol).Send(t.Context(), spantest.Typical(1))
				if (err == nil) != c.arrives || (len(b.spans()) == 1) != c.arrives {
					t.Errorf("error %v, with %d spans received", err, len(b.spans()))
				}
			})
		})
	}
}

func TestReplies(t *testing.T) {
	type fate struct {
		Lost, Retry int
		After       time.Duration
		Unreachable bool
	}
	for _, c := range []struct {
		reply reply
		want  fate
		text  string
	}{
		{reply{code: codes.Unavailable, status: 503, message: "starting"}, fate{Retry: 3}, "starting"},
		{reply{code: codes.ResourceExhausted, status: 429, throttle: true, message: "slow down"}, fate{Retry: 3, After: throttleDelay}, "slow down"},
		{reply{code: codes.ResourceExhausted, status: 413, message: "too large"}, fate{Lost: 3}, "too large"},
		{reply{code: codes.Internal, status: 500, message: "bug"}, fate{Lost: 3}, "bug"},
		{reply{code: codes.Unauthenticated, status: 401, message: "bad token hunter22"}, fate{Lost: 3}, "bad token <redacted>"},
		{reply{rejected: 2, message: "too old"}, fate{Lost: 2}, "rejected 2 spans: too old"},
		{reply{rejected: 99}, fate{Lost: 3}, "rejected 99 spans"},
		{reply{message: "deprecated"}, fate{}, "deprecated"},
		{reply{hang: true}, fate{Retry: 3, Unreachable: true}, "no answer within 50ms"},
	} {
		t.Run(c.text, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, protocol string) {
				variables{"HEADERS": "authorization=Bearer hunter22"}.set(t)
				if c.reply.hang {
					variables{"TIMEOUT": "50"}.set(t)
				}
				got := mustFail(t, connect(t, startBackend(t, protocol, anyPort, nil, c.reply).address, protocol), spantest.Typical(3))
				if diff := cmp.Diff(c.want, fate{got.Lost, len(got.Retry), got.After, got.Unreachable}); diff != "" || !strings.Contains(got.Error(), c.text) {
					t.Errorf("%v\n%s", got, diff)
				}
			})
		})
	}
}

func TestPatientExporterKeepsSpansThatMayNotBeToBlame(t *testing.T) {
	expired, forbidden := reply{code: codes.Unauthenticated, status: 401}, reply{code: codes.PermissionDenied, status: 403}
	absent, invalid := reply{code: codes.Unimplemented, status: 404}, reply{code: codes.InvalidArgument, status: 400}
	type fate struct{ Arrived, Lost, Retry int }
	for name, c := range map[string]struct {
		replies []reply
		want    fate
	}{
		"an expired token":           {[]reply{expired, expired}, fate{Retry: 3}},
		"a token without the right":  {[]reply{forbidden, forbidden}, fate{Retry: 3}},
		"a wrong address":            {[]reply{absent, absent}, fate{Retry: 3}},
		"a denial, then an outage":   {[]reply{expired, {code: codes.Unavailable, status: 503}}, fate{Retry: 3}},
		"a passing denial":           {[]reply{expired}, fate{Arrived: 3}},
		"a denial of these spans":    {[]reply{forbidden, {}, forbidden}, fate{Lost: 3}},
		"the same, and of emptiness": {[]reply{forbidden, invalid, forbidden}, fate{Lost: 3}},
		"Tempo's rate limit":         {[]reply{{code: codes.ResourceExhausted, status: 429}}, fate{Retry: 3}},
		"a proxy's error":            {[]reply{{code: codes.Unknown, status: 500}}, fate{Retry: 3}},
		"a server's error":           {[]reply{{code: codes.Internal, status: 507}}, fate{Retry: 3}},
		"a limit on size":            {[]reply{{code: codes.ResourceExhausted, status: 413}}, fate{Retry: 3}},
		"bad data":                   {[]reply{invalid}, fate{Lost: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, protocol string) {
				b := startBackend(t, protocol, anyPort, nil, c.replies...)
				e := connect(t, b.address, protocol)
				e.patient = true
				err := e.Send(t.Context(), spantest.Typical(3))
				got := fate{Arrived: len(b.spans())}
				if failure, ok := errors.AsType[*exporters.SendError](err); ok {
					got.Lost, got.Retry = failure.Lost, len(failure.Retry)
				}
				if got != c.want {
					t.Errorf("got %+v, want %+v: %v", got, c.want, err)
				}
			})
		})
	}
}

func TestRequestThatIsAlwaysDroppedIsNoOutage(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			panic(http.ErrAbortHandler)
		}
	}))
	e := connect(t, proxy.URL, protocolHTTP)
	e.patient = true
	var got []bool
	for i := range 5 {
		if i == 4 {
			proxy.Close()
		}
		got = append(got, mustFail(t, e, spantest.Typical(1)).Unreachable)
	}
	if want := []bool{true, true, false, false, true}; !slices.Equal(got, want) {
		t.Errorf("unreachable: %v, want %v", got, want)
	}
}

func TestStringsThatTempoWouldCutAreCutAndMarked(t *testing.T) {
	long, longest := strings.Repeat("名", 700), strings.Repeat("x", 2048)
	spans := []*span.Span{
		spantest.Process("fits", 1, 0, attribute.String("text", longest)),
		spantest.Process("attribute", 2, 0, attribute.String("text", long), span.Truncated.Bool(true)),
		spantest.Process("event", 3, 0),
	}
	spans[2].Events = []span.Event{{Name: "exec", Attributes: span.Attributes{attribute.String("text", long)}}}
	b := startBackend(t, protocolGRPC, anyPort, nil)
	must(t, connect(t, b.address, protocolGRPC).Send(t.Context(), spans))

	got, err := wire.Restore(b.requests()[0].request.GetResourceSpans())
	must(t, err)
	cut := strings.Repeat("名", 666) + "…"
	texts := []string{got[0].Attributes.Text("text"), got[1].Attributes.Text("text"), got[2].Events[0].Attributes.Text("text")}
	if diff := cmp.Diff([]string{longest, cut, cut}, texts); diff != "" {
		t.Error(diff)
	}
	for i, s := range got {
		marks := slices.DeleteFunc(s.Attributes, func(kv attribute.KeyValue) bool { return kv != span.Truncated.Bool(true) })
		if len(marks) != min(i, 1) {
			t.Errorf("%s has %d marks", s.Name, len(marks))
		}
	}
}

func TestRetryDialsAgainAtOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		b := startBackend(t, protocol, anyPort, nil)
		e := connect(t, b.address, protocol)
		must(t, e.Send(t.Context(), spantest.Typical(1)))
		b.stop()
		_ = mustFail(t, e, spantest.Typical(1))
		if got := mustFail(t, e, spantest.Typical(1)); !got.Unreachable || !strings.HasPrefix(got.Error(), "dial tcp") {
			t.Errorf("got %v, unreachable %v", got, got.Unreachable)
		}
		startBackend(t, protocol, b.address, nil)
		must(t, e.Send(t.Context(), spantest.Typical(1)))
	})
}

func TestQueueRetriesOnlyWhatIsLeft(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		b := startBackend(t, protocol, anyPort, nil, reply{}, reply{code: codes.Unavailable, status: 503})
		spans := spantest.Typical(2)
		for _, s := range spans {
			s.Name = strings.Repeat("x", 600<<10)
		}
		q := exporters.NewQueue("backend", connect(t, b.address, protocol), zerolog.Nop(), exporters.QueueOptions{})
		q.Push(spans)
		must(t, q.Close(t.Context()))
		if got := b.spans(); len(got) != 2 || slices.Equal(got[0].GetSpanId(), got[1].GetSpanId()) {
			t.Errorf("received %d spans, want each of 2 once", len(got))
		}
	})
}

func TestRefusedRequestSparesTheOthers(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		b := startBackend(t, protocol, anyPort, nil, reply{code: codes.InvalidArgument, status: 400})
		got := mustFail(t, connect(t, b.address, protocol), spantest.Typical(4000))
		if arrived := len(b.spans()); arrived == 0 || arrived+got.Lost != 4000 {
			t.Errorf("%d arrived and %d were lost", arrived, got.Lost)
		}
	})
}

func TestRequestsAreSplitAndGiantsCut(t *testing.T) {
	if testing.Short() {
		t.Skip("its input is large")
	}
	spans := spantest.Typical(6000)
	other := &span.Resource{Attributes: span.Attributes{attribute.String("huge", strings.Repeat("é", 1<<20))}}
	for i := 0; i < len(spans); i += 2 {
		spans[i].Resource = other
	}
	giant := spans[len(spans)-1]
	giant.Attributes = append(giant.Attributes, attribute.StringSlice("args", slices.Repeat([]string{strings.Repeat("名", 50_000)}, 30)))
	giant.Events = slices.Repeat(giant.Events, 50_000)

	eachProtocol(t, func(t *testing.T, protocol string) {
		b := startBackend(t, protocol, anyPort, nil)
		must(t, connect(t, b.address, protocol).Send(t.Context(), spans))
		for _, r := range b.requests() {
			if size, groups := proto.Size(r.request), len(r.request.GetResourceSpans()); size >= 1<<20 || groups > 2 {
				t.Errorf("a request has %d bytes and %d resources", size, groups)
			}
		}
		got := b.spans()
		if len(got) != len(spans) {
			t.Fatalf("received %d spans", len(got))
		}
		cut := got[len(got)-1]
		mark := cut.GetAttributes()[len(cut.GetAttributes())-1].GetKey()
		if events := len(cut.GetEvents()) + int(cut.GetDroppedEventsCount()); mark != string(span.Truncated) || events != 50_000 {
			t.Errorf("the giant ends with %s, and accounts for %d events", mark, events)
		}
	})
}

func TestWrongKindOfServerIsNoSuccess(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/login", http.StatusFound)
			return
		}
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			w.WriteHeader(status)
		}
		_, _ = io.WriteString(w, "<!doctype html><title>Jaeger UI</title>")
	}))
	defer web.Close()
	for path, want := range map[string]string{"": "web page", "/moved": "302", "/405": "405", "/407": "407"} {
		e := connect(t, web.URL+path, protocolHTTP)
		if got := mustFail(t, e, spantest.Typical(1)); got.Lost != 1 || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: lost %d: %v", path, got.Lost, got)
		}
		e.patient = true
		if got := mustFail(t, e, spantest.Typical(1)); len(got.Retry) != 1 || !got.Unreachable || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: with a spool, kept %d: %v", path, len(got.Retry), got)
		}
	}
}

func TestOnlyAPortOfTheOtherProtocolGetsAHint(t *testing.T) {
	// A real gRPC server's first frame races with the request, and net/http drops it if it wins.
	frames := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "\x00\x00\x00\x04\x00\x00\x00\x00\x00")
			conn.Close()
		}
	}))
	defer frames.Close()
	for protocol, other := range map[string]string{
		protocolHTTP: frames.URL, protocolGRPC: "http://" + startBackend(t, protocolHTTP, "127.0.0.1:0", nil).address,
	} {
		if got := mustFail(t, connect(t, other, protocol), spantest.Typical(1)); !strings.Contains(got.Error(), "--protocol") {
			t.Errorf("%s to the other's port: %v", protocol, got)
		}
		b := startBackend(t, protocol, "127.0.0.1:0", nil)
		e := connect(t, "http://"+b.address, protocol)
		must(t, e.Send(t.Context(), spantest.Typical(1)))
		b.stop()
		for range 2 {
			if got := mustFail(t, e, spantest.Typical(1)); strings.Contains(got.Error(), "--protocol") {
				t.Errorf("%s to a backend that has stopped: %v", protocol, got)
			}
		}
	}
}

func TestImportLeavesTheLibrariesLoggersAlone(t *testing.T) {
	const marker = "KINSPAN_TEST_LOGGERS"
	if os.Getenv(marker) != "" {
		grpclog.Error("from gRPC")
		otel.Handle(errors.New("from OpenTelemetry"))
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1")
	out, err := child.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "from gRPC") || !strings.Contains(string(out), "from OpenTelemetry") {
		t.Errorf("%v: %s", err, out)
	}
}

func BenchmarkEncode(b *testing.B) {
	spans := spantest.Typical(1000)
	b.ReportAllocs()
	for b.Loop() {
		for r := range wire.Requests(spans, wire.MaxRequestBytes) {
			_, err := proto.Marshal(&collectorpb.ExportTraceServiceRequest{ResourceSpans: r.Resources})
			must(b, err)
		}
	}
	b.ReportMetric(float64(b.N*len(spans))/b.Elapsed().Seconds(), "spans/s")
}
