// Package census finds the traced processes in the kernel's tables: once to adopt
// those that already run, and then at intervals to correct what the script missed.
package census

import (
	"cmp"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/kernel"
	"github.com/kinspan/kinspan/dtrace/internal/match"
)

// maxRounds bounds the listings of one scan, should new children keep appearing.
const maxRounds = 16

// Scanner finds the agents and their descendants, and tells the script to follow each.
type Scanner struct {
	Host       kernel.Host
	Rules      match.Rules
	LookUpUser func(uid uint32) event.User
	// Variables names the environment variables to report, and says whether each one's value is wanted or only its presence.
	Variables map[string]bool
}

// Scan lists the host's processes until it finds no new one, since a process can fork just before it is
// followed. It starts from traced and adds to it, so as not to miss daemons whose parents have exited.
// Parents come first in the result, and descriptors of Kind Other are left in.
func (s Scanner) Scan(traced map[event.ID]match.Agent) ([]event.Running, error) {
	var all []kernel.Proc
	seen := map[event.ID]bool{}
	for range maxRounds {
		var err error
		if all, err = s.Host.Processes(); err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(p kernel.Proc) bool { return !p.Traceable() || p.ID.PID == s.Host.PID })
		slices.SortFunc(all, func(a, b kernel.Proc) int { return cmp.Compare(a.ID.Start, b.ID.Start) })
		if grew := s.follow(all, traced, seen); !grew {
			break
		}
	}

	var found []event.Running
	for _, p := range all {
		agent, isTraced := traced[p.ID]
		if !isTraced {
			continue
		}
		running := event.Running{
			ID: p.ID, ParentPID: p.ParentPID, Agent: agent.ID, AgentName: agent.Name, User: s.LookUpUser(p.UID), Title: s.Host.Title(p.ID.PID),
		}
		running.Program, running.Variables = s.Host.Describe(p, s.Variables)
		for _, f := range s.Host.Files(p.ID.PID) {
			running.Descriptors = append(running.Descriptors, f.Descriptor(p.Jail))
		}
		found = append(found, running)
	}
	return found, nil
}

// follow checks the processes not yet seen, oldest first, and reports whether any is to be traced.
func (s Scanner) follow(all []kernel.Proc, traced map[event.ID]match.Agent, seen map[event.ID]bool) (grew bool) {
	ids := make(map[int]event.ID, len(all))
	for _, p := range all {
		ids[p.ID.PID] = p.ID
		if seen[p.ID] {
			continue
		}
		seen[p.ID] = true
		agent, isTraced := traced[p.ID]
		if !isTraced {
			agent, isTraced = traced[ids[p.ParentPID]]
		}
		if !isTraced && len(s.Rules) > 0 && p.ParentPID != s.Host.PID {
			if i := s.Rules.Index(p.ID.PID, s.Host.Program(p)); i >= 0 {
				agent, isTraced = match.Agent{ID: p.ID, Name: s.Rules[i].AgentName}, true
			}
		}
		if isTraced {
			traced[p.ID], grew = agent, true
			s.Host.Follow(p.ID.PID)
		}
	}
	return grew
}
