// Package ring reads the probes' ring buffer.
package ring

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// Reader is a ringbuf.Reader that waits in Go's poller. A goroutine that blocks in epoll itself
// keeps the runtime's monitor thread polling, which would be most of what a quiet collector costs.
type Reader struct {
	*ringbuf.Reader
	file     *os.File
	conn     syscall.RawConn
	deadline time.Time
	flushed  atomic.Bool
	// expired is set once a wait has timed out or been flushed, until the remaining records have been read.
	expired bool
}

// NewReader maps the ring buffer.
func NewReader(m *ebpf.Map) (*Reader, error) {
	fd, err := unix.FcntlInt(uintptr(m.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// os.NewFile adds a non-blocking descriptor to the poller.
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	r := &Reader{file: os.NewFile(uintptr(fd), "ring")}
	if err := r.open(m); err != nil {
		return nil, errors.Join(err, r.file.Close())
	}
	r.Reader.SetDeadline(time.Unix(1, 0)) // in the past, so that it never waits itself
	return r, nil
}

func (r *Reader) open(m *ebpf.Map) (err error) {
	if err := r.file.SetReadDeadline(time.Time{}); err != nil { // it fails if the poller refused the file
		return err
	}
	if r.conn, err = r.file.SyscallConn(); err != nil {
		return err
	}
	r.Reader, err = ringbuf.NewReader(m)
	return err
}

// SetDeadline bounds the waits of later reads.
func (r *Reader) SetDeadline(deadline time.Time) { r.deadline = deadline }

// ReadInto returns os.ErrDeadlineExceeded once the ring is empty, after the deadline or a Flush.
func (r *Reader) ReadInto(record *ringbuf.Record) error {
	for {
		err := r.Reader.ReadInto(record)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		if r.expired {
			r.expired = false
			return err
		}
		r.expired = !r.wait()
	}
}

// wait blocks until a wakeup, the deadline or a Flush, and reports whether the probes woke the reader.
func (r *Reader) wait() bool {
	// In this order, a Flush either is seen here or moves the deadline afterwards.
	if r.file.SetReadDeadline(r.deadline) != nil || r.flushed.Swap(false) {
		return false
	}
	tries := 0
	return r.conn.Read(func(uintptr) bool {
		tries++
		return tries > 1 || r.AvailableBytes() > 0
	}) == nil
}

// Flush ends a wait. Any goroutine may call it.
func (r *Reader) Flush() error {
	r.flushed.Store(true)
	return r.file.SetReadDeadline(time.Now())
}

// Close unmaps the ring.
func (r *Reader) Close() error { return errors.Join(r.Reader.Close(), r.file.Close()) }
