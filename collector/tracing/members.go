package tracing

import (
	"slices"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/state"
)

// maxMembers is how many of a job's processes a snapshot or a preview takes. A snapshot adds the processes that are in a hang.
const maxMembers = 100

// oldestMembers is up to maxMembers processes, in order of birth.
type oldestMembers []*state.Process

func (o oldestMembers) with(p *state.Process) oldestMembers {
	if len(o) == maxMembers {
		if state.ByBirth(p, o[len(o)-1]) > 0 {
			return o
		}
		o = o[:len(o)-1]
	}
	i, _ := slices.BinarySearchFunc(o, p, state.ByBirth)
	return slices.Insert(o, i, p)
}

// membersOf finds the members of all the chosen jobs in one pass.
func membersOf(s *state.State, chosen func(*job.Group) bool) map[*job.Group]oldestMembers {
	members := map[*job.Group]oldestMembers{}
	for p := range s.Processes() {
		if g := p.Group; !g.IsAgent && chosen(g) {
			members[g] = members[g].with(p)
		}
	}
	return members
}
