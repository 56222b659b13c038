package exporters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/exporters/spool"
	"github.com/kinspan/kinspan/internal/words"
)

// spooler puts a spool between the buffer and the sender. It stores on one goroutine
// and sends on another, so that no backend can keep a span off the disk.
type spooler struct {
	spool         *spool.Spool
	sender        *sender
	buffer        *buffer
	tally         *tally
	log           *spoolLog
	maxLiveTraces int
	// stopped is set once nothing more will be sent from the spool.
	stopped atomic.Bool
}

func newSpooler(out *sender, opts QueueOptions, log zerolog.Logger) *spooler {
	return &spooler{
		spool: opts.Spool, sender: out, buffer: out.buffer, tally: out.tally, log: newSpoolLog(log),
		maxLiveTraces: cmp.Or(opts.LiveTraces, defaultLiveTraces),
	}
}

// run sends until it is done or must give up, and then closes the spool and the destination.
func (s *spooler) run(ctx context.Context) error {
	stored := make(chan struct{}, 1)
	go s.store(stored)
	from := newSpoolSource(s.spool, s.buffer, s.log, s.maxLiveTraces)
	s.sender.run(ctx, from, stored)
	from.releaseSent()

	s.stopped.Store(true)
	s.buffer.recheck()
	for range stored { //nolint:revive // it is closed after the last batch
	}

	kept, err := s.spool.Close()
	err = errors.Join(err, s.sender.destination.Close(context.WithoutCancel(ctx)))
	s.tally.expect(-kept)
	if kept > 0 {
		cause := s.tally.read().whyStuck(errNoAnswer)
		s.log.Warn().Err(oneLine{cause}).Msgf("%s will be sent when %s is next used as the spool", words.Count(kept, "span"), s.spool)
	}
	return err
}

// store signals each batch, and closes stored after the last.
func (s *spooler) store(stored chan<- struct{}) {
	defer close(stored)
	for s.buffer.gather() {
		if s.buffer.block {
			s.buffer.waitWhile(func() bool { return isCrowded(s.spool.State()) && !s.stopped.Load() && !s.tally.read().longFailing() })
		}
		batch, bytes := s.buffer.take()
		s.spool.Add(batch)
		s.buffer.release(bytes)
		signal(stored)
	}
}

func isCrowded(state spool.State) bool {
	return state.WriteErr != nil || state.Bytes > state.Limit/2
}

// whyLost is nil if the spool lost nothing.
func (s *spooler) whyLost() error {
	switch state, now := s.spool.State(), s.tally.read(); {
	case state.WriteErr != nil:
		return fmt.Errorf("the spool could not be written: %w", state.WriteErr)
	case state.Dropped > 0, now.failure != nil && now.lossCause == nil && state.Unreadable == 0:
		// The second is a batch whose file was dropped while it was being tried.
		return errors.New("the spool filled")
	case state.Unreadable > 0:
		return errors.New("the spool was damaged")
	}
	return nil
}
