//go:build real

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Jaeger compresses what it passes on
)

// composeJaeger is Jaeger with the Compose file's configuration, and a stand-in for Tempo.
type composeJaeger struct {
	jaeger
	tempo *tempoStandIn
}

type tempoStandIn struct {
	collectorpb.UnimplementedTraceServiceServer
	reached atomic.Bool
}

func (s *tempoStandIn) Export(context.Context, *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	s.reached.Store(true)
	return new(collectorpb.ExportTraceServiceResponse), nil
}

func (box *sandbox) startComposeJaeger() composeJaeger {
	tempo, server, listener := new(tempoStandIn), grpc.NewServer(), box.listen("127.0.0.1:0")
	collectorpb.RegisterTraceServiceServer(server, tempo)
	go func() { _ = server.Serve(listener) }()
	box.t.Cleanup(server.Stop)

	j := jaeger{box, box.start(rig(box.t, "jaeger"), "--config", must(filepath.Abs("../deploy/compose/jaeger.yaml")),
		"--set", "exporters.otlp/tempo.endpoint="+listener.Addr().String())}
	j.awaitOutput("Everything is ready")
	return composeJaeger{j, tempo}
}

// answersTheRunbook waits until each of the runbook's Jaeger searches finds a trace.
func (j composeJaeger) answersTheRunbook(service string, agentPID int) {
	j.t.Helper()
	runbook := strings.ReplaceAll(readFile(j.t, "../docs/runbook.md"), "812", fmt.Sprint(agentPID))
	rows := regexp.MustCompile("`([^`]+)` \\| `\\{").FindAllStringSubmatch(runbook, -1)
	if len(rows) == 0 {
		j.t.Error("the runbook has no searches")
	}
	for _, row := range rows {
		tags := map[string]string{}
		for tag := range strings.FieldsSeq(row[1]) {
			key, value, _ := strings.Cut(tag, "=")
			tags[key] = value
		}
		query := url.Values{"service": {service}, "tags": {string(must(json.Marshal(tags)))}}
		j.await("a trace with "+row[1], func() bool {
			found, _ := j.box.get("http://127.0.0.1:16686/api/traces?" + query.Encode())
			return strings.Contains(found, "traceID")
		})
	}
	j.await("spans to be passed on to Tempo", j.tempo.reached.Load)
}
