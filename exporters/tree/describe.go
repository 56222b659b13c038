package tree

import (
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/caption"
	"github.com/kinspan/kinspan/exporters/internal/forest"
)

var toneStyles = map[caption.Tone]style{caption.Good: green, caption.Pending: yellow, caption.Bad: red}

// description is a caption with its colours.
type description struct {
	caption.Caption
	nameStyle, outcomeStyle style
}

func describe(s *span.Span) description {
	d := description{Caption: caption.Of(s)}
	d.outcomeStyle = toneStyles[d.Tone]
	switch {
	case forest.IsFinding(s):
		d.Name, d.nameStyle = findingMark+d.Name, boldRed
	case s.Failed:
		d.nameStyle = red
	case s.Attributes.Text(span.Kind) != span.KindProcess:
		d.nameStyle = cyan
	}
	return d
}
