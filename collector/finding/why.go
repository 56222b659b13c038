package finding

import (
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/redact"
)

const (
	// maxLinks bounds the chain that is told, and maxSearched the processes that are judged.
	maxLinks    = 64
	maxSearched = 4096
	// drainTime is how long a full pipe is watched for a sign of its reader.
	drainTime = 300 * time.Millisecond
	// pluginStartTime is the least age at which a plugin counts as stalled.
	pluginStartTime = time.Second
)

// Explanation is why a process is stuck.
type Explanation struct {
	Chain    *Link
	Findings []Finding
}

// Link is a process in a chain of waits.
type Link struct {
	Label string
	// WaitingFor is empty for one that is running.
	WaitingFor []string
	// Next are those that it waits on, unless the chain has them already.
	Next []*Link
}

// Why explains a process from inspection alone.
func Why(inspector event.Inspector, pid int, args redact.Mode) (*Explanation, error) {
	view, err := inspector.Look()
	if err != nil {
		return nil, err
	}
	sight := inspect.NewSight(view, args)
	if sight.Process(pid) == nil {
		return nil, fmt.Errorf("no such process: %d", pid)
	}
	chain, linked := follow(sight, pid)
	// What it waits on may lie outside its family, and a stuck descendant may be one that it only polls.
	suspects := slices.Compact(slices.Sorted(slices.Values(append(sight.Family(pid, maxSearched), linked...))))

	var findings []*Finding
	var full []blockedWriter
	for _, suspect := range suspects {
		if live := sight.Process(suspect); live != nil && live.State != event.Zombie {
			findings = append(findings, heldNow(sight, live), stalledNow(sight, live), judgeZombies(sight, suspect))
			full = append(full, blockedWriters(sight, suspect)...)
		}
	}
	live := sight.Process(pid)
	program := event.File{Path: live.Program.Image, Scope: live.Scope}
	findings = append(findings, judgeSize(program, sight.ACL(program, false), pid))

	stillFull, err := undrained(inspector, full)
	return &Explanation{chain, distinct(append(findings, stillFull...))}, err
}

func follow(sight *inspect.Sight, pid int) (chain *Link, pids []int) {
	links := []*Link{{}}
	pids = []int{pid}
	for i := 0; i < len(links); i++ {
		link := links[i]
		link.Label = sight.Label(pids[i])
		for _, need := range sight.Needs(pids[i]) {
			link.WaitingFor = append(link.WaitingFor, need.What)
			for _, next := range need.From {
				if len(links) < maxLinks && !slices.Contains(pids, next) {
					link.Next = append(link.Next, new(Link))
					links, pids = append(links, link.Next[len(link.Next)-1]), append(pids, next)
				}
			}
		}
	}
	return links[0], pids
}

func heldNow(sight *inspect.Sight, reader *event.Live) *Finding {
	var cases []heldCase
	for _, d := range sight.Blocked(reader.ID.PID, event.ToRead) {
		cases = append(cases, heldCase{reader: reader.ID, fd: d.FD, object: d.Object})
	}
	if held, _ := confirmHeld(sight, cases); held != nil {
		return new(held.finding())
	}
	return nil
}

func stalledNow(sight *inspect.Sight, plugin *event.Live) *Finding {
	if !plugin.Program.Plugin || plugin.Orphan || plugin.Age < pluginStartTime {
		return nil
	}
	if host := sight.Process(plugin.ParentPID); host == nil || host.Program.Plugin {
		return nil
	}
	seen := observeStall(sight, plugin.ID.PID)
	if seen.stage == "" {
		return nil
	}
	seen.describeWait(sight, plugin.ID.PID)
	f := seen.finding(sight.Label(plugin.ParentPID), sight.Label(plugin.ID.PID), plugin.Age)
	f.Victim, f.Culprit, f.cause = plugin.ParentPID, plugin.ID.PID, fmt.Sprint(plugin.ID)
	return &f
}

// blockedWriter is a pipe_full, if the pipe turns out not to drain.
type blockedWriter struct {
	finding *Finding
	object  event.Object
	flow    event.Flow
}

func blockedWriters(sight *inspect.Sight, pid int) (writers []blockedWriter) {
	for _, d := range sight.Blocked(pid, event.ToWrite) {
		if f := judgeFull(sight, pid, d, ""); f != nil {
			writers = append(writers, blockedWriter{f, d.Object, sight.Flow(d.Object)})
		}
	}
	return writers
}

func undrained(inspector event.Inspector, writers []blockedWriter) (findings []*Finding, err error) {
	if len(writers) == 0 {
		return nil, nil
	}
	time.Sleep(drainTime)
	view, err := inspector.Look()
	if err != nil {
		return nil, err
	}
	for _, w := range writers {
		view.Expect([]event.Object{w.object})
	}
	for _, w := range writers {
		if flow := view.Flow(w.object); flow.Full && flow.Drained == w.flow.Drained {
			findings = append(findings, w.finding)
		}
	}
	return findings, nil
}

func distinct(candidates []*Finding) (findings []Finding) {
	seed, seen := maphash.MakeSeed(), map[string]bool{}
	for _, f := range candidates {
		if f == nil {
			continue
		}
		if f.identify(seed); !seen[f.ID] {
			seen[f.ID] = true
			findings = append(findings, *f)
		}
	}
	return findings
}
