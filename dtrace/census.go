package dtrace

import (
	"maps"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// settling covers the time for which the collector keeps a new process's table from a census.
const settling = 2 * time.Second

// census mends what the script missed. It surveys on a goroutine of its own,
// since sysctl waits for any process that is stuck in the kernel.
type census struct {
	survey  survey
	decoder *decoder
	timing  timing
	warn    func(error)

	requested bool
	last      time.Time
	// While a count is under way, result is not nil, and exited gathers exits.
	result  chan count
	counted *count
	since   time.Time
	exited  map[event.ID]bool
}

type count struct {
	processes []event.Running
	err       error
	ended     time.Time
}

// observe is shown each event after it is delivered.
func (c *census) observe(e event.Event) {
	switch e := e.(type) {
	case *event.Lost:
		c.requested = true
	case *event.Exit:
		if c.result != nil {
			c.exited[e.Process] = true
		}
	case *event.Tick:
		c.finish(e)
		c.startIfDue(e.Time)
	}
}

func (c *census) startIfDue(now time.Time) {
	waited := now.Sub(c.last)
	if due := waited >= c.timing.sweep || c.requested && waited >= c.timing.censusGap; !due || c.result != nil {
		return
	}
	c.requested, c.last, c.since, c.exited = false, now, now, map[event.ID]bool{}
	s, result := c.survey, make(chan count, 1)
	s.members, c.result = map[event.ID]member{}, result
	for _, p := range c.decoder.processes {
		s.members[p.id] = member{p.agent, p.agentName}
	}
	go func() {
		processes, err := s.run()
		result <- count{processes, err, time.Now()}
	}()
}

// finish delivers a count once the records have caught up with its end, so that exits during it are known.
func (c *census) finish(tick *event.Tick) {
	select {
	case counted := <-c.result:
		c.counted = &counted
	default:
	}
	if c.counted == nil {
		return
	}
	clockSetBack := time.Now().Round(0).Before(c.counted.ended.Round(0))
	if tick.Time.Add(tick.WallOffset).Before(c.counted.ended.Add(clockNoise)) && !clockSetBack {
		return
	}
	counted, exited := c.counted, c.exited
	c.result, c.counted, c.exited = nil, nil, nil
	if counted.err != nil {
		c.warn(counted.err)
		c.requested = true
		return
	}
	c.decoder.reconcile(c.since, slices.DeleteFunc(counted.processes, func(p event.Running) bool { return exited[p.ID] }))
}

// reconcile makes the decoder agree with a count, as the collector will.
func (d *decoder) reconcile(since time.Time, counted []event.Running) {
	alive := make(map[event.ID]bool, len(counted))
	for i := range counted {
		running := &counted[i]
		alive[running.ID] = true
		p := d.processes[running.ID.PID]
		switch {
		case p == nil || p.id != running.ID && p.id.Start < running.ID.Start:
			running.Descriptors = d.believe(running.Descriptors, nil)
			d.enterRunning(running)
		case p.id != running.ID:
			running.Descriptors = nil
		case p.changed.Before(since) && p.entered.Add(settling).Before(d.now):
			running.Descriptors = d.believe(running.Descriptors, p.fds)
			d.replaceTable(p, running.Descriptors)
		default: // the records know better
			running.Descriptors = slices.Collect(maps.Values(p.fds))
		}
	}
	for pid, p := range d.processes {
		if !alive[p.id] && p.entered.Before(since) {
			d.forget(pid)
		}
	}
	d.deliver(&event.Census{Header: event.Header{Time: d.now}, Since: since, Processes: counted})
}

// believe keeps the surveyed descriptors that are wanted. The script tells more of one than sysctl does.
func (d *decoder) believe(surveyed []event.Descriptor, known map[int]event.Descriptor) (kept []event.Descriptor) {
	for _, descriptor := range surveyed {
		// sysctl doesn't tell this flag. Each exec shows the truth about low numbers, and few high ones are inherited.
		descriptor.CloseOnExec = descriptor.FD >= mappedFDs
		if told, held := known[descriptor.FD]; held && told.Object == descriptor.Object && told.End == descriptor.End {
			descriptor = told
		}
		if wanted(d.families, descriptor.Kind) {
			kept = append(kept, descriptor)
		}
	}
	return kept
}
