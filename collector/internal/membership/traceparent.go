package membership

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/span"
)

// ParseTraceParent returns the span that a value of TRACEPARENT names, or zero.
func ParseTraceParent(value string) span.Ref {
	if value == "" {
		return span.Ref{}
	}
	carrier := propagation.MapCarrier{"traceparent": value}
	parent := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	return span.Ref{Trace: parent.TraceID(), ID: parent.SpanID()}
}
