package tree

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/caption"
	"github.com/kinspan/kinspan/exporters/internal/forest"
	"github.com/kinspan/kinspan/internal/words"
)

const (
	// minFold is the fewest identical siblings that share a line.
	minFold = 5
	// A pipe that lasts less than shortPipe can't have held anything up.
	shortPipe = time.Second
	// maxIndent keeps the size of the output linear in a tree's depth.
	maxIndent = 20
	// A cell longer than these widens only its own line, rather than the whole column.
	maxNameColumn    = 56
	maxOutcomeColumn = 16
)

// row is one line: a span, or several identical ones.
type row struct {
	description
	node     *forest.Node
	count    int
	duration time.Duration
	branches string
}

func (r *row) pid() string {
	switch pid := forest.PID(r.node.Span); {
	case r.count > 1:
		return "in all"
	case pid != 0:
		return fmt.Sprintf("pid %d", pid)
	}
	return ""
}

func (r *row) elapsed() string {
	if forest.IsFinding(r.node.Span) {
		return ""
	}
	return words.Duration(r.duration)
}

// layOut flattens trees into rows, without recursion.
func layOut(roots []*forest.Node) []*row {
	type level struct {
		siblings []*row
		indent   string
	}
	var rows []*row
	stack := []level{{siblings: fold(roots)}}
	for len(stack) > 0 {
		depth := len(stack) - 1
		top := &stack[depth]
		if len(top.siblings) == 0 {
			stack = stack[:depth]
			continue
		}
		r := top.siblings[0]
		top.siblings = top.siblings[1:]
		branch, below := "├─ ", "│  "
		switch {
		case depth == 0:
			branch, below = "", ""
		case depth > maxIndent:
			branch, below = fmt.Sprintf("┊ depth %d: ", depth), ""
		case len(top.siblings) == 0:
			branch, below = "└─ ", "   "
		}
		r.branches = top.indent + branch
		rows = append(rows, r)
		if children := shownChildren(r.node); len(children) > 0 {
			stack = append(stack, level{fold(children), top.indent + below})
		}
	}
	return rows
}

// fold merges identical siblings within each run of uneventful leaves. They
// need not be adjacent, as a loop's commands alternate with its pipes.
func fold(siblings []*forest.Node) []*row {
	var rows, run []*row
	for _, n := range siblings {
		r := &row{description: describe(n.Span), node: n, count: 1, duration: max(n.End.Sub(n.Start), 0)}
		if pipes := len(n.Children) - len(shownChildren(n)); pipes > 0 {
			r.Detail = words.Join("  ", r.Detail, "+"+words.Count(pipes, "pipe"))
		}
		if uneventful(n) {
			run = append(run, r)
			continue
		}
		rows = append(appendFolded(rows, run), r)
		run = run[:0]
	}
	return appendFolded(rows, run)
}

// shownChildren leaves out the pipes that were short and uneventful, which their parent's line counts.
func shownChildren(n *forest.Node) []*forest.Node {
	isFolded := func(child *forest.Node) bool {
		return child.Attributes.Text(span.Kind) == span.KindPipe && child.End.Sub(child.Start) < shortPipe && uneventful(child)
	}
	if !slices.ContainsFunc(n.Children, isFolded) {
		return n.Children
	}
	return slices.DeleteFunc(slices.Clone(n.Children), isFolded)
}

func uneventful(n *forest.Node) bool {
	a := n.Attributes
	switch {
	case len(shownChildren(n)) > 0 || a.Bool(span.Unfinished) || a.Int(span.Count) > 1:
		return false
	case n.Failed || a.Text(span.JobOutcome) == span.OutcomeFailed:
		return false
	case forest.IsFinding(n.Span) || forest.IsCopy(n.Span) || explanationOf(n) != "":
		return false
	default:
		return len(n.Name) <= caption.MaxName // names that were cut may differ in what is not shown
	}
}

func appendFolded(rows, run []*row) []*row {
	if len(run) < minFold {
		return append(rows, run...)
	}
	counts := map[description]int{}
	for _, r := range run {
		counts[r.description]++
	}
	folded := map[description]*row{}
	for _, r := range run {
		if first := folded[r.description]; first != nil {
			first.duration += r.duration
			continue
		}
		if n := counts[r.description]; n >= minFold {
			folded[r.description] = r
			r.count, r.Name = n, words.Number(n)+" × "+r.Name
		}
		rows = append(rows, r)
	}
	return rows
}

func (p *printer) table(rows []*row) {
	var nameWidth, pidWidth, elapsedWidth, outcomeWidth int
	for _, r := range rows {
		if w := cells(r.branches) + cells(r.Name); w <= maxNameColumn {
			nameWidth = max(nameWidth, w)
		}
		if w := cells(r.Outcome); w <= maxOutcomeColumn && r.Marks+r.Detail != "" {
			outcomeWidth = max(outcomeWidth, w)
		}
		pidWidth, elapsedWidth = max(pidWidth, len(r.pid())), max(elapsedWidth, cells(r.elapsed()))
	}
	for _, r := range rows {
		pid, elapsed := r.pid(), r.elapsed()
		p.line(p.paint(dim, r.branches) + p.paint(r.nameStyle, r.Name) + gap(nameWidth, r.branches+r.Name) +
			p.paint(dim, pid) + gap(pidWidth+elapsedWidth, pid+elapsed) + elapsed + "  " +
			p.paint(r.outcomeStyle, r.Outcome) + gap(outcomeWidth, r.Outcome) +
			words.Join("  ", p.paint(yellow, r.Marks), p.paint(dim, r.Detail)))
	}
}

// gap returns the spaces that pad content to a column's width, and separate it from the next column.
func gap(column int, content string) string {
	return strings.Repeat(" ", max(column-cells(content), 0)+2)
}

// cells is how much of a terminal's line s takes.
func cells(s string) (n int) {
	for _, r := range s {
		if r <= unicode.MaxASCII {
			n++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n += 2
		} else if !unicode.Is(unicode.Mn, r) {
			n++
		}
	}
	return n
}
