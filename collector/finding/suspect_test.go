package finding

import (
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/state"
)

func TestSuspectWithoutAThresholdWaitsForHangAfter(t *testing.T) {
	c, s := &check{at: time.Unix(1000, 0), hangAfter: 5 * time.Second}, new(suspect)
	c.add(deadlock, s)
	if got := s.confirmableAt().Sub(c.at); got != c.hangAfter {
		t.Errorf("confirmable after %v, want %v", got, c.hangAfter)
	}
}

func TestSuspectMayNameAPipeAndNoProcesses(t *testing.T) {
	s, id, pipe := state.New(redact.Safe), event.ID{PID: 100}, event.Object{Number: 1}
	s.Apply(&event.Adopt{Header: event.Header{Process: id}, Running: event.Running{
		ID: id, Agent: id, Descriptors: []event.Descriptor{{FD: 3, Kind: event.Pipe, End: event.Read, Object: pipe}},
	}})
	var got *Report
	e := NewEngine(s, inspect.NewRunner(nil, redact.Safe), Options{Found: func(r *Report) { got = r }})
	e.monitor.report(&watched{group: new(job.Group), root: s.Process(id.PID), hangs: map[string]Lasting{}}, &suspect{about: pipe}, nil)
	if got == nil || got.Hang == nil || len(got.Hang.Pipes) != 1 {
		t.Errorf("got %+v, want a hang with the pipe", got)
	}
}
