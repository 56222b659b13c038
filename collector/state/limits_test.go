package state

import (
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

// family gives synthetic events to a state whose agent is pid 1.
type family struct{ *State }

func newFamily(pipes int) family {
	f := family{New(redact.Safe)}
	f.Apply(&event.Adopt{Header: f.at(1), Running: event.Running{ID: event.ID{PID: 1}, Agent: event.ID{PID: 1}}})
	for fd := range pipes {
		f.Apply(&event.SetFD{Header: f.at(1), Descriptor: writeEnd(fd), How: event.ByCreate})
	}
	return f
}

func writeEnd(fd int) event.Descriptor {
	return event.Descriptor{FD: fd, Kind: event.Pipe, End: event.Write, Object: event.Object{Number: uint64(fd + 1)}}
}

func (f family) at(pid int) event.Header {
	return event.Header{Time: f.Now().Add(time.Microsecond), Process: event.ID{PID: pid}}
}

func (f family) fork(child int) { f.Apply(&event.Fork{Header: f.at(1), Child: event.ID{PID: child}}) }

func TestChildrenThatCloseALargeTableKeepNoCopies(t *testing.T) {
	f := newFamily(1000)
	for child := 2; child < 200; child++ {
		f.fork(child)
		f.Apply(&event.CloseRange{Header: f.at(child), Last: 1000})
	}
	if most := 1000 + 200*lowDescriptors; f.tentative > most {
		t.Errorf("%d holdings wait for a child to settle, want %d at most", f.tentative, most)
	}
}

func TestAnOmittedHolderLeavesNoClaimOnWhoHeldThePipe(t *testing.T) {
	f := newFamily(1000)
	f.fork(2)
	f.fork(3)
	f.Apply(&event.Exit{Header: f.at(2)})
	pipe := f.Pipe(writeEnd(999).Object)
	if recipients := pipe.Recipients(WriteSide); !pipe.Truncated || !recipients.More || len(recipients.Processes) != 1 || pipe.LastHolder[WriteSide] != nil {
		t.Errorf("%+v", pipe)
	}
	if output := f.Pipe(writeEnd(1).Object); output.Truncated || !output.IsHeldBy(f.Process(3), WriteSide) {
		t.Errorf("%+v", output)
	}
}

func TestACutCensusReleasesNothing(t *testing.T) {
	f := newFamily(100)
	agent := event.Running{ID: event.ID{PID: 1}, Descriptors: []event.Descriptor{writeEnd(0)}, MoreDescriptors: true}
	f.Apply(&event.Census{Header: f.at(0), Since: f.at(0).Time, Processes: []event.Running{agent}})
	if f.holdings != 100 || f.Caps()["counted_descriptors"].Count != 1 {
		t.Errorf("%d holdings, and caps %v", f.holdings, f.Caps())
	}
}

func TestHistoriesShareALimit(t *testing.T) {
	f := newFamily(10)
	f.limits.transfers = 100
	for child := 2; child < 52; child++ {
		f.fork(child)
		f.Apply(&event.Exit{Header: f.at(child)})
	}
	kept, dropped := 0, 0
	for pipe := range f.Pipes() {
		history, more := pipe.History()
		kept, dropped = kept+len(history), dropped+more
	}
	f.Stop()
	if kept != 10*shortHistory+100 || kept+dropped != 10*101 || f.Caps()["pipe_events"].Count != uint64(dropped) || f.transfers != 0 {
		t.Errorf("kept %d and dropped %d; %d are still counted; caps %v", kept, dropped, f.transfers, f.Caps())
	}
}

func TestEachFullTableIsCounted(t *testing.T) {
	f := newFamily(1)
	f.limits = limits{processes: 1, holdings: 1}
	f.fork(2)
	f.Apply(&event.SetFD{Header: f.at(1), Descriptor: writeEnd(5), How: event.ByCreate})
	f.Apply(&event.Connect{Header: f.at(1), Pending: true})
	f.Apply(&event.Lost{Header: f.at(0), Place: "traced_set", Count: 1})
	for _, table := range []string{"processes", "descriptors", "connects", "traced_set"} {
		if f.Caps()[table].Count != 1 {
			t.Errorf("%s: %v", table, f.Caps())
		}
	}
}
