// Package record parses the lines that the D script prints. A record is one line, with tabs between its parts:
//
//	TAG  NANOSECONDS  PID  THREAD  NAME=VALUE...
package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Record is a parsed line.
type Record struct {
	// Nanoseconds is the time since boot.
	Nanoseconds int64
	PID, Thread int
	// Text is the value of the string field. No record has more than one.
	Text string

	*layout
	numbers [maxFields]int64
}

// Tag says what kind of record it is.
func (r *Record) Tag() string { return r.tag }

// Has reports whether records of this kind have the field.
func (r *Record) Has(name string) bool {
	return slices.ContainsFunc(r.fields, func(f field) bool { return f.name == name })
}

// Int64 returns a numeric field. It panics if records of this kind have none of that name.
func (r *Record) Int64(name string) int64 {
	for i := range r.fields {
		if r.fields[i].name == name {
			return r.numbers[i]
		}
	}
	panic("dtrace: this layout has no field " + name)
}

// Int is Int64 as an int.
func (r *Record) Int(name string) int { return int(r.Int64(name)) }

// Uint64 is Int64 as a uint64.
func (r *Record) Uint64(name string) uint64 { return uint64(r.Int64(name)) }

// Bool reports whether a numeric field is other than 0.
func (r *Record) Bool(name string) bool { return r.Int64(name) != 0 }

// Entry returns the two words of the ith ACL entry in an entries record.
func (r *Record) Entry(i int) [2]uint64 {
	return [2]uint64{uint64(r.numbers[1+2*i]), uint64(r.numbers[2+2*i])}
}

// Parse reads a line without its newline. Its errors never quote the line, which may hold a secret.
func (r *Record) Parse(line []byte) error {
	tag, rest, more := cutTab(line)
	r.layout, r.Text = layouts[string(tag)], ""
	if r.layout == nil {
		return errors.New("not a record")
	}
	var value []byte
	var header [3]int64
	for i := range header {
		var err error
		value, rest, more = cutTab(rest)
		header[i], err = strconv.ParseInt(string(value), 10, 64)
		if err != nil || header[i] < 0 {
			return fmt.Errorf("the %s record has a bad time, pid or thread", tag)
		}
	}
	r.Nanoseconds, r.PID, r.Thread = header[0], int(header[1]), int(header[2])

	for i, f := range r.fields {
		value, rest, more = cutTab(rest)
		name, value, found := bytes.Cut(value, []byte{'='})
		if !found || string(name) != f.name {
			return fmt.Errorf("the %s record lacks its %s", tag, f.name)
		}
		if !r.set(i, value) {
			return fmt.Errorf("the %s record has a bad %s", tag, f.name)
		}
	}
	if more {
		return fmt.Errorf("the %s record has too many fields", tag)
	}
	return nil
}

func cutTab(line []byte) (before, after []byte, found bool) { return bytes.Cut(line, []byte{'\t'}) }

func (r *Record) set(i int, value []byte) (ok bool) {
	switch r.fields[i].verb {
	case 'S':
		r.Text, ok = unescape(value)
		return ok
	case 'x':
		number, err := strconv.ParseUint(string(value), 16, 64)
		r.numbers[i] = int64(number)
		return err == nil
	default:
		number, err := strconv.ParseInt(string(value), 10, 64)
		r.numbers[i] = number
		return err == nil
	}
}

// unescape undoes D's %S, which writes C escapes and shows the string's end as \0.
func unescape(escaped []byte) (string, bool) {
	var text strings.Builder
	text.Grow(len(escaped))
	for {
		plain, rest, found := bytes.Cut(escaped, []byte{'\\'})
		text.Write(plain)
		switch {
		case !found || string(rest) == "0":
			return text.String(), true
		case len(rest) == 0:
			return "", false
		}
		if i := strings.IndexByte(`abfnrtv"\`, rest[0]); i >= 0 {
			text.WriteByte("\a\b\f\n\r\t\v\"\\"[i])
			escaped = rest[1:]
			continue
		}
		if len(rest) < 3 {
			return "", false
		}
		octal, err := strconv.ParseUint(string(rest[:3]), 8, 8)
		if err != nil {
			return "", false
		}
		text.WriteByte(byte(octal))
		escaped = rest[3:]
	}
}
