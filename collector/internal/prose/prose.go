// Package prose has the parts that every sentence about a process shares.
package prose

import (
	"fmt"
	"strings"
	"time"
)

// JoinAnd joins words as a sentence does: "a, b and c".
func JoinAnd(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// Some names up to limit items, and counts the rest.
func Some[T any](items []T, limit int, name func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), limit)] {
		words = append(words, name(item))
	}
	if more := len(items) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("%d more", more))
	}
	return JoinAnd(words)
}

// Descriptor is "fd 5" or, as Windows' own tools spell it, "handle 0x1a4".
func Descriptor(fd int, onWindows bool) string {
	if onWindows {
		return fmt.Sprintf("handle %#x", fd)
	}
	return fmt.Sprintf("fd %d", fd)
}

// Duration is such as "4.2 s" or "17 min".
func Duration(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	default:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
}

// Shorten cuts the middle out of a text that has more than limit characters.
func Shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}
