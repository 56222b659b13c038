package membership

import (
	"cmp"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/internal/agents"
)

// Consider takes in an event that may mark a job: by a variable, an argument, a title or a file.
// The state keeps none of those, so no observer hears of them. It must have applied the event already.
func (t *Tracker) Consider(e event.Event) {
	switch e := e.(type) {
	case *event.Exec:
		t.identify(t.state.Find(e.Process), e.Variables, agents.InArguments(e.Program.Args))
	case *event.Adopt:
		t.identifyRunning(&e.Running)
	case *event.Census:
		for i := range e.Processes {
			if p := t.state.Find(e.Processes[i].ID); p != nil && p.Recovered && !p.Started.Before(e.Since) {
				t.identifyRunning(&e.Processes[i])
			}
		}
	case *event.Retitled:
		t.identify(t.state.Find(e.Process), nil, agents.InTitle(e.Title))
	case *event.Created:
		t.identifyByFile(e)
	}
}

func (t *Tracker) identifyRunning(r *event.Running) {
	p, titled := t.state.Find(r.ID), agents.InTitle(r.Title)
	t.identify(p, r.Variables, append(titled, agents.InArguments(r.Program.Args)...))
	if p != nil && len(titled) > 0 && p.OwnJob() != nil {
		t.readDetails(p.Job, titled[0], func(done func(agents.Details)) { t.host.RunningJobDetails(titled[0], r.ID.PID, done) })
	}
}

// identify marks p with the first of the jobs that is not already known to an ancestor.
func (t *Tracker) identify(p *state.Process, variables map[string]string, marks []agents.Mark) {
	if p == nil || len(variables) == 0 && len(marks) == 0 {
		return
	}
	group := p.Group
	if group.Caller == (span.Ref{}) && !group.IsAgent {
		group.Caller = ParseTraceParent(variables[agents.TraceParent])
	}
	marks = append(agents.InVariables(variables, t.options.Variables), marks...)
	outer, shared := cmp.Or(p.Job, new(job.Identity)), cmp.Or(group.Identity, new(job.Identity))
	marks = slices.DeleteFunc(marks, func(mark agents.Mark) bool { return slices.Contains(outer.Known, keyOf(mark)) })
	if len(marks) == 0 {
		return
	}
	identity := identityOf(marks, outer)
	switch {
	// The marks are those of another agent's job, which started this agent. Its own jobs inherit them, and must ignore them.
	case group.IsAgent:
		p.Job = &job.Identity{Known: identity.Known}
	case slices.Contains(shared.Known, keyOf(marks[0])):
		p.Job = shared
	case t.options.OneJob || shared.ID != "" || marks[0].IsSelfMade() && !p.LeadsGroup():
		p.Job, identity.PID = identity, p.ID.PID
	default: // this replaces an identity that has only a name, since Ansible's copy module runs stat first
		p.Job, group.Identity, identity.PID = identity, identity, group.PID
	}
}

func keyOf(mark agents.Mark) string { return cmp.Or(mark.ID, mark.Name) }

// identityOf takes the id of the first mark, and the other fields from the first mark that has a name.
func identityOf(marks []agents.Mark, outer *job.Identity) *job.Identity {
	named := marks[max(slices.IndexFunc(marks, func(mark agents.Mark) bool { return mark.Name != "" }), 0)]
	identity := &job.Identity{
		ID: marks[0].ID, Name: named.Name, Known: slices.Clone(outer.Known), Success: named.Kind.Success, IsService: named.Kind.RunsServices,
		FixedExit: named.FixedExit,
	}
	for _, a := range named.Attributes {
		identity.Attributes = append(identity.Attributes, a.Key.String(span.Valid(a.Value.AsString())))
	}
	for _, mark := range marks {
		identity.Known = append(identity.Known, keyOf(mark))
	}
	return identity
}
