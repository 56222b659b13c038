package tracing

import (
	"slices"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
)

const maxResources = 1024

// resources gives agents of one name the same Resource, so that exporters group their spans.
type resources struct {
	host    span.Attributes
	byAgent map[string]*span.Resource
}

func newResources(host span.Attributes) resources {
	return resources{host: host, byAgent: map[string]*span.Resource{}}
}

func (r resources) of(agent string) *span.Resource {
	if resource := r.byAgent[agent]; resource != nil {
		return resource
	}
	resource := &span.Resource{Attributes: r.host}
	if _, named := r.host.Get(semconv.ServiceNameKey); !named {
		resource.Attributes = slices.Concat(span.Attributes{semconv.ServiceName(agent)}, r.host)
	}
	if len(r.byAgent) == maxResources {
		clear(r.byAgent)
	}
	r.byAgent[agent] = resource
	return resource
}
