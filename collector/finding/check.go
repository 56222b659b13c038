package finding

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/internal/wait"
)

const (
	// maxChecked is how many of a job's processes one look takes in.
	maxChecked = 1024
	// Besides its root, maxExplained of a job's processes get a chain of their own, through at most maxBelow other processes.
	maxExplained, maxBelow = 100, 64
)

// check is one look at one job. The monitor fills in what it knows from events; `why` has no events, and leaves that empty.
// A check runs outside the state's goroutine, so it holds nothing that the state changes.
type check struct {
	at time.Time
	// hangAfter is 0 for `why`, which reports a hang at once. Use allowance for a multiple of it.
	hangAfter, stallAfter time.Duration
	// root is 0 once the job's first process has gone. isAgent is set if the root is an agent, whose children are other jobs.
	root    int
	isAgent bool
	// members are oldest first. If none are given, run uses the root and its descendants.
	members []int
	// thorough is set for the look that may confirm a suspect, which searches the whole host if it must.
	thorough bool
	earlier  *sample
	// touched is when a process last came or went. It is zero under `why`, which has no events.
	touched time.Time
	// isUndisturbed is set if no event bears on the job since the earlier look.
	isUndisturbed bool
	hints         wait.Hints
	// names has, by pid, the processes that are named after their job and not their program.
	names map[int]string
	// traced is set if the trackers have given their cases. Otherwise the rules find their own candidates.
	traced  bool
	cases   map[Kind]cases
	retries map[int]*failure.Retry

	view     *inspect.View
	graph    *wait.Graph
	chain    wait.Chain
	cycles   [][]wait.Link
	suspects []*suspect
}

// sample is what a check saw.
type sample struct {
	at       time.Time
	thorough bool
	// skipped is set if the look left something unread.
	skipped bool
	// serves is set if a process on the root's chain waits for clients, other than as a plugin does.
	serves bool
	// idleSince is when the job last made progress. It is zero if the job is working, or the OS can't tell.
	idleSince time.Time
	readings  wait.Readings
	// summaries and ages are by pid.
	summaries map[int]*wait.Summary
	ages      map[int]time.Duration
	suspects  []*suspect
}

func (c *check) run(view *inspect.View) *sample {
	if c.members == nil {
		c.members = view.Family(c.root, maxChecked)
	}
	if c.earlier != nil {
		c.hints.Readings, c.hints.Elapsed = c.earlier.readings, c.at.Sub(c.earlier.at)
	}
	c.view = view.Focus(c.pidsToRead(), c.thorough)
	c.view.Rename(c.names)
	if c.isUndisturbed && c.isStillAsleep() {
		same := *c.earlier
		same.at, same.thorough = c.at, false
		return &same
	}
	c.hints.Loops = loopsOf(c.view, c.retries, !c.traced)
	c.graph = wait.New(c.view, c.hints)

	s := &sample{at: c.at, thorough: c.thorough, summaries: map[int]*wait.Summary{}, ages: map[int]time.Duration{}}
	c.explain(s)
	c.cycles = c.graph.Cycles(c.members)
	for _, rule := range hangRules {
		for _, found := range rule.run(c) {
			c.add(rule.kind, found)
		}
	}
	s.idleSince = c.idleSince()
	s.suspects, s.readings, s.skipped = c.suspects, c.graph.Readings(), c.view.Skipped()
	return s
}

// isStillAsleep reports whether a job was at rest in the earlier look, and none of its threads has run since.
// The earlier sample then still holds, which saves reading descriptors for most long waits.
func (c *check) isStillAsleep() bool {
	for _, summary := range c.earlier.summaries {
		if summary != nil && !summary.Edge.IsRest() {
			return false
		}
	}
	return len(c.earlier.suspects) == 0 && !slices.ContainsFunc(c.members, func(pid int) bool {
		live := c.view.Process(pid)
		return live == nil || live.Activity == nil || !c.earlier.readings.IsUnchanged(live)
	})
}

func (c *check) pidsToRead() []int {
	pids := slices.Clone(c.members)
	for _, cases := range c.cases {
		pids = append(pids, cases.pids()...)
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// explain follows the root's chain, and then the chains of the processes on it and of the oldest members.
func (c *check) explain(s *sample) {
	summarise := func(pid int, chain wait.Chain) {
		if live := c.view.Process(pid); live != nil {
			s.summaries[pid], s.ages[pid] = c.graph.Summary(chain), live.Age
		}
	}
	var onChain []int
	if c.root != 0 {
		limit := maxChecked
		if c.isAgent {
			limit = 1
		}
		c.chain = c.graph.Chain(c.root, limit)
		summarise(c.root, c.chain)
		if c.isAgent && c.chain.Open { // the agent waits for its jobs, which have checks of their own
			s.summaries[c.root] = nil
		}
		onChain = c.chain.PIDs()[:c.chain.End+1]
		s.serves = slices.ContainsFunc(onChain, func(pid int) bool { return c.graph.Node(pid).Serves() && !c.view.Process(pid).Program.Plugin })
		slices.Reverse(onChain)
	}
	for _, pid := range slices.Concat(onChain, c.members) {
		if _, told := s.summaries[pid]; !told && len(s.summaries) <= maxExplained {
			summarise(pid, c.graph.Chain(pid, maxBelow))
		}
	}
}

// withChain returns the members, and any other processes on the root's chain.
func (c *check) withChain() []int {
	return append(slices.Clone(c.members), slices.DeleteFunc(c.chain.PIDs(), func(pid int) bool { return slices.Contains(c.members, pid) })...)
}

// allowance is the threshold for a process that may only be busy: factor times hangAfter.
// It counts hangAfter as at least a second, or `why` would allow such a process no time at all.
func (c *check) allowance(factor time.Duration) time.Duration {
	return factor * max(c.hangAfter, time.Second)
}
