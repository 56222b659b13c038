package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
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
	written    Health
	setAsideAt time.Time
	// checkedAt is when an error last made the writer check the database for damage.
	checkedAt time.Time
	// unwrittenFile names the file that counts unwritten spans, or "".
	unwrittenFile string
}

// Open refuses a folder that is in use, holds other files or has a newer format. A full disk is only a warning.
func Open(path string, limit int64, log zerolog.Logger) (*Writer, error) {
	if limit < MinSize {
		return nil, errors.New("the history needs a size of at least 1MiB")
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &Writer{path: path, limit: limit, log: log, news: make(chan struct{}, 1), stop: stop, stopped: ctx.Done()}
	if err := w.use(func(*store) error { return nil }); isDiskTrouble(err) {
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

// use calls do on the store, opening it if need be. A damaged database is set aside, and do is retried on a new one.
func (w *Writer) use(do func(*store) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	try := func() error {
		if err := w.open(); err != nil {
			return err
		}
		return do(w.store)
	}
	err := try()
	// The check reads the whole file, and a mistake in SQL would ask for it at every write.
	if mayBeDamage(err) && time.Since(w.checkedAt) >= time.Minute && time.Since(w.setAsideAt) >= time.Minute {
		err = confirmDamage(filepath.Join(w.path, fileName), err)
		w.checkedAt = time.Now()
	}
	// Once a minute at most, so that a faulty disk is not filled with damaged files.
	if !isDamage(err) || time.Since(w.setAsideAt) < time.Minute {
		return err
	}
	if err := w.setAside(err); err != nil {
		return err
	}
	return try()
}

func (w *Writer) open() (err error) {
	if w.store != nil {
		areInPlace, err := w.store.checkFiles()
		if areInPlace {
			return err
		}
		w.log.Warn().Msg("a file of the history has been deleted or replaced, so it is opened again")
		_ = w.release() // of what is gone
	}
	if w.folder == nil {
		if w.folder, err = private.OpenFolder(w.path, checkContent); err != nil {
			return err
		}
		w.reportOldUnwritten()
	}
	if w.store == nil {
		w.written = Health{}
		w.store, err = openStore(w.folder, w.limit)
	}
	return err
}

func checkContent(folder *private.Folder) error {
	entries, err := folder.List()
	if err != nil {
		return err
	}
	var stranger string
	var hasHistory bool
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, fileName) || name == private.LockName:
			hasHistory, err = hasHistory || name != private.LockName, errors.Join(err, folder.CheckFile(name))
		case name != "lost+found":
			stranger = name
		}
	}
	if !hasHistory && stranger != "" {
		return fmt.Errorf("it holds other files, such as %q: give a new or empty folder", stranger)
	}
	return err
}

const damagedPrefix = fileName + ".damaged-"

// setAside renames a damaged database and its WAL, so that they can still be recovered.
func (w *Writer) setAside(cause error) error {
	if w.store != nil {
		_, w.store = w.store.db.Close(), nil
	}
	name := damagedPrefix + time.Now().UTC().Format("20060102T150405.000000000")
	for _, suffix := range []string{"-shm", "-wal", ""} {
		if err := w.folder.Rename(fileName+suffix, name+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("it is damaged, and can't be set aside: %w", err)
		}
	}
	w.setAsideAt = time.Now()
	w.log.Error().Err(cause).Str("file", filepath.Join(w.path, name)).Msg("the history was damaged: its file is set aside, and a new one begun")
	return nil
}

// verify looks for damage in pages that writes rarely touch. It takes seconds, so it runs alongside writes.
func (w *Writer) verify(ctx context.Context, opened *store) {
	err := checkDatabase(ctx, opened.path, quickCheck)
	if ctx.Err() != nil || !isDamage(err) {
		return
	}
	_ = w.use(func(s *store) error { // the next Send tells of any failure
		if s == opened {
			return err
		}
		return nil
	})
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

func (w *Writer) release() (err error) {
	if w.store != nil {
		err, w.store = w.store.db.Close(), nil
	}
	if w.folder != nil {
		err, w.folder = errors.Join(err, w.folder.Close()), nil
	}
	return err
}
