// Package wait works out who waits for whom, from one look at the host.
package wait

import (
	"cmp"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// maxEdges is how many of one process's waits are followed.
const maxEdges = 64

// Host is a look at the host, as an inspect.View gives it.
type Host interface {
	Process(pid int) *event.Live
	Waits(pid int) []event.Wait
	Children(pid int) []int
	ChildrenBy(pid int) (living, zombies []int)
	DescendsFrom(pid, ancestor int) bool
	Detached(pid, other int) *event.Live
	Descriptors(pid int) []event.Descriptor
	Descriptor(pid, fd int) (event.Descriptor, bool)
	Expect([]event.Object)
	FarPIDs(d event.Descriptor, can event.End) []int
	Flow(event.Object) event.Flow
	StdinAtEOF(pid int) string
	Label(pid int) string
}

// Listens reports whether a process holds a listening socket.
func Listens(host Host, pid int) bool {
	return slices.ContainsFunc(host.Descriptors(pid), func(d event.Descriptor) bool { return d.Kind == event.Listener })
}

// Hints are what one look can't show. The fields may be empty.
type Hints struct {
	// Readings are from an earlier graph, Elapsed ago.
	Readings Readings
	Elapsed  time.Duration
	// StoppedBy names who last sent each process a signal that stops it.
	StoppedBy map[int]string
	// Loops are by pid.
	Loops map[int]*Loop
	// Thread, unless 0, is the only one of its process that a chain follows.
	Thread int
	// MaxPerHolder, unless 0, is the most processes that a chain searches in each family past the root's own.
	MaxPerHolder int
}

// Graph has a node for each process. It computes each node on first use, and is not safe for concurrent use.
type Graph struct {
	host     Host
	hints    Hints
	nodes    map[int]*Node
	readings Readings
	reached  map[int]map[int]bool
}

// New returns the graph of a host.
func New(host Host, hints Hints) *Graph {
	return &Graph{host: host, hints: hints, nodes: map[int]*Node{}, readings: Readings{}, reached: map[int]map[int]bool{}}
}

// Node is a process, and all that its threads wait for.
type Node struct {
	PID int
	// Live is nil if the process has gone.
	Live *event.Live
	// Edges have the most telling first. Omitted counts the edges past maxEdges.
	Edges   []*Edge
	Omitted int
	// Reads and Writes are the pipe ends that the process is blocked on, each once.
	Reads, Writes []event.Descriptor
	// OnlyReads is set if the process waits to read pipes, and for nothing else.
	OnlyReads bool
	OneThread bool

	blocked map[blockedEnd]bool
	// endless is set if nothing but the process's Certain edges could let any of its threads go on.
	endless bool
}

type blockedEnd struct {
	kind event.WaitKind
	fd   int
}

// IsBlocked reports whether the process waits ToRead or ToWrite on a descriptor.
func (n *Node) IsBlocked(kind event.WaitKind, fd int) bool { return n.blocked[blockedEnd{kind, fd}] }

// AwaitsChild reports whether the process is seen to wait for a child to exit.
func (n *Node) AwaitsChild() bool {
	return slices.ContainsFunc(n.Edges, func(e *Edge) bool { return e.Kind == Child && !e.Guessed })
}

// Serves reports whether any of the process's threads waits for clients.
func (n *Node) Serves() bool {
	return slices.ContainsFunc(n.Edges, func(e *Edge) bool { return e.Kind == Client })
}

// Node never returns nil.
func (g *Graph) Node(pid int) *Node {
	if g.nodes[pid] == nil {
		g.nodes[pid] = g.newNode(pid)
	}
	return g.nodes[pid]
}

func (g *Graph) newNode(pid int) *Node {
	n := &Node{PID: pid, Live: g.host.Process(pid)}
	switch {
	case n.Live == nil || n.Live.State == event.Zombie:
		return n
	case n.Live.State == event.Stopped:
		n.Edges = []*Edge{g.stoppedEdge(n)}
		return n
	}
	waits := g.applyWaits(n, g.host.Waits(pid))
	// A call on one thing says more than a poll of many.
	slices.SortStableFunc(waits, func(a, b event.Wait) int { return cmp.Compare(vagueness(a), vagueness(b)) })
	n.Omitted = max(len(waits)-maxEdges, 0)
	waits = waits[:len(waits)-n.Omitted]
	g.expectPipes(pid, waits)

	n.endless = n.endless && n.Omitted == 0
	for _, w := range waits {
		e := g.newEdge(n, w)
		if e != nil {
			n.Edges = append(n.Edges, e)
		}
		n.endless = n.endless && e != nil && (e.Certain || w.Private)
	}
	g.addTimer(n, waits)
	g.addCounterEdges(n)
	g.addChildEdge(n)
	g.addRetryEdge(n)
	slices.SortStableFunc(n.Edges, func(a, b *Edge) int { return cmp.Compare(b.rank, a.rank) })
	return n
}

// addTimer is for a main thread that polls with a timeout, and has nothing else that it could be waiting for.
func (g *Graph) addTimer(n *Node, waits []event.Wait) {
	i := slices.IndexFunc(waits, func(w event.Wait) bool { return w.Thread == n.PID && w.Polled && !w.Endless })
	if i < 0 || slices.ContainsFunc(n.Edges, func(e *Edge) bool { return e.Wait.Thread == n.PID && (e.Kind != Input || e.rank > rankIdle) }) {
		return
	}
	timer := event.Wait{Kind: event.ForTimer, Thread: n.PID, Polled: true, Asleep: waits[i].Asleep}
	n.Edges = append(n.Edges, g.newEdge(n, timer))
}

func vagueness(w event.Wait) int {
	switch {
	case !w.Polled:
		return 0
	case w.Kind == event.ToWrite || w.Kind == event.ForConnect || w.Kind == event.ForChild || w.Socket != nil && !w.Socket.Accepted:
		return 1
	case w.Kind == event.ToRead:
		return 2
	default:
		return 3
	}
}

// applyWaits fills in what follows from all of a process's waits.
// It returns the distinct waits, since a pool has many threads alike.
func (g *Graph) applyWaits(n *Node, waits []event.Wait) (distinct []event.Wait) {
	n.OneThread = !slices.ContainsFunc(waits, func(w event.Wait) bool { return w.Thread != waits[0].Thread })
	n.OnlyReads, n.endless, n.blocked = true, len(waits) > 0, map[blockedEnd]bool{}
	type waitKey struct {
		kind                    event.WaitKind
		fd, pid                 int
		what                    string
		polled, private, chosen bool
	}
	seen := map[waitKey]bool{}
	for _, w := range waits {
		n.endless = n.endless && w.Endless
		// In a process with other threads, a poll belongs to the language runtime, and says little of what the program wants.
		if w.Kind != event.ToRead && w.Kind != event.ForThread || w.Polled && !n.OneThread {
			n.OnlyReads = false
		}
		if key := (waitKey{w.Kind, w.FD, w.PID, w.What, w.Polled, w.Private, w.Thread == g.hints.Thread}); !seen[key] {
			seen[key], distinct = true, append(distinct, w)
		}
		if w.Kind != event.ToRead && w.Kind != event.ToWrite || n.IsBlocked(w.Kind, w.FD) {
			continue
		}
		d, open := g.host.Descriptor(n.PID, w.FD)
		n.blocked[blockedEnd{w.Kind, w.FD}] = open
		if open && w.Kind == event.ToRead {
			n.Reads = append(n.Reads, d)
		} else if open {
			n.Writes = append(n.Writes, d)
		}
	}
	return distinct
}

func (g *Graph) expectPipes(pid int, waits []event.Wait) {
	var objects []event.Object
	for _, w := range waits {
		if w.Kind == event.ToRead || w.Kind == event.ToWrite {
			d, _ := g.host.Descriptor(pid, w.FD)
			objects = append(objects, d.Far())
		}
	}
	g.host.Expect(objects)
}

// addChildEdge links a process to its children, if it is not seen to wait for them: shells, supervisors and event loops poll.
// If it is seen to wait for them, its connections are ranked lower.
func (g *Graph) addChildEdge(n *Node) {
	isBelow := func(pid int) bool { return pid != n.PID && g.host.DescendsFrom(pid, n.PID) }
	if slices.ContainsFunc(n.Edges, func(e *Edge) bool {
		return (e.Kind == Child || e.Kind == Pipe) && slices.ContainsFunc(e.Holders, isBelow)
	}) {
		for _, e := range n.Edges {
			if e.Wait.Socket != nil && !slices.ContainsFunc(e.Holders, isBelow) {
				e.rank = min(e.rank, rankSecondary)
			}
		}
		return
	}
	if len(n.Edges) == 0 {
		return
	}
	top := slices.MaxFunc(n.Edges, func(a, b *Edge) int { return cmp.Compare(a.rank, b.rank) })
	// A relay, such as script or a container's shim, polls its own input while its child works.
	isRelaying := top.Kind == Pipe && top.Wait.Kind == event.ToRead && top.Wait.Polled && top.Wait.FD == 0
	if top.rank > rankSleep && !isRelaying {
		return
	}
	if living, _ := g.host.ChildrenBy(n.PID); len(living) > 0 {
		top.rank = min(top.rank, rankPause)
		n.Edges = append(n.Edges, &Edge{Waiter: n.PID, Kind: Child, Holders: living, Guessed: true, For: top.For, Wait: top.Wait, rank: rankDescendant})
	}
}

// Providers are the other processes that a process is seen to wait on.
func (g *Graph) Providers(pid int) (providers []int) {
	for _, e := range g.Node(pid).Edges {
		if !e.Guessed && e.Kind != Stopped && e.Kind != Retry {
			providers = append(providers, e.Holders...)
		}
	}
	return slices.DeleteFunc(providers, func(provider int) bool { return provider == pid })
}

// WaitsOn reports whether waiter is blocked, with no poll, until other exits or writes.
func (g *Graph) WaitsOn(waiter, other int) bool {
	return slices.ContainsFunc(g.Node(waiter).Edges, func(e *Edge) bool {
		if e.Kind == Child {
			return !e.Guessed && len(e.Holders) == 1 && g.host.DescendsFrom(other, e.Holders[0])
		}
		return e.Wait.Kind == event.ToRead && !e.Wait.Polled && slices.Contains(e.Holders, other)
	})
}

// Reaches reports whether a chain of waits leads from one process to the other.
func (g *Graph) Reaches(pid, other int) bool {
	if g.reached[pid] == nil {
		queue, reached := []int{pid}, map[int]bool{}
		for i := 0; i < min(len(queue), maxLinks); i++ {
			for _, provider := range g.Providers(queue[i]) {
				if !reached[provider] {
					reached[provider], queue = true, append(queue, provider)
				}
			}
		}
		g.reached[pid] = reached
	}
	return g.reached[pid][other]
}
