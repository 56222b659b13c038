package tracing

import (
	"cmp"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// describeJob adds the job's id, name and caller to the span of the process that stands for it.
func (ps *processSpans) describeJob(s *span.Span, p *state.Process) {
	if !standsForJob(p) {
		return
	}
	identity := cmp.Or(p.OwnJob(), jobOf(p))
	if name := p.JobName(); name != "" && (p.Node.IsRoot || p.IsNamedByJob()) {
		s.Name = span.Valid(name)
	}
	switch {
	case identity != nil:
		nameJob(s, identity, s.Name)
		s.Attributes = append(s.Attributes, identity.Attributes...)
	case p.IsAgent() && !ps.options.OneTrace:
		text(s, span.JobName, s.Name)
	}
	if caller := p.Group.Caller; p.LeadsGroup() && caller != (span.Ref{}) && caller != ps.options.Parent {
		s.Links = append(s.Links, span.Link{Ref: caller, Relation: span.CalledBy})
	}
}

func nameJob(s *span.Span, identity *job.Identity, otherwise string) {
	if identity != nil && s.Attributes.Text(span.JobID) == "" && s.Attributes.Text(span.JobName) == "" {
		text(s, span.JobID, identity.ID)
		text(s, span.JobName, cmp.Or(identity.Name, otherwise))
	}
}

// jobOf is the innermost job that p is in, or nil.
func jobOf(p *state.Process) *job.Identity {
	if p.Job != nil && p.Job.ID != "" {
		return p.Job
	}
	if p.Group.Identity != nil {
		return p.Group.Identity
	}
	if p.Job != nil && p.Job.Name != "" {
		return p.Job
	}
	return nil
}

func standsForJob(p *state.Process) bool {
	return p.OwnJob() != nil || p.LeadsGroup() && !p.Group.IsAgent
}
