package tracing

import (
	"strings"

	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// Explainer knows what processes wait for and why they fail, as a finding.Engine does.
type Explainer interface {
	Explain(*state.Process) (explanation string, isMain bool)
	Waiting(*state.Process) *finding.Wait
	IsServing(*state.Process) bool
	DiagnosisOf(*state.Process) *failure.Diagnosis
}

// noExplainer knows of no waits and no failures.
type noExplainer struct{}

func (noExplainer) Explain(*state.Process) (string, bool)         { return "", false }
func (noExplainer) Waiting(*state.Process) *finding.Wait          { return nil }
func (noExplainer) IsServing(*state.Process) bool                 { return false }
func (noExplainer) DiagnosisOf(*state.Process) *failure.Diagnosis { return nil }

// waitSpans makes a span of each wait that held a job up, and tells the other spans what their process waited for.
type waitSpans struct {
	out       *outbox
	explainer Explainer
}

func (ws *waitSpans) ended(w *finding.Wait) {
	var node *job.Node
	if w.Waiter.Group.IsAgent {
		node = job.New(w.Start)
	} else {
		node = w.Waiter.Node.Child(w.Start)
	}
	ws.out.finish(ws.spanOf(w), node, w.End)
}

func (ws *waitSpans) spanOf(w *finding.Wait) *span.Span {
	name := "wait " + w.Kind
	if w.Resource != "" {
		name += " " + shortPath(strings.TrimPrefix(w.Resource, w.Kind+" ")) // a pipe's begins with "pipe"
	}
	s := ws.out.newSpan(span.KindWait, name, w.Waiter, 5)
	text(s, span.WaitKind, w.Kind)
	text(s, span.WaitResource, w.Resource)
	number(s, span.WaitHolderPID, w.Holder)
	text(s, span.Explanation, w.Explanation)
	flag(s, span.Continued, w.Continued)
	return s
}

// waitSummary is what a process has waited for. The explainer forgets this once the process's end has been observed.
type waitSummary struct {
	explanation string
	isMain      bool
}

func (ws *waitSpans) summaryOf(p *state.Process) (w waitSummary) {
	w.explanation, w.isMain = ws.explainer.Explain(p)
	return w
}

// withFailure makes one explanation, of two sentences at most, from a process's waits and its failure. Either may be empty.
func (w waitSummary) withFailure(f state.Failure, failed bool) string {
	switch {
	case f.Explanation != "" && !w.isMain:
		return f.Explanation
	case f.Explanation == "" || !failed || f.Call == "" && firstSentence(w.explanation) != w.explanation:
		return w.explanation
	default:
		return wait.Join(firstSentence(w.explanation), firstSentence(f.Explanation))
	}
}

// withCommand is withFailure for a wrapper. Its own status tells nothing, so its command's failure is never left out.
func (w waitSummary) withCommand(sentence string) string {
	if !w.isMain {
		return sentence
	}
	return wait.Join(firstSentence(sentence), firstSentence(w.explanation))
}

func firstSentence(text string) string {
	if first, _, more := strings.Cut(text, ". "); more {
		return first + "."
	}
	return text
}
