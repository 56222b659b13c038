package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kinspan/kinspan/collector/span"
)

// awaitSnapshot returns the whole of the first snapshot that has a span which pick finds.
func (tr *tracer) awaitSnapshot(pick func(spans) spans) spans {
	tr.t.Helper()
	return tr.awaitSpans("a snapshot", func(all spans) spans {
		if picked := pick(all.snapshots()); len(picked) > 0 {
			return all.inTrace(picked[0].Trace)
		}
		return nil
	})
}

// isWhole checks that a snapshot is all copies, under one root, and that each lies within it.
func isWhole(t *testing.T, snapshot spans) {
	t.Helper()
	root := snapshot.where(func(s *span.Span) bool { return !s.Parent.IsValid() }).one(t)
	equal(t, "copies", len(snapshot.snapshots()), len(snapshot))
	for _, s := range snapshot {
		if s != root && !slices.ContainsFunc(snapshot, func(parent *span.Span) bool { return parent.ID == s.Parent }) {
			t.Errorf("%s has no parent in:\n%v", s.Name, snapshot)
		}
		if s.Start.Before(root.Start) {
			t.Errorf("%s starts before the root", s.Name)
		}
	}
}

func checkHangSnapshot(t *testing.T, tr *tracer, found *span.Span) {
	t.Helper()
	isItsCopy := func(s *span.Span) bool {
		return slices.Contains(s.Links, span.Link{Ref: found.Ref, Relation: span.CopyOf})
	}
	snapshot := tr.awaitSnapshot(func(all spans) spans { return all.where(isItsCopy) })
	isWhole(t, snapshot)
	hasAttrs(t, snapshot.with(span.Kind, span.KindFinding).one(t), attrs{span.FindingID: attr(found.Attributes, span.FindingID)})
	for _, pid := range []int64{found.Attributes.Int(span.FindingVictim), found.Attributes.Int(span.FindingCulprit)} {
		if s := snapshot.with(span.Kind, span.KindProcess).ofPID(int(pid)).one(t); attr(s.Attributes, span.WaitingFor) == "" {
			t.Errorf("%s does not say what it waits for", s.Name)
		}
	}
	if found.Name != "plugin_stall" {
		hasAttrs(t, snapshot.with(span.Kind, span.KindPipe).one(t), attrs{span.PipeID: attr(found.Attributes, span.PipeID)})
	}
}

func TestLongJobGetsASnapshot(t *testing.T) {
	box := newSandbox(t)
	agent := box.startAgent(box.agentCommand(box.agentProgram("minion")))
	w := box.watch("--pid", fmt.Sprint(agent.pid))
	agent.submit("sleep 1000 | cat; true")
	t.Parallel() // only now, so that the job's 30 s pass during other tests

	snapshot := w.awaitSnapshot(func(all spans) spans { return all.named("cat") })
	isWhole(t, snapshot)
	for name, waitsFor := range map[string]string{"minion": "data from pipe", "sh": "children to exit", "cat": "held by sleep", "sleep": "a sleep to end"} {
		contains(t, attr(snapshot.with("process.executable.name", name).one(t).Attributes, span.WaitingFor), waitsFor)
	}
	all := w.stop().spans
	original := all.processes().named("cat").one(t)
	equal(t, "links of the copy", snapshot.named("cat").one(t).Links, []span.Link{{Ref: original.Ref, Relation: span.CopyOf}})
	noFindings(t, "a long job", all)
}
