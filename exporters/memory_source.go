package exporters

import (
	"time"

	"github.com/kinspan/kinspan/collector/span"
)

// memorySource is the source of a queue with no spool. It offers one batch until none of it is left to retry.
type memorySource struct {
	buffer *buffer
	retry  *retrySchedule
	batch  []*span.Span
	bytes  int
}

func newMemorySource(b *buffer) *memorySource {
	return &memorySource{buffer: b, retry: newRetrySchedule()}
}

func (m *memorySource) next() ([]*span.Span, time.Time) {
	if len(m.batch) == 0 && m.buffer.gather() {
		m.batch, m.bytes = m.buffer.take()
	}
	return m.batch, m.retry.due()
}

func (m *memorySource) update(a *attempt) {
	m.batch = a.Retry
	switch {
	case len(m.batch) == 0:
		m.buffer.release(m.bytes)
		m.retry.reset()
	case a.refused():
		m.retry.backOff()
	}
}

func (m *memorySource) resetBackoff() { m.retry.reset() }
