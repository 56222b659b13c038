package forest

import (
	"slices"

	"github.com/kinspan/kinspan/collector/span"
)

// IsCopy reports whether s is a snapshot's copy of something still running.
func IsCopy(s *span.Span) bool { return s.Attributes.Bool(span.Snapshot) && !IsFinding(s) }

// subject recognises what a copy shows when it has no link to its original.
type subject struct {
	kind, pipe string
	pid, start int64
}

func subjectOf(s *span.Span) subject {
	return subject{s.Attributes.Text(span.Kind), s.Attributes.Text(span.PipeID), PID(s), s.Start.UnixNano()}
}

// withoutStaleCopies keeps only the latest copy of what has no real span, and
// the copies above it.
func withoutStaleCopies(spans []*span.Span) []*span.Span {
	copies := keep(spans, IsCopy)
	if len(copies) == 0 {
		return spans
	}
	refs, subjects := map[span.Ref]bool{}, map[subject]bool{}
	byRef := make(map[span.Ref]*span.Span, len(copies))
	for _, s := range spans {
		if IsCopy(s) {
			byRef[s.Ref] = s
		} else {
			refs[s.Ref], subjects[subjectOf(s)] = true, true
		}
	}
	slices.SortStableFunc(copies, func(a, b *span.Span) int { return b.End.Compare(a.End) })
	wanted := map[*span.Span]bool{}
	for _, s := range copies {
		news := firstTime(subjects, subjectOf(s))
		if original, ok := linked(s, span.CopyOf); ok {
			news = firstTime(refs, original)
		}
		for news && s != nil && firstTime(wanted, s) {
			s = byRef[span.Ref{Trace: s.Trace, ID: s.Parent}]
		}
	}
	return keep(spans, func(s *span.Span) bool { return wanted[s] || !IsCopy(s) })
}
