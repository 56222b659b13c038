package tree

import (
	"context"
	"fmt"
	"io"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/forest"
	"github.com/kinspan/kinspan/internal/words"
)

// maxRecap is how many findings are repeated below the tree.
const maxRecap = 10

// Final is an exporters.Destination for one command. It prints findings as they
// arrive, and the tree at Close. Past 10,000 spans it prefers failures and
// their ancestors.
type Final struct {
	printer  *printer
	noTree   bool
	spans    []*span.Span
	leftOut  int
	reported recent[string, struct{}]
	findings int
	recap    []string
}

// NewFinal returns a Final that writes to w.
func NewFinal(w io.Writer, opts Options) *Final {
	return &Final{printer: newPrinter(w, opts), noTree: opts.NoTree}
}

// Send prints new findings, and holds the spans.
func (f *Final) Send(_ context.Context, spans []*span.Span) error {
	for _, s := range spans {
		if forest.IsFinding(s) {
			if !f.reported.set(forest.FindingKey(s), struct{}{}) {
				continue
			}
			f.printer.finding(s)
			f.findings++
			if f.findings <= maxRecap {
				f.recap = append(f.recap, f.printer.recapLine(s))
			}
		}
		if f.noTree {
			continue
		}
		f.spans = append(f.spans, slim(s))
		// Exceeding the limit by a quarter spreads the cost of pruning over many spans.
		if len(f.spans) >= maxHeld+maxHeld/4 {
			f.prune()
		}
	}
	return f.printer.flush()
}

func (f *Final) prune() {
	before := countOriginals(f.spans)
	f.spans = forest.Prune(f.spans, maxHeld)
	f.leftOut += before - countOriginals(f.spans)
}

func countOriginals(spans []*span.Span) (n int) {
	for _, s := range spans {
		if !forest.IsCopy(s) {
			n++
		}
	}
	return n
}

// Close prints the tree and a recap of the findings.
func (f *Final) Close(context.Context) error {
	if f.noTree {
		return nil
	}
	p := f.printer
	f.prune()
	p.traces(forest.Graft(f.spans), "")
	if f.leftOut > 0 {
		p.line(p.paint(yellow, fmt.Sprintf("… %s left out: this view holds %s, failures first. --output FILE keeps them all.",
			words.Count(f.leftOut, "span"), words.Number(maxHeld))))
	}
	if f.findings > 0 {
		p.startBlock()
		p.line(p.paint(bold, words.Count(f.findings, "finding")+", in full above:"))
		for _, line := range f.recap {
			p.line(line)
		}
		if more := f.findings - len(f.recap); more > 0 {
			p.line("… and " + words.Number(more) + " more")
		}
	}
	*f = Final{printer: p}
	return p.flush()
}
