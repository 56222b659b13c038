package history

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters"
	"github.com/kinspan/kinspan/internal/private"
)

// Writer is an exporters.Destination. It recovers from a full disk, and from a damaged or deleted file.
type Writer struct {
	path  string
	limit int64
	log   zerolog.Logger

	// These are the collector's latest updates. Setting them must never wait for the disk.
	running atomic.Pointer[[][]*span.Span]
	health  atomic.Pointer[Health]
	news    chan struct{}
	stop    context.CancelFunc
	stopped <-chan struct{}
	workers sync.WaitGroup

	mu sync.Mutex
	// folder and store are nil while they can't be opened.
	folder *private.Folder
	store  *store
	// written is the Health that is stored.
	written Health
	// damage is nil unless the database is waiting to be set aside.
	damage     *damage
	setAsideAt time.Time
	// checkedAt is when an error last made the writer check the database for damage.
	checkedAt time.Time
	// unwrittenFile names the file that counts unwritten spans, or "".
	unwrittenFile string
}

// Open refuses a folder that is in use, holds other files or has a newer format. Trouble that may pass, such as a full disk, is only a warning.
func Open(path string, limit int64, log zerolog.Logger) (*Writer, error) {
	if limit < MinSize {
		return nil, errors.New("the history needs a size of at least 1MiB")
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &Writer{path: path, limit: limit, log: log, news: make(chan struct{}, 1), stop: stop, stopped: ctx.Done()}
	if err := w.use(func(*store) error { return nil }); isDiskTrouble(err) || w.damage != nil {
		log.Warn().Err(err).Msg("the history can't be written yet")
	} else if err != nil {
		stop()
		return nil, errors.Join(fmt.Errorf("the history %s: %w", path, err), w.release())
	}
	w.workers.Go(w.follow)
	if opened := w.store; opened != nil {
		w.workers.Go(func() { w.verify(ctx, opened) })
	}
	return w, nil
}

func isDiskTrouble(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EIO) ||
		hasCode(err, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_BUSY)
}

// Send stores spans, and returns those that it could not store for a retry.
func (w *Writer) Send(_ context.Context, spans []*span.Span) error {
	for len(spans) > 0 {
		count := min(len(spans), batchSpans)
		if err := w.use(func(s *store) error { return s.add(spans[:count]) }); err != nil {
			return &exporters.SendError{Err: err, Retry: spans, Unreachable: true}
		}
		spans = spans[count:]
	}
	return nil
}

// Close records that the collector has stopped.
func (w *Writer) Close(context.Context) error {
	w.stop()
	w.workers.Wait()
	w.SetRunning(nil)
	if latest := w.health.Load(); latest != nil {
		h := *latest
		h.Stopped = true
		w.SetHealth(h)
	}
	err := w.use(w.update)
	w.recordUnwritten(err != nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err = errors.Join(err, w.release()); err != nil {
		return fmt.Errorf("closing the history %s: %w", w.path, err)
	}
	return nil
}
