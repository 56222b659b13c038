package otlp

import (
	"iter"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/wire"
)

const (
	// The margin is for gzip, which can grow what it cannot compress.
	maxRequestBytes = wire.MaxBytes - 4<<10
	// Together these fit any one span into a request.
	maxSpanBytes     = 768 << 10
	maxResourceBytes = 128 << 10
	// The tags and lengths around a span, and around a resource with its scope.
	spanFraming     = 4
	resourceFraming = 32
)

type request struct {
	resources []*tracepb.ResourceSpans
	spans     []*span.Span
	// fromHere is spans, and those of all later requests.
	fromHere []*span.Span
}

// requests converts one request's worth at a time, so that little is wasted on
// a backend that is down.
func requests(spans []*span.Span) iter.Seq[request] {
	return func(yield func(request) bool) {
		groups := wire.ByResource(spans)
		rest := make([]*span.Span, 0, len(spans))
		for _, group := range groups {
			rest = append(rest, group.Spans...)
		}
		var resources []*tracepb.ResourceSpans
		var count, size int
		flush := func() bool {
			r := request{resources, rest[:count], rest}
			resources, rest, count, size = nil, rest[count:], 0, 0
			return yield(r)
		}
		for _, group := range groups {
			resource := &resourcepb.Resource{Attributes: convertAttributes(group.Resource)}
			shrinkResource(resource)
			resourceSize := proto.Size(resource) + resourceFraming
			var scope *tracepb.ScopeSpans
			for _, s := range group.Spans {
				message := convertSpan(s)
				spanSize := shrinkSpan(message) + spanFraming
				if size+resourceSize+spanSize > maxRequestBytes {
					if !flush() {
						return
					}
					scope = nil
				}
				if scope == nil {
					scope = &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: wire.Scope}}
					resources = append(resources, &tracepb.ResourceSpans{Resource: resource, ScopeSpans: []*tracepb.ScopeSpans{scope}})
					size += resourceSize
				}
				scope.Spans = append(scope.Spans, message)
				size += spanSize
				count++
			}
		}
		if count > 0 {
			flush()
		}
	}
}
