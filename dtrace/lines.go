package dtrace

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxLine is well above the longest record: a full string with every byte escaped.
const maxLine = 16 << 10

var (
	errOverlong = errors.New("longer than any record")
	errCut      = errors.New("cut short")
)

// lineReader splits dtrace's output without ever holding more than a buffer of it.
type lineReader struct{ in *bufio.Reader }

func newLineReader(r io.Reader) lineReader { return lineReader{bufio.NewReaderSize(r, maxLine)} }

// next returns a line that lasts until the next call. Reading can go on after errOverlong and errCut.
func (l lineReader) next() ([]byte, error) {
	line, err := l.in.ReadSlice('\n')
	switch {
	case err == nil:
		return bytes.TrimSuffix(line[:len(line)-1], []byte{'\r'}), nil
	case errors.Is(err, bufio.ErrBufferFull):
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = l.in.ReadSlice('\n')
		}
		if err == nil || errors.Is(err, io.EOF) {
			err = errOverlong
		}
	case errors.Is(err, io.EOF) && len(line) > 0:
		err = errCut
	}
	return nil, err
}

func isDamage(err error) bool { return errors.Is(err, errOverlong) || errors.Is(err, errCut) }
