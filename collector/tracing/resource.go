package tracing

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
)

const maxResources = 1024

// resources gives agents of one name in one container the same Resource, so that exporters group their spans.
type resources struct {
	host          span.Attributes
	nameContainer func(event.Container) event.Container
	known         map[resourceKey]*span.Resource
}

type resourceKey struct {
	agent     string
	container event.Container
}

func newResources(options Options) resources {
	return resources{host: options.Resource, nameContainer: options.NameContainer, known: map[resourceKey]*span.Resource{}}
}

func (r resources) of(agent string, container event.Container) *span.Resource {
	if r.nameContainer != nil && container != (event.Container{}) {
		container = r.nameContainer(container)
	}
	key := resourceKey{agent, container}
	if resource := r.known[key]; resource != nil {
		return resource
	}
	resource := &span.Resource{Attributes: withContainer(r.host, container)}
	if _, named := r.host.Get(semconv.ServiceNameKey); !named {
		resource.Attributes = slices.Concat(span.Attributes{semconv.ServiceName(agent)}, resource.Attributes)
	}
	if len(r.known) == maxResources {
		clear(r.known)
	}
	r.known[key] = resource
	return resource
}

// withContainer lets the agent's container win over the host's attributes, which may describe the collector's own pod.
func withContainer(host span.Attributes, c event.Container) span.Attributes {
	all := slices.Clone(host)
	for _, a := range []attribute.KeyValue{
		semconv.ContainerID(c.ID), semconv.K8SNamespaceName(c.Namespace), semconv.K8SPodName(c.Pod),
		semconv.K8SPodUID(c.PodUID), semconv.K8SContainerName(c.Name),
	} {
		if value := a.Value.AsString(); value != "" {
			all = slices.DeleteFunc(all, func(other attribute.KeyValue) bool { return other.Key == a.Key })
			all = append(all, a.Key.String(span.Valid(value)))
		}
	}
	return all
}
