package job

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/kinspan/kinspan/collector/span"
)

// Upper bounds on what protobuf adds to the text: ids, times, tags and lengths.
const (
	spanOverhead      = 200
	eventOverhead     = 20
	attributeOverhead = 18
	elementOverhead   = 8
)

func sizeOf(s *span.Span) int {
	size := spanOverhead + len(s.Name) + len(s.Message) + sizeOfAttributes(s.Attributes)
	for i := range s.Events {
		size += eventOverhead + len(s.Events[i].Name) + sizeOfAttributes(s.Events[i].Attributes)
	}
	return size
}

func sizeOfAttributes(attributes span.Attributes) (size int) {
	for i := range attributes {
		size += attributeOverhead + len(attributes[i].Key)
		switch value := &attributes[i].Value; value.Type() {
		case attribute.STRING:
			size += len(value.AsString())
		case attribute.STRINGSLICE:
			size += SizeOfList(value.AsStringSlice())
		}
	}
	return size
}

// SizeOfList is the most that a list of strings takes in a span.
func SizeOfList(list []string) (size int) {
	for _, element := range list {
		size += elementOverhead + len(element)
	}
	return size
}
