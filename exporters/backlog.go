package exporters

import (
	"slices"
	"unsafe"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kinspan/kinspan/collector/span"
)

const (
	maxBacklogBytes = 16 << 20
	batchBytes      = 1 << 20
)

// backlog holds spans in their order of arrival, within a budget of memory.
type backlog struct {
	waiting []entry
	// bytes includes the batch that is being sent, which is still in memory.
	bytes int
	// ordinary counts the waiting spans that are not findings.
	ordinary int
}

type entry struct {
	span    *span.Span
	bytes   int
	finding bool
}

func newEntry(s *span.Span) entry {
	return entry{s, footprint(s), s.Attributes.Text(span.Kind) == span.KindFinding}
}

// fits lets any span into an empty backlog, so that size alone loses none.
func (b *backlog) fits(e entry) bool {
	return b.bytes == 0 || b.bytes+e.bytes <= maxBacklogBytes
}

// add returns how many spans were dropped: e itself or, to make room for a
// finding, the newest ordinary ones.
func (b *backlog) add(e entry) (dropped int) {
	for i := len(b.waiting) - 1; e.finding && b.ordinary > 0 && !b.fits(e); i-- {
		if !b.waiting[i].finding {
			b.bytes -= b.waiting[i].bytes
			b.waiting = slices.Delete(b.waiting, i, i+1)
			b.ordinary--
			dropped++
		}
	}
	if !b.fits(e) {
		return dropped + 1
	}
	b.waiting = append(b.waiting, e)
	b.bytes += e.bytes
	if !e.finding {
		b.ordinary++
	}
	return dropped
}

// urgent reports whether there is no point in waiting for more spans.
func (b *backlog) urgent() bool {
	return b.bytes >= batchBytes || b.ordinary < len(b.waiting)
}

// take removes the oldest batch. Its bytes count until they are released.
func (b *backlog) take() (batch []*span.Span, bytes int) {
	for _, e := range b.waiting {
		if bytes >= batchBytes {
			break
		}
		batch = append(batch, e.span)
		bytes += e.bytes
		if !e.finding {
			b.ordinary--
		}
	}
	clear(b.waiting[:len(batch)])
	b.waiting = b.waiting[len(batch):]
	return batch, bytes
}

func (b *backlog) release(bytes int) { b.bytes -= bytes }

// footprint estimates the memory that s keeps alive. Keys are constants.
func footprint(s *span.Span) int {
	n := int(unsafe.Sizeof(*s)+unsafe.Sizeof(entry{})) + len(s.Name) + len(s.Message) +
		cap(s.Events)*int(unsafe.Sizeof(span.Event{})) +
		cap(s.Links)*int(unsafe.Sizeof(span.Link{})) +
		attributesFootprint(s.Attributes)
	for i := range s.Events {
		n += attributesFootprint(s.Events[i].Attributes)
	}
	return n
}

func attributesFootprint(attributes span.Attributes) int {
	n := cap(attributes) * int(unsafe.Sizeof(attribute.KeyValue{}))
	for i := range attributes {
		v := &attributes[i].Value
		if v.Type() == attribute.STRING {
			n += len(v.AsString())
		}
		for _, s := range v.AsStringSlice() {
			n += int(unsafe.Sizeof(s)) + len(s)
		}
	}
	return n
}
