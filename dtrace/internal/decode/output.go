package decode

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// output stamps events and delivers them.
type output struct {
	deliver func(event.Event)
	clock   *clock
	pending pendingParts
}

func (o *output) now() time.Time { return o.clock.now }

func (o *output) header(p *process, r *record.Record) event.Header {
	return event.Header{Time: o.now(), Process: p.id, Thread: r.Thread}
}

// lose reports lost records. It drops the pending parts, which may have belonged to them.
func (o *output) lose(count uint64) {
	clear(o.pending)
	o.deliver(&event.Lost{Header: event.Header{Time: o.now()}, Count: count, Until: o.now()})
}
