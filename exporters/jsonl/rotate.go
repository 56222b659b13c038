package jsonl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kinspan/kinspan/exporters/internal/wire"
)

// rotation never happens if size is zero.
type rotation struct {
	size int64
	keep int
}

// RotateAt makes w start a new file before a line would take it past size bytes.
// The old ones are FILE.1, the newest, to FILE.keep. It has no effect on a FIFO,
// a device or a standard stream, or if size is zero.
func (w *Writer) RotateAt(size int64, keep int) {
	if w.path == "" {
		return
	}
	// A link stays, and goes on naming the current file.
	if target, err := filepath.EvalSymlinks(w.path); err == nil {
		w.path, w.rotation = target, rotation{size, keep}
	}
}

func (r rotation) lineLimit() int {
	if r.size <= 0 {
		return wire.MaxBytes
	}
	return int(min(r.size, wire.MaxBytes))
}

// makeRoom rotates if it must. After a failure the old file is still good to write to.
func (w *Writer) makeRoom(bytes int) error {
	if w.rotation.size <= 0 || w.file == nil {
		return nil
	}
	if w.midLine {
		bytes++
	}
	// The file is asked, as someone may have emptied it.
	info, err := w.file.Stat()
	if err != nil || info.Size() == 0 || info.Size()+int64(bytes) <= w.rotation.size {
		return err
	}
	// Windows does not rename an open file.
	closeErr := w.file.Close()
	w.file = nil
	if err := w.rotation.shift(w.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot rotate the file, so it goes on growing: %w", err)
	}
	w.midLine = false
	return closeErr
}

// shift stops at the first free number, so that repeated failures cost no more old files.
func (r rotation) shift(path string) error {
	if r.keep <= 0 {
		return os.Remove(path)
	}
	numbered := func(n int) string { return fmt.Sprintf("%s.%d", path, n) }
	last := 1
	for ; last < r.keep; last++ {
		if _, err := os.Lstat(numbered(last)); err != nil {
			break
		}
	}
	for n := last; n > 1; n-- {
		if err := os.Rename(numbered(n-1), numbered(n)); err != nil {
			return err
		}
	}
	return os.Rename(path, numbered(1))
}

func (w *Writer) reopen() (err error) {
	if w.file == nil {
		w.file, err = os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|noFollow, private)
	}
	return err
}
