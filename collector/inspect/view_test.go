package inspect

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

// host is a View that counts the entries it hands out, as a measure of work.
type host struct {
	event.EmptyView
	live     map[int]*event.Live
	children map[int][]int
	tables   map[int][]event.Descriptor
	holders  map[event.Object][]event.Holder
	waits    map[int][]event.Wait
	work     int
}

func newHost() *host {
	return &host{
		live: map[int]*event.Live{}, children: map[int][]int{}, tables: map[int][]event.Descriptor{},
		holders: map[event.Object][]event.Holder{}, waits: map[int][]event.Wait{},
	}
}

func counted[T any](h *host, answer []T) []T {
	h.work += 1 + len(answer)
	return answer
}

func (h *host) Children(pid int) []int                 { return counted(h, h.children[pid]) }
func (h *host) Descriptors(pid int) []event.Descriptor { return counted(h, h.tables[pid]) }
func (h *host) Holders(o event.Object) []event.Holder  { return counted(h, h.holders[o]) }
func (h *host) Waits(pid int) []event.Wait             { return counted(h, h.waits[pid]) }

func (h *host) Process(pid int) *event.Live {
	h.work++
	return h.live[pid]
}

func (h *host) start(pid, parent int) *event.Live {
	h.live[pid] = &event.Live{ID: event.ID{PID: pid}, ParentPID: parent, Age: time.Hour - time.Duration(pid)}
	h.children[parent] = append(h.children[parent], pid)
	return h.live[pid]
}

func (h *host) hold(pid, fd, pipe int, end event.End) {
	d := event.Descriptor{FD: fd, Kind: event.Pipe, End: end, Object: event.Object{Number: uint64(pipe)}}
	h.tables[pid], h.holders[d.Object] = append(h.tables[pid], d), append(h.holders[d.Object], event.Holder{PID: pid, Descriptor: d})
	if end == event.Read {
		h.waits[pid] = append(h.waits[pid], event.Wait{Kind: event.ToRead, FD: fd, Polled: true})
	}
}

func TestWorkGrowsInStepWithTheHost(t *testing.T) {
	smallHost := 500
	if testing.Short() {
		smallHost = 100
	}
	for name, c := range map[string]struct {
		add        func(h *host, pid int)
		rootAwaits string
	}{
		"a pipe from each child": {func(h *host, pid int) {
			h.start(pid, 1)
			h.hold(1, pid, pid, event.Read)
			h.hold(pid, 1, pid, event.Write)
		}, "pipe 2 (fd 2), whose write end is held by process 2;"},
		"one queue for all": {func(h *host, pid int) {
			h.start(pid, 1)
			h.hold(pid, 3, 1, event.Read)
			h.hold(pid, 4, 1, event.Write)
			h.waits[1] = []event.Wait{{Kind: event.ForChild}}
		}, "any of its children to exit: process 2, process 3, process 4 and"},
		"a chain": {func(h *host, pid int) {
			h.start(pid, pid-1)
			h.waits[pid-1] = []event.Wait{{Kind: event.ForChild, PID: pid}}
		}, "its child process 2 to exit"},
	} {
		workFor := func(size int) int {
			h := newHost()
			h.start(1, 0)
			for pid := 2; pid <= size; pid++ {
				c.add(h, pid)
			}
			s := NewView(h, redact.Safe)
			for pid := 2; pid <= size; pid++ {
				if got := s.WaitingFor(1); !strings.Contains(got, c.rootAwaits) || !s.DescendsFrom(pid, 1) {
					t.Fatalf("%s: the root waits for %s, or is not above %d", name, got, pid)
				}
				s.WaitingFor(pid)
				s.WaitsOn(1, pid)
				s.DependsOn(1, pid)
				s.Feeding(pid, 1)
			}
			return h.work
		}
		if small, large := workFor(smallHost), workFor(10*smallHost); large > 15*small {
			t.Errorf("%s: ten times the processes took %d times the work", name, large/small)
		}
	}
}

func TestLineageAgreesWithAClimb(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, size := newHost(), rapid.IntRange(1, 60).Draw(t, "size")
		for pid := 1; pid <= size; pid++ {
			h.start(pid, rapid.IntRange(max(pid-3, 0), pid-1).Draw(t, "parent")).Orphan = rapid.IntRange(0, 9).Draw(t, "orphan") == 9
		}
		climb := func(pid, to int) bool {
			for pid > to {
				pid = h.live[pid].ParentPID
			}
			return pid == to
		}
		s := NewView(h, redact.Safe)
		for pid := size; pid > 0; pid-- {
			for other := 1; other <= size; other++ {
				var orphan *event.Live
				for up := pid; up > 0 && orphan == nil && !climb(other, up); up = h.live[up].ParentPID {
					if h.live[up].Orphan {
						orphan = h.live[up]
					}
				}
				if s.DescendsFrom(pid, other) != climb(pid, other) || s.Detached(pid, other) != orphan {
					t.Fatalf("wrong about %d and %d", pid, other)
				}
			}
		}
	})
}

func TestALoopOfParentsEnds(t *testing.T) {
	h := newHost()
	h.start(1, 2)
	h.start(2, 1)
	h.start(3, 0)
	if s := NewView(h, redact.Safe); !s.DescendsFrom(1, 2) || s.DescendsFrom(1, 3) {
		t.Error("wrong about a loop")
	}
}
