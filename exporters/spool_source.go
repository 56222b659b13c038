package exporters

import (
	"time"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/spool"
)

const (
	readRetryGap = time.Second
	paceGap      = 250 * time.Millisecond
)

// spoolSource offers a spool's spans, from the most urgent lane that is due.
//
// An answer often doesn't say whether the backend is busy or a request can never succeed. So a batch that
// keeps being refused is bisected, and the spans that are left go to a lane where they hold up no newer span.
type spoolSource struct {
	spool  *spool.Spool
	buffer *buffer
	log    *spoolLog

	// lanes are in order of urgency.
	lanes []*lane
	// fresh is the lane of the spans that were never tried, and offered that of the latest request.
	fresh, offered *lane

	live    liveTraces
	maxLive int
	strikes strikes
}

func newSpoolSource(s *spool.Spool, b *buffer, log *spoolLog, maxLive int) *spoolSource {
	fresh := newLane(spool.Spans)
	return &spoolSource{
		spool: s, buffer: b, log: log,
		lanes: []*lane{newLane(spool.Findings), newLane(spool.Postponed), fresh}, fresh: fresh,
		live: liveTraces{}, maxLive: maxLive, strikes: newStrikes(),
	}
}

func (s *spoolSource) next() (spans []*span.Span, due time.Time) {
	defer func() { s.log.report(s.spool.State()) }()
	for _, l := range s.lanes {
		if l.state == laneAbandoned {
			continue
		}
		err := s.fill(l)
		if err != nil && spans == nil && !s.buffer.closed() {
			return nil, time.Now().Add(readRetryGap)
		}
		if l.batch.done() {
			continue
		}
		s.pace(l)
		if spans == nil || l.retry.due().Before(due) {
			s.offered, spans, due = l, l.batch.current(), l.retry.due()
		}
		if l.retry.ready() {
			break
		}
	}
	return spans, due
}

// fill takes a lane's next batch from the spool, unless one is out.
func (s *spoolSource) fill(l *lane) error {
	if !l.batch.done() {
		return nil
	}
	spans, err := s.spool.TakeFrom(l.id)
	if err != nil {
		s.log.damage.trouble().Err(oneLine{err}).Msg("cannot read the spool; retrying")
	}
	if len(spans) > 0 {
		l.batch = newBisection(spans)
	}
	s.buffer.recheck() // the spool may have more room now
	return err
}

// pace cuts the current part to what the backend can hold. If that is nothing, the lane waits.
func (s *spoolSource) pace(l *lane) {
	limit := s.maxLive
	if l.id == spool.Findings {
		limit += limit / 8 // so that findings don't wait behind a backlog
	}
	admitted := s.live.admit(l.batch.current(), limit)
	if admitted == 0 {
		s.log.pacing.trouble().Int("traces", limit).Msg("reached the limit of traces in ten seconds; the others wait in the spool")
		l.retry.delayUntil(later(l.retry.due(), time.Now().Add(paceGap)))
		return
	}
	l.batch.cut(admitted)
}

func (s *spoolSource) update(a *attempt) {
	l := s.offered
	if s.strikes.add(l.id, a) {
		a.giveUp(a.Err)
	}
	l.batch.keep(a.Retry)
	if a.progressed() {
		s.live.sent(a.spans)
		if l.refusals > 0 {
			s.recovered()
		}
	}
	if a.unreachable() {
		return // which says nothing about these spans
	}
	if a.refused() {
		l.refuse()
	}
	if l == s.fresh {
		s.strikes.noteNewSpans(a.Err == nil && l.batch.splits == 0)
	}
	if l.batch.done() {
		s.release(l, a.atExit)
	}
	s.keepOrder()
}

// recovered lets every lane start afresh, once the backend takes what it had been refusing.
func (s *spoolSource) recovered() {
	for _, l := range s.lanes {
		l.refusals = 0
	}
	s.resetBackoff()
}

func (s *spoolSource) resetBackoff() {
	for _, l := range s.lanes {
		l.retry.reset()
	}
}

// release gives the refused spans of a finished batch back to the spool.
func (s *spoolSource) release(l *lane, atExit bool) {
	s.spool.ReleaseFrom(l.id, l.finish())
	s.strikes.noteBatchEnd(l.id)
	// A span that can never be sent must not hold up every exit.
	if atExit && l.state == laneStuck && s.fresh.state == laneMoving {
		l.state = laneAbandoned
	}
}

// keepOrder lets no lane that was refused try again before a more urgent one.
func (s *spoolSource) keepOrder() {
	for i, l := range s.lanes {
		if l.refusals == 0 || l.retry.ready() {
			continue
		}
		for _, urgent := range s.lanes[:i] {
			if urgent.retry.due().After(l.retry.due()) {
				urgent.retry.delayUntil(l.retry.due())
			}
		}
	}
}

// releaseSent spares the next run a repeat of the parts that arrived.
func (s *spoolSource) releaseSent() {
	for _, l := range s.lanes {
		if l.batch.progressed() {
			s.spool.ReleaseFrom(l.id, l.batch.unsent())
		}
	}
}
