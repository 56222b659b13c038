package tracing

import (
	"cmp"
	"maps"
	"slices"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// A job gets its first snapshot at this age, and another each time that its age doubles.
	longJob = 30 * time.Second
	// maxBystanders is how many of a job's processes a snapshot takes, besides those in a hang.
	maxBystanders = 100
	maxSceneDepth = 200
)

// scene is what a snapshot shows.
type scene struct {
	subject *state.Process
	// hang is nil for a job that is only long.
	hang    *finding.Report
	finding span.Ref

	processes []*state.Process
	waiting   map[int]string
	strangers []stranger
}

// stranger is a process in a hang that is not traced.
type stranger struct {
	pid, parent int
	age         time.Duration
	image       *state.Image
}

// snapshotLongJobs finds the jobs that are due for a snapshot.
func (b *Builder) snapshotLongJobs() {
	now := b.state.Now()
	oldest := map[*job.Job]*state.Process{}
	for p := range b.state.Processes() {
		if j := p.Node.Job; now.Sub(j.Started) >= longJob<<j.Snapshots && !b.isResident(p, now) && (oldest[j] == nil || p.Started.Before(oldest[j].Started)) {
			oldest[j] = p
		}
	}
	for j, p := range oldest {
		for now.Sub(j.Started) >= longJob<<j.Snapshots {
			j.Snapshots++
		}
		b.snapshot(&scene{subject: p})
	}
}

func (b *Builder) snapshot(sc *scene) {
	pids := b.cast(sc)
	b.desk.Ask(func(sight *inspect.Sight) func() {
		waiting := map[int]string{}
		var strangers []stranger
		for pid, traced := range pids {
			waiting[pid] = sight.WaitingFor(pid)
			if live := sight.Process(pid); live != nil && !traced {
				strangers = append(strangers, stranger{pid, live.ParentPID, live.Age, sight.Image(live)})
			}
		}
		return func() {
			sc.waiting, sc.strangers = waiting, strangers
			b.develop(sc)
		}
	})
}

// cast fills in the scene's processes. It returns the live pids, and whether each is traced.
func (b *Builder) cast(sc *scene) map[int]bool {
	pids, chosen := map[int]bool{}, map[*state.Process]bool{}
	add := func(p *state.Process) {
		for depth := 0; p != nil && !chosen[p] && depth < maxSceneDepth; p, depth = p.Parent, depth+1 {
			if chosen[p] = true; p.Ending == state.Alive {
				pids[p.ID.PID] = true
			}
		}
	}
	add(sc.subject.Agent.Process)
	add(sc.subject)
	if sc.hang != nil {
		for _, pid := range sc.hang.Hang.PIDs[max(len(sc.hang.Hang.PIDs)-maxBystanders, 0):] {
			pids[pid] = pids[pid] || b.state.Process(pid) != nil
			add(b.state.Process(pid))
		}
		add(b.state.Process(sc.hang.Culprit))
	}
	var members []*state.Process
	for p := range b.state.Processes() {
		if p.Node.Job == sc.subject.Node.Job && !b.isResident(p, b.state.Now()) {
			members = append(members, p)
		}
	}
	slices.SortFunc(members, byBirth)
	for _, p := range members[:min(len(members), maxBystanders)] {
		add(p)
	}
	sc.processes = slices.SortedFunc(maps.Keys(chosen), byBirth)
	return pids
}

func byBirth(a, b *state.Process) int {
	return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID.Start, b.ID.Start), cmp.Compare(a.ID.PID, b.ID.PID))
}

// develop makes the scene's spans: copies with fresh ids, in a trace with one root.
func (b *Builder) develop(sc *scene) {
	now := b.state.Now()
	// An agent's hours would dwarf the job, so every copy starts no earlier than the job does.
	from := sc.subject.Node.Job.Started
	if sc.hang != nil && len(sc.hang.Hang.Pipes) > 0 {
		if opened := sc.hang.Hang.Pipes[0].Opened; opened.Before(from) && now.Sub(opened) < longestSpan {
			from = opened
		}
	}
	from = later(from, now.Add(-longestSpan))

	agent := sc.subject.Agent.Process
	nodes := map[*state.Process]*job.Node{agent: job.New(later(from, agent.Started))}
	below := func(p *state.Process, since time.Time) *job.Node {
		return cmp.Or(nodes[p], nodes[agent]).Child(later(from, since))
	}
	nodes[agent].Job.Incomplete = sc.subject.Node.Job.Incomplete
	for _, p := range sc.processes {
		if p != agent {
			nodes[p] = below(p.Parent, p.Started)
		}
		s, end := b.processSpan(p), p.Ended
		if p.Ending == state.Alive {
			end = now
			text(s, span.WaitingFor, span.Printable(sc.waiting[p.ID.PID]))
		}
		b.finishCopy(s, nodes[p], end, p.Node.Ref())
	}
	for _, other := range sc.strangers {
		b.finishCopy(b.strangerSpan(sc, other), below(agent, now.Add(-other.age)), now, span.Ref{})
	}
	if sc.hang == nil {
		return
	}
	for _, pipe := range sc.hang.Hang.Pipes {
		b.finishCopy(b.pipeSpan(pipe), below(pipe.Creator, pipe.Opened), now, span.Ref{})
	}
	for _, l := range sc.hang.Hang.Listeners {
		b.finishCopy(b.listenerSpan(l), below(l.Creator, l.Opened), now, l.Node.Ref())
	}
	b.finishCopy(b.findingSpan(sc.hang), below(sc.subject, now), now, sc.finding)
}

func (b *Builder) strangerSpan(sc *scene, other stranger) *span.Span {
	stand := &state.Process{Agent: sc.subject.Agent, Image: other.image}
	stand.ID.PID = other.pid
	s := b.newSpan(span.KindProcess, stand.Title(), stand, 8)
	number(s, semconv.ProcessParentPIDKey, other.parent)
	describeProgram(s, &stand.Program)
	text(s, span.WaitingFor, span.Printable(sc.waiting[other.pid]))
	return s
}

func (b *Builder) finishCopy(s *span.Span, node *job.Node, end time.Time, original span.Ref) {
	flag(s, span.Snapshot, true)
	node.Job.Trouble = true
	if original != (span.Ref{}) {
		s.Links = append(s.Links, span.Link{Ref: original, Relation: span.CopyOf})
	}
	b.finish(s, node, end)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
