package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/prose"
	"github.com/kinspan/kinspan/collector/state"
)

// maxKindsNamed is how many kinds of descriptor the message names.
const maxKindsNamed = 3

type fdExhaustedRule struct {
	rule
	// asked holds the processes that are being looked at, which may fail many times meanwhile.
	asked map[*state.Process]bool
}

func newFDExhausted(base rule) observer {
	return &fdExhaustedRule{rule: base, asked: map[*state.Process]bool{}}
}

func (r *fdExhaustedRule) size() int { return len(r.asked) }

func (r *fdExhaustedRule) ProcessEnded(p *state.Process) { delete(r.asked, p) }

func (r *fdExhaustedRule) RanOutOfFDs(p *state.Process, e *event.OutOfFDs) {
	cause := fmt.Sprint(p.ID)
	r.markTrouble(p)
	if r.asked[p] || r.e.isRepeat(r.kind, cause) {
		return
	}
	r.asked[p] = true
	// The state has the pipes as they were at the failure. By the time of a look, the descriptor table may have been cleaned up.
	counts, pipes := countPipes(p)
	query(&r.rule, p, func(view *inspect.View) map[string]int { return view.OpenFiles(e.Process.PID) }, func(open map[string]int, _ error) {
		if pipes > 0 {
			delete(open, event.PipeEnds)
		}
		maps.Copy(counts, open)
		delete(r.asked, p)
		r.report(Report{Subject: p, Finding: exhausted(p, e, counts, cause)})
	})
}

func countPipes(p *state.Process) (counts map[string]int, total int) {
	counts = map[string]int{}
	for _, h := range p.Holdings() {
		if h.Pipe == nil || h.Kind == event.SocketPair {
			continue
		}
		noun := h.End.String() + " ends of pipes"
		if !h.Pipe.Adopted && !h.Pipe.Truncated && !h.Pipe.IsHeld(h.Pipe.SideOf(h.Descriptor).Other()) {
			noun += " whose other end is closed"
		}
		counts[noun]++
		total++
	}
	return counts, total
}

func exhausted(p *state.Process, e *event.OutOfFDs, counts map[string]int, cause string) Finding {
	f := Finding{Victim: p.ID.PID, Culprit: p.ID.PID, cause: cause}
	limit := string(e.Err)
	f.advice = "Close what has leaked, such as each job's pipes once they are read. " +
		"Raise the limit (ulimit -n, or systemd's LimitNOFILE) only if all are in use."
	if e.Err == "ENFILE" {
		limit += ", a limit of the whole host"
		f.advice = "Find the process that holds the most files, or raise the host's limit (fs.file-max on Linux, kern.maxfiles on FreeBSD)."
	} else if e.Limit > 0 {
		limit += fmt.Sprintf(", limit %d", e.Limit)
	}
	f.Message = fmt.Sprintf("%s ran out of file descriptors (%s).", label(p), limit)

	nouns := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var commonest []string
	for _, noun := range nouns[:min(len(nouns), maxKindsNamed)] {
		if counts[noun] > 1 {
			commonest = append(commonest, fmt.Sprintf("%d %s", counts[noun], noun))
		}
	}
	if len(commonest) > 0 {
		f.Message += " It holds " + prose.JoinAnd(commonest) + "."
	}
	return f
}
