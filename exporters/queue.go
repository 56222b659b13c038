package exporters

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/spool"
	"github.com/kinspan/kinspan/internal/words"
)

const (
	// lastTry is how long Close waits on a destination known to be unreachable.
	lastTry = 500 * time.Millisecond
	// diskPatience is how long Close waits for the last spans to reach the spool.
	diskPatience = 5 * time.Second
)

// QueueOptions adjust a Queue.
type QueueOptions struct {
	// Block makes Push wait for room instead of dropping, unless the
	// destination has been failing for 30 seconds.
	Block bool
	// Spool, if set, holds spans until the destination takes them. The queue closes it.
	Spool *spool.Spool
	// LiveTraces is how many traces may get spans from the spool in any ten seconds. Zero means 4,000.
	LiveTraces int
}

// Queue feeds one Destination from a goroutine of its own. It batches, retries,
// and accounts for every span that does not arrive.
//
//	Push ──▶ buffer ──▶ memorySource ─────────────┬──▶ sender ──▶ Destination
//	            └─────▶ spooler ──▶ spoolSource ──┘
type Queue struct {
	name   string
	tally  *tally
	buffer *buffer
	spool  *spool.Spool

	abort context.CancelFunc
	done  chan struct{}
	// These may be read once done is closed.
	closeErr, spoolLoss error
}

// NewQueue starts a queue. Its messages call the destination by name.
func NewQueue(name string, d Destination, log zerolog.Logger, opts QueueOptions) *Queue {
	ctx, abort := context.WithCancel(context.Background())
	log = log.With().Str("destination", name).Logger()
	q := &Queue{name: name, tally: new(tally), spool: opts.Spool, abort: abort, done: make(chan struct{})}
	q.buffer = newBuffer(q.tally, opts.Block, log)
	out := newSender(d, q.buffer, q.tally, log)
	if q.spool != nil {
		q.tally.expect(q.spool.Inherited())
	}
	go func() {
		defer close(q.done)
		if q.spool == nil {
			out.run(ctx, newMemorySource(q.buffer), nil)
			q.closeErr = d.Close(ctx)
			return
		}
		s := newSpooler(out, opts, log)
		q.closeErr = s.run(ctx)
		q.spoolLoss = s.whyLost()
	}()
	return q
}

// Push queues spans, and does not keep the slice. When the queue is full it
// drops them, findings last, once its patience is spent.
func (q *Queue) Push(spans []*span.Span) {
	if len(spans) > 0 {
		q.buffer.push(spans)
	}
}

// Close sends what is queued and closes the destination. It gives up when ctx
// ends, or after one last try if the destination is unreachable. The error
// covers every span that went missing in the queue's life, which those left in a
// spool have not.
func (q *Queue) Close(ctx context.Context) error {
	q.buffer.close()
	finished := q.await(ctx)
	defer q.abort()
	if q.spool != nil {
		finished = q.awaitSpool()
	}

	switch end := q.tally.read(); {
	case end.missing > 0:
		cause := end.whyStuck(errNoAnswer)
		if finished {
			cause = cmp.Or(q.spoolLoss, end.whyStuck(end.lossCause), errNoAnswer)
		}
		return fmt.Errorf("%s did not reach %s: %w", words.Count(end.missing, "span"), q.name, oneLine{cause})
	case !finished:
		return fmt.Errorf("closing %s: %w", q.name, context.Cause(ctx))
	case q.closeErr != nil:
		return fmt.Errorf("closing %s: %w", q.name, oneLine{q.closeErr})
	}
	return nil
}

// await reports whether the sending goroutine finished. It may never: a write
// to a stopped terminal cannot be interrupted.
func (q *Queue) await(ctx context.Context) bool {
	patience := time.After(lastTry)
	for {
		select {
		case <-q.done:
			return true
		case <-ctx.Done():
			return isClosed(q.done)
		case <-patience:
			if now := q.tally.read(); now.missing > 0 && now.failure != nil && now.failure.Unreachable {
				return false
			}
		}
	}
}

// awaitSpool stops the sending, and reports whether the spool was closed in time.
func (q *Queue) awaitSpool() bool {
	q.abort()
	select {
	case <-q.done:
		return true
	case <-time.After(diskPatience):
		return false
	}
}
