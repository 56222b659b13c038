package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes leaves room for other writers, whose batches are larger than ours.
const maxLineBytes = 64 << 20

// padding may surround a line. A crash leaves NULs, and joining files leaves BOMs.
const padding = " \t\r\n\x00\x1a\ufeff"

// lines splits a file into messages, and skips what is blank.
type lines struct {
	reader *bufio.Reader
	buffer []byte
	read   int
}

type line struct {
	number int
	// text is valid until the next line is read.
	text    []byte
	tooLong bool
	// terminated is false if the file ended without a line break.
	terminated bool
}

// newLines also takes UTF-16, which a redirection in PowerShell writes.
func newLines(r io.Reader) *lines {
	return &lines{reader: bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)}
}

// next returns io.EOF after the last line. A message that jq or an editor has
// indented counts as one line, from its lone { to the } in the first column.
func (l *lines) next() (line, error) {
	for {
		l.buffer = l.buffer[:0]
		current := line{number: l.read + 1}
		err := l.extend(&current)
		indented := string(bytes.Trim(l.buffer, padding)) == "{"
		for indented && err == nil && !current.tooLong {
			// A line that starts with { is a new message, so the lone { was a line cut off by a crash.
			if head, _ := l.reader.Peek(1); string(head) == "{" {
				break
			}
			start := len(l.buffer)
			err = l.extend(&current)
			indented = !bytes.HasPrefix(l.buffer[start:], []byte("}"))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return line{}, err
		}
		current.text, current.terminated = bytes.Trim(l.buffer, padding), err == nil
		if len(current.text) > 0 || current.tooLong {
			return current, nil
		}
		if err != nil {
			return line{}, err
		}
	}
}

// extend adds one physical line to the buffer, and discards what is past the limit.
func (l *lines) extend(current *line) error {
	l.read++
	for {
		part, err := l.reader.ReadSlice('\n')
		current.tooLong = current.tooLong || len(l.buffer)+len(part) > maxLineBytes
		if !current.tooLong {
			l.buffer = append(l.buffer, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
