package span

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Valid spells each byte that is not UTF-8 as \xNN. One such byte would make
// protobuf refuse a whole request.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return escape(s, func(rune) bool { return true })
}

// Printable is Valid, and also spells out every character that a terminal
// would obey or hide: controls, line breaks and changes of direction.
func Printable(s string) string {
	return escape(s, unicode.IsPrint)
}

func escape(s string, keep func(rune) bool) string {
	var out strings.Builder
	out.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case (r != utf8.RuneError || size > 1) && keep(r):
			out.WriteString(s[:size])
		case size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
		s = s[size:]
	}
	return out.String()
}
