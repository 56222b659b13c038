package forest

import (
	"slices"

	"github.com/kinspan/kinspan/collector/span"
)

// IsFinding reports whether s is a finding.
func IsFinding(s *span.Span) bool { return s.Attributes.Text(span.Kind) == span.KindFinding }

// FindingKey is the same for every report of one cause.
func FindingKey(s *span.Span) string {
	if id, ok := s.Attributes.Get(span.FindingID); ok && id.String() != "" {
		return id.String()
	}
	return s.Name + "\x00" + s.Attributes.Text(span.FindingMessage)
}

// Findings returns the first report of each cause, in the order they were found.
func Findings(spans []*span.Span) []*span.Span {
	findings := keep(spans, IsFinding)
	slices.SortStableFunc(findings, func(a, b *span.Span) int { return a.End.Compare(b.End) })
	return withoutRepeats(findings)
}
