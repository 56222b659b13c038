package collector

import (
	"maps"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// AgentStats are one agent's jobs as they are now.
type AgentStats struct {
	Name string
	// Selector is empty unless the source has reported which selector chose the agent.
	Selector string
	// PID is 0 once only the agent's descendants are left, and SupervisorPID is 0 if the agent has no supervisor.
	PID, SupervisorPID int
	// Running counts the jobs whose first process lives, and Stalled counts the jobs that have a hang.
	Running, Stalled int
	// Idle is the longest time that any job, other than a service, has gone without progress.
	Idle time.Duration
	// Hangs counts the findings whose cause still lasts, by kind.
	Hangs map[string]int
	// Hung are the numbers of those findings' jobs, as in span.Job, in order.
	Hung []int64
}

func (c *collector) agents() (all []AgentStats) {
	byAgent := map[*state.Agent]*AgentStats{}
	of := func(a *state.Agent) *AgentStats {
		if byAgent[a] == nil {
			byAgent[a] = newAgentStats(a)
		}
		return byAgent[a]
	}
	for p := range c.state.Processes() {
		stats := of(p.Agent)
		if p.Group.IsAgent || !p.LeadsGroup() {
			continue
		}
		stats.Running++
		if idle := c.rules.Idle(p); idle > stats.Idle && !c.spans.IsService(p) {
			stats.Idle = idle
		}
	}
	for first, hangs := range c.rules.Hangs() {
		stats := of(first.Agent)
		stats.Stalled++
		for _, hang := range hangs {
			stats.Hangs[string(hang.Kind)]++
			stats.Hung = append(stats.Hung, hang.Job)
		}
	}
	for _, a := range slices.SortedFunc(maps.Keys(byAgent), func(a, b *state.Agent) int { return a.Process.ID.PID - b.Process.ID.PID }) {
		slices.Sort(byAgent[a].Hung)
		all = append(all, *byAgent[a])
	}
	return all
}

func newAgentStats(a *state.Agent) *AgentStats {
	stats := &AgentStats{Name: span.Valid(a.Name()), Selector: a.Selector, Hangs: map[string]int{}}
	if a.Process.Ending == state.Alive {
		stats.PID = a.Process.ID.PID
	}
	if a.Supervisor != nil {
		stats.SupervisorPID = a.Supervisor.ID.PID
	}
	return stats
}
