package wait

import (
	"cmp"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// maxLinks is how many processes a chain has at most.
const maxLinks = 64

// Link is a process in a chain. Its Edge is nil if nothing is known of what it waits for.
type Link struct {
	PID  int
	Edge *Edge
}

// Chain is the one path of waits that holds a process up.
type Chain struct {
	// Links[:End] are within the root's family.
	// Links[End] is the wait that holds the root up, and the later links are the processes that could end that wait.
	Links []Link
	End   int
	// Cut is set if the chain goes on beyond what was followed, and Loops if its last link waits for an earlier link.
	Cut, Loops bool
	// Open is set if the chain was cut before its end, so that Links[End] only waits for other members of the family.
	Open bool
}

// Edge is the wait at the end, or nil.
func (c Chain) Edge() *Edge { return c.Links[c.End].Edge }

// PIDs are the chain's processes, in order.
func (c Chain) PIDs() (pids []int) {
	for _, link := range c.Links {
		pids = append(pids, link.PID)
	}
	return pids
}

// Chain follows root's waits, through at most limit processes of each family on the way.
func (g *Graph) Chain(root, limit int) Chain {
	var c Chain
	for next := root; next != 0; {
		path, cut := g.descend(next, limit, c.PIDs())
		if c.Links == nil {
			c.End = len(path) - 1
			limit = min(limit, cmp.Or(g.hints.MaxPerHolder, limit))
		}
		c.Links, c.Cut = append(c.Links, path...), c.Cut || cut
		// The search hit its limit inside the family, so the chain's true end is unknown.
		if last := path[len(path)-1].Edge; cut && last != nil && len(g.holdersInside(last, next)) > 0 {
			c.Open = len(c.Links) == c.End+1
			break
		}
		next, c.Loops = c.nextHolder()
		if next != 0 && len(c.Links) >= c.End+maxLinks {
			next, c.Cut = 0, true
		}
	}
	return c
}

// nextHolder returns the first holder of the last wait that is not yet in the chain.
func (c Chain) nextHolder() (next int, loops bool) {
	last, pids := c.Links[len(c.Links)-1].Edge, c.PIDs()
	if last == nil || last.IsIdle() && last.Kind != Peer && last.Kind != Child || last.Guessed {
		return 0, false
	}
	if i := slices.IndexFunc(last.Holders, func(pid int) bool { return !slices.Contains(pids, pid) }); i >= 0 {
		return last.Holders[i], false
	}
	return 0, len(last.Holders) > 0 && !slices.ContainsFunc(c.Links, func(l Link) bool { return l.Edge.Guessed })
}

// descend searches root's family, breadth first, for the most telling wait that root depends on.
func (g *Graph) descend(root, limit int, upstream []int) (path []Link, cut bool) {
	s := search{from: map[int]Link{root: {}}, queue: []int{root}, limit: limit + len(upstream)}
	for _, pid := range upstream {
		s.from[pid] = Link{}
	}
	best, bestRank, bestFor := Link{PID: root}, rankNone, time.Duration(0)
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		n := g.Node(s.queue[0])
		for _, e := range g.followed(n) {
			rank := e.rank
			if inside := g.holdersInside(e, root); len(inside) > 0 && rank < rankUnresponsive {
				rank = rankDescendant
				s.reach(g.withoutBackground(inside), Link{n.PID, e})
			} else if g.isIdlePipeToAncestor(e, s.from) || answersUpstream(e, upstream) {
				rank = rankIdle
			}
			winsTie := rank == bestRank && rank > rankDescendant && e.For > bestFor+time.Second
			if rank > bestRank || winsTie {
				best, bestRank, bestFor = Link{n.PID, e}, rank, e.For
			}
		}
	}
	return s.pathTo(best), s.cut
}

// search is the state of descend.
type search struct {
	// from has the link by which each process was reached.
	from  map[int]Link
	queue []int
	// limit bounds len(from), and cut is set once it has left a process out.
	limit int
	cut   bool
}

func (s *search) reach(pids []int, by Link) {
	for _, pid := range pids {
		if _, seen := s.from[pid]; seen {
			continue
		}
		if len(s.from) >= s.limit {
			s.cut = true
			return
		}
		s.from[pid], s.queue = by, append(s.queue, pid)
	}
}

func (s *search) pathTo(end Link) (path []Link) {
	for link := end; link.PID != 0; link = s.from[link.PID] {
		path = append(path, link)
	}
	slices.Reverse(path)
	return path
}

// followed is all of a node's edges, unless a single thread was asked about.
func (g *Graph) followed(n *Node) []*Edge {
	isChosen := func(e *Edge) bool { return e.Wait.Thread == g.hints.Thread }
	if g.hints.Thread == 0 || !slices.ContainsFunc(n.Edges, isChosen) {
		return n.Edges
	}
	return slices.DeleteFunc(slices.Clone(n.Edges), func(e *Edge) bool { return !isChosen(e) })
}

// isIdlePipeToAncestor is true of a pipe to a process higher in the chain, if the waiter only polls it for work, or
// writes to it faster than that process reads. That process may not be waiting for the waiter at all.
func (g *Graph) isIdlePipeToAncestor(e *Edge, from map[int]Link) bool {
	if e.Kind != Pipe {
		return false
	}
	for above := from[e.Waiter]; above.Edge != nil; above = from[above.PID] {
		switch {
		case !slices.Contains(e.Holders, above.PID):
		case e.Wait.Kind == event.ToWrite:
			return above.Edge.Guessed && g.host.Flow(e.pipe.Object).Tapped
		default:
			return e.Wait.Polled
		}
	}
	return false
}

// withoutBackground leaves out what a shell among the holders has started with &. If the
// shell waits for such a command, the chain reaches it through the shell.
func (g *Graph) withoutBackground(holders []int) []int {
	if len(holders) > maxLinks {
		return holders
	}
	background := slices.DeleteFunc(slices.Clone(holders), func(pid int) bool {
		return !g.inBackground(pid) || !slices.Contains(holders, g.host.Process(pid).ParentPID)
	})
	return slices.DeleteFunc(slices.Clone(holders), func(pid int) bool {
		return slices.ContainsFunc(background, func(above int) bool { return g.host.DescendsFrom(pid, above) })
	})
}

// answersUpstream is true of a server's poll of the very client that waits for it.
func answersUpstream(e *Edge, upstream []int) bool {
	return e.Kind == Peer && e.Wait.Polled && e.rank < rankPrompt && slices.Contains(upstream, e.Holder())
}

// holdersInside returns the holders by which a wait only passes on to other members of root's family.
func (g *Graph) holdersInside(e *Edge, root int) []int {
	switch e.Kind {
	case Child:
		return e.Holders
	case Pipe, Peer:
		return slices.DeleteFunc(slices.Clone(e.Holders), func(pid int) bool {
			return g.host.DescendsFrom(e.Waiter, pid) || !g.host.DescendsFrom(pid, root) || g.host.Detached(pid, root) != nil
		})
	default:
		return nil
	}
}
