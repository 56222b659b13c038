package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/kinspan/kinspan/internal/private"
)

// use calls do on the store, opening it if need be. A damaged database is set aside, and do is retried on a new one.
func (w *Writer) use(do func(*store) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	try := func() error {
		if err := w.setAside(); err != nil {
			return err
		}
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
	w.damage = &damage{cause: err, newName: damagedPrefix + time.Now().UTC().Format("20060102T150405.000000000")}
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
	if errors.Is(err, fs.ErrNotExist) {
		_ = w.release() // the folder was deleted while no store was open, and the next use makes it again
	}
	return err
}

func (w *Writer) release() (err error) {
	w.damage = nil // whoever opens the folder next finds it again
	if w.store != nil {
		err, w.store = w.store.db.Close(), nil
	}
	if w.folder != nil {
		err, w.folder = errors.Join(err, w.folder.Close()), nil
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

// damage is what is known of a damaged database until it has been set aside.
type damage struct {
	cause   error
	newName string
}

// setAside renames the database and its WAL if they are damaged, so that they can still be recovered.
// Windows refuses while a reader has them open, so every use tries again until it succeeds.
func (w *Writer) setAside() error {
	if w.damage == nil {
		return nil
	}
	if w.store != nil {
		_, w.store = w.store.db.Close(), nil
	}
	// The database goes first, so that no new reader can open it without its WAL.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := w.folder.Rename(fileName+suffix, w.damage.newName+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("it is damaged, and can't be set aside yet: %w", err)
		}
	}
	w.log.Error().Err(w.damage.cause).Str("file", filepath.Join(w.path, w.damage.newName)).Msg("the history was damaged: its file is set aside, and a new one begun")
	w.damage, w.setAsideAt = nil, time.Now()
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
