package exporters

import (
	"math/rand/v2"
	"slices"

	"github.com/kinspan/kinspan/collector/span"
)

// maxSplits finds one bad span in any batch, and bounds the requests to a backend that refuses all.
const maxSplits = 16

// bisection is a batch that is sent in parts, to find the spans that the backend refuses.
type bisection struct {
	// parts are yet to be tried, in order.
	parts [][]*span.Span
	// refused are the spans that are left for another time.
	refused []*span.Span
	// size is how many spans it began with.
	size   int
	splits int
}

func newBisection(spans []*span.Span) bisection {
	return bisection{parts: [][]*span.Span{spans}, size: len(spans)}
}

func (b *bisection) done() bool { return len(b.parts) == 0 }

// current is the part to try next.
func (b *bisection) current() []*span.Span { return b.parts[0] }

// keep leaves only rest of the current part. With no rest, the next part becomes the current one.
func (b *bisection) keep(rest []*span.Span) {
	b.parts[0] = rest
	if len(rest) == 0 {
		b.parts = b.parts[1:]
	}
}

// cut makes the first n spans of the current part a part of their own.
func (b *bisection) cut(n int) {
	if part := b.current(); n < len(part) {
		b.parts = slices.Replace(b.parts, 0, 1, part[:n], part[n:])
	}
}

// split halves the current part, which the backend refused. A single span is set aside, and after maxSplits so is all the rest.
func (b *bisection) split() {
	b.splits++
	switch part := b.current(); {
	case b.splits >= maxSplits:
		b.refused, b.parts = b.unsent(), nil
	case len(part) == 1:
		b.refused = append(b.refused, part[0])
		b.keep(nil)
	default:
		b.cut(len(part) / 2)
	}
}

func (b *bisection) unsent() []*span.Span { return append(slices.Concat(b.parts...), b.refused...) }

// progressed reports whether any span has arrived, or been refused for good.
func (b *bisection) progressed() bool { return len(b.unsent()) < b.size }

// leftovers shuffles the refused spans. Otherwise the same bad ones would use up the splits each time, and hide the good ones behind them.
func (b *bisection) leftovers() []*span.Span {
	rand.Shuffle(len(b.refused), func(i, j int) { b.refused[i], b.refused[j] = b.refused[j], b.refused[i] })
	return b.refused
}
