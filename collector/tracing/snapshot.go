package tracing

import (
	"cmp"
	"maps"
	"slices"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/internal/lookup"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// A job gets its first snapshot at the age of job.Long, and another each time that its age doubles,
	// but often enough for a search of the last hour to find one.
	longestSnapshotGap = 30 * time.Minute
	// maxSnapshotDepth bounds the ancestors that are shown above one process.
	maxSnapshotDepth = 200
)

// snapshots copies the spans of a job that is hung or long, since a backend shows nothing of a span until it ends.
type snapshots struct {
	state     *state.State
	host      Host
	out       *outbox
	processes *processSpans
	pipes     *pipeSpans
	listeners *listenerSpans
	waits     *waitSpans
	findings  *findingSpans
}

// snapshot is what one snapshot shows.
type snapshot struct {
	subject *state.Process
	// members are the oldest processes of the subject's job.
	members oldestMembers
	// hang is nil for a job that is only long.
	hang    *finding.Report
	finding span.Ref
	// job is the job that all of the snapshot's spans belong to.
	job span.Job

	processes []*state.Process
	seen      lookup.Processes
}

// ofLongJobs takes the snapshots that are due. It leaves out a job if skip is true of its oldest process.
func (sn *snapshots) ofLongJobs(skip func(*state.Process) bool) {
	now := sn.state.Now()
	isDue := func(g *job.Group) bool {
		return now.Sub(g.Started) >= max(job.Long, g.SnapshotAt+min(g.SnapshotAt, longestSnapshotGap))
	}
	for g, members := range membersOf(sn.state, isDue) {
		g.SnapshotAt = now.Sub(g.Started).Truncate(job.Long)
		if !skip(members[0]) {
			sn.take(&snapshot{subject: members[0], members: members, job: historyJob(members[0])})
		}
	}
}

func (sn *snapshots) ofHang(r *finding.Report, found *span.Span) {
	own := r.Subject.Group
	members := membersOf(sn.state, func(g *job.Group) bool { return g == own })
	sn.take(&snapshot{subject: r.Subject, members: members[own], hang: r, finding: found.Ref, job: found.Job})
}

func (sn *snapshots) take(shot *snapshot) {
	pids, names := sn.chooseProcesses(shot), map[int]string{}
	for _, p := range shot.processes {
		if p.IsNamedByJob() {
			names[p.ID.PID] = p.Name()
		}
	}
	sn.host.Processes(pids, names, func(found lookup.Processes) {
		shot.seen = found
		sn.finish(shot)
	})
}

// chooseProcesses fills in the snapshot's processes. It returns the live pids, and whether each is traced.
func (sn *snapshots) chooseProcesses(shot *snapshot) map[int]bool {
	pids, chosen := map[int]bool{}, map[*state.Process]bool{}
	add := func(p *state.Process) {
		for depth := 0; p != nil && !chosen[p] && depth < maxSnapshotDepth; p, depth = p.Parent, depth+1 {
			chosen[p] = true
			if p.Ending == state.Alive {
				pids[p.ID.PID] = true
			}
			if p.IsAgent() { // the agent is the root, whatever its ancestors
				return
			}
		}
	}
	add(shot.subject.Agent.Process)
	add(shot.subject)
	if shot.hang != nil {
		for _, pid := range shot.hang.Hang.PIDs[max(len(shot.hang.Hang.PIDs)-maxMembers, 0):] {
			pids[pid] = pids[pid] || sn.state.Process(pid) != nil
			add(sn.state.Process(pid))
		}
		// The culprit is the oldest holder, and so the first to be cut from a long list.
		if culprit := shot.hang.Culprit; culprit != 0 {
			pids[culprit] = sn.state.Process(culprit) != nil
			add(sn.state.Process(culprit))
		}
	}
	for _, p := range shot.members {
		add(p)
	}
	shot.processes = slices.SortedFunc(maps.Keys(chosen), state.ByBirth)
	return pids
}

// finish makes the snapshot's spans: copies with fresh ids, in a trace with one root.
func (sn *snapshots) finish(shot *snapshot) {
	now := sn.state.Now()
	// An agent's hours would dwarf the job, so every copy starts no earlier than the job does.
	from := shot.subject.Node.Job.Started
	if shot.hang != nil && len(shot.hang.Hang.Pipes) > 0 {
		if opened := shot.hang.Hang.Pipes[0].Opened; opened.Before(from) && now.Sub(opened) < job.LongestSpan {
			from = opened
		}
	}
	from = later(from, now.Add(-job.LongestSpan))

	agent := shot.subject.Agent.Process
	nodes := map[*state.Process]*job.Node{agent: job.New(later(from, agent.Started))}
	below := func(p *state.Process, since time.Time) *job.Node {
		return cmp.Or(nodes[p], nodes[agent]).Child(later(from, since))
	}
	nodes[agent].Job.Incomplete = shot.subject.Node.Job.Incomplete
	for _, p := range shot.processes {
		if p != agent {
			nodes[p] = below(p.Parent, p.Started)
		}
		s, end := sn.processes.soFar(p), p.Ended
		if p.Ending == state.Alive {
			end = now
			text(s, span.WaitingFor, span.Printable(shot.seen.WaitingFor[p.ID.PID]))
		}
		if p == agent { // as the trace's root
			nameJob(s, jobOf(shot.subject), "")
		}
		sn.finishCopy(shot, s, nodes[p], end, p.Node.Ref())
	}
	for _, other := range shot.seen.Untraced {
		sn.finishCopy(shot, sn.untracedSpan(shot, other), below(agent, now.Add(-other.Age)), now, span.Ref{})
	}
	if w := sn.waits.explainer.Waiting(shot.subject); w != nil && nodes[w.Waiter] != nil {
		sn.finishCopy(shot, sn.waits.spanOf(w), below(w.Waiter, w.Start), now, span.Ref{})
	}
	if shot.hang == nil {
		return
	}
	for _, pipe := range shot.hang.Hang.Pipes {
		sn.finishCopy(shot, sn.pipes.spanOf(pipe), below(pipe.Creator, pipe.Opened), now, span.Ref{})
	}
	for _, l := range shot.hang.Hang.Listeners {
		sn.finishCopy(shot, sn.listeners.spanOf(l), below(l.Creator, l.Opened), now, l.Node.Ref())
	}
	sn.finishCopy(shot, sn.findings.spanOf(shot.hang), below(shot.subject, now), now, shot.finding)
}

func (sn *snapshots) untracedSpan(shot *snapshot, other lookup.Untraced) *span.Span {
	p := &state.Process{Agent: shot.subject.Agent, Image: other.Image}
	p.ID.PID = other.PID
	s := sn.out.newSpan(span.KindProcess, p.Title(), p, 8)
	number(s, semconv.ProcessParentPIDKey, other.ParentPID)
	describeProgram(s, &p.Program)
	text(s, span.WaitingFor, span.Printable(shot.seen.WaitingFor[other.PID]))
	return s
}

func (sn *snapshots) finishCopy(shot *snapshot, s *span.Span, node *job.Node, end time.Time, original span.Ref) {
	flag(s, span.Snapshot, true)
	node.Job.Trouble = true
	if original != (span.Ref{}) {
		s.Links = append(s.Links, span.Link{Ref: original, Relation: span.CopyOf})
	}
	s.Job = shot.job
	sn.out.finish(s, node, end)
}
