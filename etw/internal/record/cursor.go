package record

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"github.com/kinspan/kinspan/etw/internal/nt"
)

// cursor reads a packed payload. Past the end it gives zeros, and sets short.
type cursor struct {
	rest          []byte
	narrow, short bool
}

var zeros [8]byte

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = nil, true
		return zeros[:]
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) skip(n int)  { c.take(n) }
func (c *cursor) u32() uint32 { return binary.LittleEndian.Uint32(c.take(4)) }
func (c *cursor) u64() uint64 { return binary.LittleEndian.Uint64(c.take(8)) }

func (c *cursor) pointer() uint64 {
	if c.narrow {
		return uint64(c.u32())
	}
	return c.u64()
}

func (c *cursor) skipPointers(n int) {
	for range n {
		c.pointer()
	}
}

func (c *cursor) sid() string {
	sid, size := nt.ParseSID(c.rest)
	c.short = c.short || size == 0
	c.skip(size)
	return sid
}

func (c *cursor) ansi() string {
	var text []byte
	text, c.rest, _ = bytes.Cut(c.rest, zeros[:1])
	return string(text)
}

// wide reads UTF-16 up to a NUL, or to the end if the record was cut at its size limit.
func (c *cursor) wide() string {
	var seen uint16
	length := 0
	for ; 2*length+1 < len(c.rest); length++ {
		unit := binary.LittleEndian.Uint16(c.rest[2*length:])
		if unit == 0 {
			break
		}
		seen |= unit
	}
	raw := c.take(min(2*length+2, len(c.rest)))
	if seen < 0x80 {
		var room [256]byte // on the stack, and enough for most
		ascii := slices.Grow(room[:0], length)[:length]
		for i := range ascii {
			ascii[i] = raw[2*i]
		}
		return string(ascii)
	}
	units := make([]uint16, length)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(raw[2*i:])
	}
	return string(utf16.Decode(units))
}
