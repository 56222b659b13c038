package finding

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/redact"
)

// whyDeadline is how long both looks together may take.
const whyDeadline = 8 * time.Second

// ErrNoProcess is what Why's error wraps if no process or thread has the id.
var ErrNoProcess = errors.New("no such process")

// Explanation is why a process is stuck.
type Explanation struct {
	// Text is one or two sentences. It is empty if nothing is known of what holds the process up.
	Text     string
	Chain    *Link
	Findings []Finding
	// Cut is set if there was more to follow, and Loops if the last link waits for an earlier link.
	Cut, Loops bool
	// Unconfirmed is nil if there was a second look. Otherwise it says why not, and there are no findings.
	Unconfirmed error
}

// Link is a process in a chain of waits.
type Link struct {
	Label string
	// WaitingFor is empty for a process that is running.
	WaitingFor []string
	// Next is the process that this one waits on, unless the chain has it already.
	Next []*Link

	// Thread and Holder are 0 where they are not known.
	PID, Thread, Holder int
	// Doing completes "It is".
	Doing          string
	Kind, Resource string
	// Lasted is a lower bound on the wait's duration, or 0 if the OS can't tell.
	Lasted time.Duration
}

// WhyOptions adjust an explanation.
type WhyOptions struct {
	Args redact.Mode
	// StallAfter, if 0, is DefaultStallAfter.
	StallAfter time.Duration
	// Trace, if set, opens a source for a process and its descendants. It shows the retry loop behind a sleep or a spin.
	Trace func(pid int) (source event.Source, release func(), err error)
}

// Why explains a process, or one thread, from inspection alone.
func Why(inspector event.Inspector, pid int, args redact.Mode) (*Explanation, error) {
	return WhyOptions{Args: args}.Why(inspector, pid)
}

// Why is the monitor's check with no history: one look, and a second that confirms it.
func (o WhyOptions) Why(inspector event.Inspector, id int) (*Explanation, error) {
	runner, deadline := inspect.NewRunner(inspector, o.Args), time.Now().Add(whyDeadline)
	var retries map[int]*failure.Retry
	look := func(earlier *sample) (result whyLook, err error) {
		err = fmt.Errorf("a look at the process did not return in %v: it, or one that it waits for, may be stuck on a dead file server", whyDeadline)
		inspect.Run(runner,
			func(view *inspect.View) whyLook { return o.look(view, id, earlier, retries) },
			func(l whyLook, failed error) { result, err = l, failed })
		runner.Wait(time.Until(deadline))
		return result, err
	}

	first, err := look(nil)
	if err != nil || first.sample == nil {
		return nil, cmp.Or(err, fmt.Errorf("%w: %d", ErrNoProcess, id))
	}
	due := time.Now().Add(secondLookAfter)
	if o.Trace != nil && first.mayBeLooping {
		if source, release, err := o.Trace(first.Chain.PID); err == nil { // without a trace, the looks still say what they can
			retries = traceRetries(source, runner, o.Args)
			release()
		}
	}
	time.Sleep(time.Until(due))
	second, err := look(first.sample)
	if err != nil || second.sample == nil {
		first.Unconfirmed = cmp.Or(err, errors.New("it ended between two looks"))
		return first.Explanation, nil
	}
	seed := maphash.MakeSeed()
	for _, found := range second.sample.confirmed() {
		second.Findings = append(second.Findings, found.Finding)
	}
	if second.acl != nil {
		second.Findings = append(second.Findings, *second.acl)
	}
	for i := range second.Findings {
		second.Findings[i].identify(seed)
	}
	return second.Explanation, nil
}

// whyLook is empty if there is no such process.
type whyLook struct {
	*Explanation
	sample *sample
	acl    *Finding
	// mayBeLooping is set if nothing else explains the wait.
	mayBeLooping bool
}

func (o WhyOptions) look(view *inspect.View, id int, earlier *sample, retries map[int]*failure.Retry) whyLook {
	c := &check{
		at: time.Now(), stallAfter: cmp.Or(o.StallAfter, DefaultStallAfter), root: view.ProcessOf(id),
		retries: retries, earlier: earlier, thorough: earlier != nil && len(earlier.suspects) > 0,
	}
	live := view.Process(c.root)
	if live == nil {
		return whyLook{}
	}
	if id != c.root {
		c.hints.Thread = id
	}
	s := c.run(view)
	explanation := &Explanation{Chain: linksOf(c, c.chain.Links), Cut: c.chain.Cut || s.skipped, Loops: c.chain.Loops}
	if summary := s.summaries[c.root]; summary != nil {
		lasted := summary.Edge.For
		if summary.Edge.Kind == wait.Retry { // only the part of the loop within the brief trace is known
			lasted = 0
		}
		explanation.Text = summary.Now(lasted)
	}
	program := event.File{Path: live.Program.Image, Scope: live.Scope}
	return whyLook{
		Explanation: explanation, sample: s, acl: judgeSize(program, view.ACL(program, false), c.root, live.Program.Windows),
		mayBeLooping: len(s.suspects) == 0 && mayBeBetweenTries(c.chain.Edge()),
	}
}

// mayBeBetweenTries reports whether a wait, or nil for none, could be the pause in a retry loop.
func mayBeBetweenTries(e *wait.Edge) bool {
	if e == nil {
		return true
	}
	awaitsOthers := e.Wait.Kind == event.ForSignal || e.Kind == wait.Client || e.Kind == wait.Peer
	return !awaitsOthers && !e.IsUnusual() && e.For < time.Minute
}

func linksOf(c *check, chain []wait.Link) (first *Link) {
	for _, l := range slices.Backward(chain) {
		link := &Link{Label: c.view.Label(l.PID), PID: l.PID, Doing: c.graph.Doing(l)}
		if e := l.Edge; e != nil {
			link.Thread, link.Holder, link.Kind, link.Resource, link.Lasted = e.Wait.Thread, e.Holder(), string(e.Kind), e.Resource, e.For
		}
		if l.Edge == nil || l.Edge.Kind != wait.CPU {
			link.WaitingFor = []string{c.graph.Object(l)}
		}
		if first != nil {
			link.Next = []*Link{first}
		}
		first = link
	}
	return first
}
