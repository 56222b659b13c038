// Package jsonl writes and reads trace files: OTLP JSON Lines, with one
// TracesData message a line.
//
// It is for other programs to import.
package jsonl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters"
	"github.com/kinspan/kinspan/internal/private"
	"github.com/kinspan/kinspan/internal/wire"
)

const (
	lineStart = `{"resourceSpans":[`
	groupEnd  = `]}]}`
	lineEnd   = groupEnd + "]}\n"
)

// Writer is an exporters.Destination that writes a trace file.
type Writer struct {
	// mu is held by Send, Reopen and Close.
	mu sync.Mutex
	// file is nil if it could not be opened again after a rotation.
	file *os.File
	// path is empty unless the file is a regular one, opened by name.
	path     string
	rotation rotation
	// midLine is set while the file ends in a line that was cut off.
	midLine bool
	// warning is for the next Send to return.
	warning error
	closed  bool
	// Buffers, kept between calls.
	line, groupStart, encoded []byte
}

// Create opens path and replaces its content. Like a shell, it waits for a
// FIFO to have a reader. The path "-" is standard output.
func Create(path string) (*Writer, error) { return open(path, true) }

// Append is like Create, but keeps the content.
func Append(path string) (*Writer, error) { return open(path, false) }

func open(path string, replace bool) (*Writer, error) {
	if path == "-" {
		path = "/dev/stdout"
	}
	if file, ok, err := openInherited(path); ok {
		if err != nil {
			return nil, unwritable(path, err)
		}
		return &Writer{file: file}, nil
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if replace {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, private.Mode)
	if err != nil {
		return nil, unwritable(path, err)
	}
	w := &Writer{file: file}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if replace {
			_ = file.Chmod(private.Mode) // adopt warns if it matters
		}
		// Resolve links, so that rotation renames the target and the link goes on naming the current file.
		w.path, _ = filepath.EvalSymlinks(path)
		w.adopt(info.Size())
	}
	return w, nil
}

// adopt prepares to write to a regular file that has just been opened.
func (w *Writer) adopt(size int64) {
	// A file whose mode can't be restricted, such as another user's or one on FAT, can still be written.
	w.warn(private.Restrict(w.file))
	w.midLine = endsMidLine(w.path, size)
}

func (w *Writer) warn(err error) {
	if err != nil {
		w.warning = &exporters.SendError{Err: err}
	}
}

func unwritable(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w; name a file in a directory that exists and that you may write to", span.Printable(path), err)
}

// endsMidLine returns true when it cannot tell, as a blank line does no harm.
func endsMidLine(path string, size int64) bool {
	if size == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err != nil || last[0] != '\n'
}

// Send writes spans as whole lines. Only a span too large to share a line
// makes one longer than 1 MiB.
func (w *Writer) Send(ctx context.Context, spans []*span.Span) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The deadline interrupts a write to a FIFO that nobody reads. Regular files have no deadlines.
	file := w.file
	_ = file.SetWriteDeadline(time.Time{})
	defer context.AfterFunc(ctx, func() { _ = file.SetWriteDeadline(time.Now()) })()

	written, inLine := 0, 0
	flush := func() error {
		w.line = append(w.line, lineEnd...)
		w.warn(w.followReplacement())
		w.warn(w.makeRoom(len(w.line)))
		if err := w.writeLine(); err != nil {
			return &exporters.SendError{Err: err, Lost: len(spans) - written}
		}
		written, inLine = written+inLine, 0
		return nil
	}
	for _, group := range wire.ByResource(spans) {
		w.groupStart = appendGroupStart(w.groupStart[:0], group.Resource)
		for i, s := range group.Spans {
			w.encoded = appendSpan(w.encoded[:0], s)
			if inLine > 0 && len(w.line)+len(groupEnd)+len(w.groupStart)+len(w.encoded)+len(lineEnd) >= w.rotation.lineLimit() {
				if err := flush(); err != nil {
					return err
				}
			}
			switch {
			case inLine == 0:
				w.startLine()
			case i == 0:
				w.line = append(append(w.line, groupEnd+","...), w.groupStart...)
			default:
				w.line = append(w.line, ',')
			}
			w.line = append(w.line, w.encoded...)
			inLine++
		}
	}
	if inLine == 0 {
		return nil
	}
	if err := flush(); err != nil {
		return err
	}
	warning := w.warning
	w.warning = nil
	return warning
}

func (w *Writer) startLine() {
	w.line = append(append(w.line[:0], lineStart...), w.groupStart...)
}

func (w *Writer) writeLine() error {
	if w.file == nil {
		if err := w.reopen(); err != nil {
			return err
		}
	}
	if w.midLine {
		w.line = slices.Insert(w.line, 0, '\n')
	}
	n, err := w.file.Write(w.line)
	if n > 0 {
		w.midLine = w.line[n-1] != '\n'
	}
	return err
}

// Close closes the file.
func (w *Writer) Close(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
