// Package event is the vocabulary between an operating system and the
// collector: what happened, in words that mean the same on every OS.
//
// Events carry raw text from traced processes. The collector redacts and
// escapes it; a source does neither.
//
// It is for others to import, to write a Source or an Inspector, or to read one's events.
package event

import "time"

// Event is one of the structs in this package that embed a Header, by pointer.
type Event interface {
	Head() *Header
}

// Header says when something happened, and to whom.
type Header struct {
	// Time never steps. Tick says how far the wall clock has moved from it.
	Time    time.Time
	Process ID
	// Thread is 0 where the source doesn't know it.
	Thread int
}

// Head makes every struct that embeds a Header an Event.
func (h *Header) Head() *Header { return h }

// ID names one process permanently, although its pid will be used again.
type ID struct {
	PID int
	// Start tells apart processes that have had the same pid. Its unit is the source's own.
	Start uint64
}

// Errno is an error's POSIX name, such as "ENOENT", or the OS's own name where
// POSIX has none. It is empty for success.
type Errno string

// Tick moves time on when nothing happens. Every earlier event has been delivered.
type Tick struct {
	Header
	// WallOffset is the wall clock minus Header.Time.
	WallOffset time.Duration
	// Idle is set if no event is waiting, and the next tick may be seconds away.
	Idle bool
}

// PlaceTracedSet is the Place of events that were lost because the kernel's table of traced processes was full.
const PlaceTracedSet = "traced_set"

// Lost reports events that the source had to drop. A live source follows it with a Census.
type Lost struct {
	Header
	Count uint64
	// Place is where the events were dropped, in one word, if the source has several such places.
	Place string
	// No dropped event is later than Until, which may be after
	// Time, when loss is noticed ahead of events that are still queued.
	Until time.Time
}
