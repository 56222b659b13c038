package tree

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/words"
)

const findingMark = "▲ "

func findingKind(s *span.Span) string {
	return words.Clip(cmp.Or(s.Attributes.Text(span.FindingKind), s.Name), maxName)
}

func findingMessage(s *span.Span) string {
	return words.Clip(cmp.Or(s.Attributes.Text(span.FindingMessage), s.Message), maxMessage)
}

// finding leaves wrapping to the terminal, so that a message can be searched for.
func (p *printer) finding(s *span.Span) {
	var victim, culprit string
	if pid := s.Attributes.Int(span.FindingVictim); pid != 0 {
		victim = fmt.Sprintf("victim pid %d", pid)
	}
	if pid := s.Attributes.Int(span.FindingCulprit); pid != 0 {
		culprit = fmt.Sprintf("culprit pid %d", pid)
	}
	p.startBlock()
	p.line(p.paint(boldRed, findingMark+findingKind(s)) +
		p.paint(dim, " · "+join(" · ", agentOf(s), victim, culprit, s.End.Format(time.DateTime))))
	if message := findingMessage(s); message != "" {
		p.line("  " + p.paint(bold, message))
	}
	if advice := words.Clip(s.Attributes.Text(span.FindingAdvice), maxMessage); advice != "" {
		p.line("  " + p.paint(green, "Advice:") + " " + advice)
	}
}

// recapLine is a finding in brief.
func (p *printer) recapLine(s *span.Span) string {
	return p.paint(boldRed, findingMark+findingKind(s)) + "  " + words.Clip(findingMessage(s), 2*maxDetail)
}
