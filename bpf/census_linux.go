package bpf

import (
	"cmp"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

const (
	// sweepEvery mends what no probe can see, such as a close through io_uring.
	sweepEvery = time.Minute
	// censusGap spaces out the counts that steady loss asks for.
	censusGap = time.Second
	// maxAdoptionRounds bounds the chase after children that keep appearing.
	maxAdoptionRounds = 16
)

// census counts the traced set. It counts on a goroutine of its own, since
// reading /proc for each process takes long.
type census struct {
	probes  *probes
	decoder *decoder

	requested bool
	last      time.Time
	// While a count is under way, result is not nil, and exited gathers exits.
	result  chan *event.Census
	counted *event.Census
	exited  map[event.ID]bool
	// nameless are new agents that have not yet said what they run.
	nameless map[event.ID]bool
}

func newCensus(p *probes, d *decoder) *census {
	return &census{probes: p, decoder: d, last: d.clock.now(), nameless: map[event.ID]bool{}}
}

func (c *census) request() { c.requested = true }

func (c *census) isBusy() bool { return c.requested || c.result != nil }

func (c *census) observe(e event.Event) {
	switch e := e.(type) {
	case *event.Adopt:
		c.nameless[e.ID] = true
	case *event.Exec:
		delete(c.nameless, e.Process)
	case *event.Exit:
		delete(c.nameless, e.Process)
		if c.result != nil {
			c.exited[e.Process] = true
		}
	}
}

func (c *census) startIfDue(now time.Time) {
	waited := now.Sub(c.last)
	due := waited >= sweepEvery || c.requested && waited >= censusGap || len(c.nameless) > 0
	if c.result != nil || !due {
		return
	}
	clear(c.nameless)
	c.requested, c.last, c.exited = false, now, map[event.ID]bool{}
	result := make(chan *event.Census, 1)
	c.result = result
	go func() {
		counted, _ := c.count(func(traceCensusProcess) bool { return true })
		result <- counted
	}()
}

// finished returns the count, once there is one.
func (c *census) finished() *event.Census {
	select {
	case c.counted = <-c.result:
		if c.counted == nil { // it failed: try again
			c.result, c.requested = nil, true
		}
	default:
	}
	return c.counted
}

// settle ends a finished count, leaving out those that exited meanwhile.
func (c *census) settle() *event.Census {
	counted := c.counted
	counted.Processes = slices.DeleteFunc(counted.Processes, func(p event.Running) bool { return c.exited[p.ID] })
	c.result, c.counted, c.exited = nil, nil, nil
	return counted
}

// restart drops a count that is under way and asks for another, since the traced set is about to change.
func (c *census) restart() {
	c.requested = true
	c.result, c.counted, c.exited, c.last = nil, nil, nil, c.decoder.clock.now()
}

// adopt appends an event for each process that the kernel takes in, until it finds no more.
func (c *census) adopt(events []event.Event) ([]event.Event, error) {
	seen := map[event.ID]bool{}
	for _, e := range events {
		seen[e.Head().Process] = true
	}
	for range maxAdoptionRounds {
		found, err := c.count(func(p traceCensusProcess) bool { return p.ByCensus != 0 && !seen[idOf(p.Id)] })
		if err != nil || len(found.Processes) == 0 {
			return events, err
		}
		for _, p := range found.Processes {
			seen[p.ID] = true
			events = append(events, &event.Adopt{Header: event.Header{Time: c.last, Process: p.ID}, Running: p})
		}
	}
	return events, nil
}

func (c *census) count(include func(traceCensusProcess) bool) (*event.Census, error) {
	counted := &event.Census{Since: c.decoder.clock.now()}
	c.probes.iterating.Lock()
	processes, err := iterate[traceCensusProcess](c.probes.processes)
	c.probes.iterating.Unlock()
	if err != nil {
		return nil, err
	}
	processes = slices.DeleteFunc(processes, func(p traceCensusProcess) bool { return !include(p) })
	slices.SortFunc(processes, func(a, b traceCensusProcess) int { return cmp.Compare(a.Id.Start, b.Id.Start) })

	var tables map[int][]event.Descriptor
	if len(processes) > 0 {
		if tables, err = c.tables(); err != nil {
			return nil, err
		}
	}
	for _, p := range processes {
		id := idOf(p.Id)
		counted.Processes = append(counted.Processes, event.Running{
			ID: id, ParentPID: int(p.Parent), Agent: idOf(p.Agent), AgentName: c.decoder.names.of(p.Selector),
			Program: describe(id.PID), User: c.decoder.users.lookUp(p.Uid), Descriptors: tables[id.PID],
			Container: containerOf(id.PID),
		})
	}
	counted.Time = c.decoder.clock.now()
	return counted, nil
}

func (c *census) tables() (map[int][]event.Descriptor, error) {
	c.probes.iterating.Lock()
	records, err := iterate[traceCensusFd](c.probes.fds)
	c.probes.iterating.Unlock()
	return tablesOf(records), err
}

// tablesOf groups descriptors by pid.
func tablesOf(records []traceCensusFd) map[int][]event.Descriptor {
	tables := map[int][]event.Descriptor{}
	// Once a leader has exited, each of its threads lists the same table.
	listed := map[[2]int]bool{}
	for _, r := range records {
		pid, d := int(r.Pid), descriptorOf(r.Descriptor)
		if listed[[2]int{pid, d.FD}] {
			continue
		}
		listed[[2]int{pid, d.FD}] = true
		switch d.Kind {
		case event.Listener:
			d.Address = new(addressOf(r.Address))
		case event.FIFO:
			d.Address = &event.Address{Path: fdTarget(pid, d.FD)}
		}
		tables[pid] = append(tables[pid], d)
	}
	return tables
}
