package finding

import (
	"testing"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/state"
)

type emptyHost struct{}

func (emptyHost) Look() (event.View, error) { return event.EmptyView{}, nil }

func TestWithoutMembershipAnAgentsTreeIsOneJob(t *testing.T) {
	s, agent, child := state.New(redact.Safe), event.ID{PID: 100}, event.ID{PID: 101}
	m := NewEngine(s, inspect.NewRunner(emptyHost{}, redact.Safe), Options{Found: func(*Report) {}}).observe().monitor
	s.Apply(&event.Adopt{Header: event.Header{Process: agent}, Running: event.Running{ID: agent, Agent: agent}})
	s.Apply(&event.Fork{Header: event.Header{Process: agent}, Child: child})
	if w := m.of(s.Process(child.PID)); w == nil || len(w.members) != 2 {
		t.Errorf("the child's job is %+v, want both processes", w)
	}
	s.Apply(&event.Exit{Header: event.Header{Process: agent}})
	s.Apply(&event.Exit{Header: event.Header{Process: child}})
	if len(m.jobs) != 0 {
		t.Errorf("%d jobs are left", len(m.jobs))
	}
}
