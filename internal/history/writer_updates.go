package history

import (
	"reflect"
	"time"

	"github.com/kinspan/kinspan/collector/span"
)

// SetRunning takes the previews of all the jobs that run now. It never blocks.
func (w *Writer) SetRunning(jobs [][]*span.Span) {
	w.running.Store(&jobs)
	w.wakeUp()
}

// SetHealth takes the collector's latest status. It never blocks.
func (w *Writer) SetHealth(h Health) {
	h.Limit = w.limit
	w.health.Store(&h)
	w.wakeUp()
}

func (w *Writer) wakeUp() {
	select {
	case w.news <- struct{}{}:
	default:
	}
}

func (w *Writer) follow() {
	for {
		select {
		case <-w.news:
			w.recordUnwritten(w.use(w.update) != nil) // the next update tries again, and Send logs the failure
		case <-w.stopped:
			return
		}
	}
}

func (w *Writer) update(s *store) error {
	if running := w.running.Load(); running != nil {
		if err := s.setRunning(*running); err != nil {
			return err
		}
	}
	latest := w.health.Load()
	if latest == nil {
		return nil
	}
	h := *latest
	h.Updated = w.written.Updated
	if reflect.DeepEqual(h, w.written) && time.Since(h.Updated) < HeartbeatGap {
		return nil
	}
	h.Updated = time.Now()
	err := s.setHealth(&h)
	if err == nil {
		w.written = h
	}
	return err
}
