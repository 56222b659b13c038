package e2e

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func (box *sandbox) listen(address string) (listener net.Listener) {
	box.t.Helper()
	noError(box.t, box.inside(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}))
	box.t.Cleanup(func() { listener.Close() })
	return listener
}

func TestUnreachableBackendIsReportedAndCostsNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ title, endpoint string }{
		{"gRPC refused", "127.0.0.1:4317"}, {"HTTP refused", "127.0.0.1:4318"}, {"never answers", "127.0.0.1:7000"},
	} {
		t.Run(c.title, func(t *testing.T) {
			t.Parallel()
			box := newSandbox(t)
			box.listen("127.0.0.1:7000")
			run := box.run(append([]string{"--endpoint", "http://" + c.endpoint}, shell("echo done; exit 3")...)...)

			equal(t, "exit code", run.code, 3)
			equal(t, "stdout", run.stdout, "done\n")
			contains(t, run.stderr, c.endpoint)
			hasAttrs(t, agentOf(t, run.spans), attrs{"process.exit.code": "3"})
		})
	}
}

func TestWatchOutlastsAnUnreachableBackend(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startPlainAgent()
	w := box.watch("--pid", fmt.Sprint(agent.pid), "--endpoint", "http://127.0.0.1:4317")
	agent.do("exit 3")
	w.awaitOutput("refused")
	job := agent.do("exit 4")

	hasAttrs(t, w.stop().spans.process(t, job), attrs{"process.exit.code": "4"})
}

func TestBackendIsConfiguredByTheStandardVariables(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	var lock sync.Mutex
	var tokens, names []string
	arrived := func() bool {
		lock.Lock()
		defer lock.Unlock()
		return len(names) > 0
	}
	server := &httptest.Server{Listener: box.listen("127.0.0.1:7000"), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		if tokens = append(tokens, r.Header.Get("Token")); len(tokens) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var request collectorpb.ExportTraceServiceRequest
		check(proto.Unmarshal(must(io.ReadAll(must(gzip.NewReader(r.Body)))), &request))
		for _, s := range request.ResourceSpans[0].ScopeSpans[0].Spans {
			names = append(names, s.Name)
		}
	})}}
	server.StartTLS()
	defer server.Close()
	box.env = []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL,
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
		"OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
		"OTEL_EXPORTER_OTLP_HEADERS=token=abc",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=" + box.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))),
	}
	box.write("job", "#!/bin/sh\n")
	run := box.startRun(shell("./job; exec sleep 1000")...)
	run.await("a retry", arrived)

	lock.Lock()
	defer lock.Unlock()
	equal(t, "headers", tokens[:2], []string{"abc", "abc"})
	equal(t, "the first span", names[0], "job")
}
