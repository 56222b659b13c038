package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/state"
)

// The stages of go-plugin's handshake.
const (
	stageExec    = "exec"
	stageListen  = "listen"
	stageConnect = "connect"
	stageDone    = "accept"
)

var stages = []string{stageExec, stageListen, stageConnect, stageDone}

func isAhead(stage, other string) bool {
	return slices.Index(stages, stage) > slices.Index(stages, other)
}

// pluginStallRule follows each plugin's handshake by events, and has the monitor look at one that is overdue.
type pluginStallRule struct {
	rule
	starting map[*state.Process]*handshake
}

type handshake struct {
	plugin *state.Process
	// startedAs is the plugin's name before any wrapper's exec.
	startedAs string
	stage     string
	// due is when the plugin is next to be looked at.
	since, due time.Time
	listeners  []*state.Listener
	refused    []string
}

func newPluginStall(base rule) tracker {
	return &pluginStallRule{rule: base, starting: map[*state.Process]*handshake{}}
}

func (r *pluginStallRule) size() int { return len(r.starting) }

// isPlugin is false for a child that only inherits a plugin's variables.
func isPlugin(p *state.Process) bool {
	return p.Program.Plugin && p.Parent != nil && !p.Parent.Program.Plugin
}

func (r *pluginStallRule) ProcessStarted(p *state.Process) {
	if (p.Adopted || p.Recovered) && isPlugin(p) {
		r.begin(p)
	}
}

func (r *pluginStallRule) ProcessExeced(p *state.Process) {
	// A wrapper's exec of the real plugin goes on with the same handshake.
	if isPlugin(p) && r.starting[p] == nil && !r.isListening(p) {
		r.begin(p)
	}
}

func (r *pluginStallRule) isListening(p *state.Process) bool {
	return slices.ContainsFunc(p.Holdings(), func(h *state.Holding) bool { return h.Listener != nil && h.Listener.Creator == p })
}

func (r *pluginStallRule) begin(p *state.Process) {
	r.starting[p] = &handshake{plugin: p, startedAs: p.Name()}
	r.advance(r.starting[p], stageExec)
}

func (r *pluginStallRule) advance(h *handshake, stage string) {
	h.stage, h.since, h.due = stage, r.now(), r.now().Add(r.e.firstLook)
}

// of returns the handshake that p is a part of, or nil.
func (r *pluginStallRule) of(p *state.Process) *handshake {
	for ; p != nil && len(r.starting) > 0; p = p.Parent {
		if h := r.starting[p]; h != nil {
			return h
		}
	}
	return nil
}

func (r *pluginStallRule) ProcessEnded(p *state.Process) { delete(r.starting, p) }

func (r *pluginStallRule) ListenFailed(p *state.Process, e *event.ListenFailed) {
	if h := r.of(p); h != nil && len(h.refused) < maxTracked {
		h.refused = append(h.refused, fmt.Sprintf("%s (%s)", e.Address, e.Err))
	}
}

func (r *pluginStallRule) ListenerOpened(l *state.Listener) {
	if h := r.of(l.Creator); h != nil && !l.Adopted && len(h.listeners) < maxListed {
		h.listeners = append(h.listeners, l)
		if h.stage == stageExec {
			r.advance(h, stageListen)
		}
	}
}

func (r *pluginStallRule) ConnectEnded(c *state.Connect) {
	for _, h := range r.starting {
		isReached := func(l *state.Listener) bool { return sameEndpoint(c.Address, l.Address) }
		if h.stage == stageListen && c.Err == "" && slices.ContainsFunc(h.listeners, isReached) {
			r.advance(h, stageConnect)
		}
	}
}

func (r *pluginStallRule) Accepted(_ *state.Process, l *state.Listener) {
	if h := r.of(l.Creator); h != nil {
		delete(r.starting, h.plugin)
	}
}

// isFullyTraced reports whether events have shown the whole handshake.
func (r *pluginStallRule) isFullyTraced(h *handshake) bool {
	return !h.plugin.Adopted && r.e.state.IntactSince(h.plugin.Started)
}

func (r *pluginStallRule) Ticked() {
	for p, h := range r.starting {
		switch {
		case r.now().Before(h.due):
			continue
		// With its host gone, nobody waits for the plugin. It may not even be a plugin: Windows can't show a dead parent's variables.
		case p.Parent.Ending != state.Alive || !r.e.runner.IsLive() && !r.isFullyTraced(h):
			delete(r.starting, p)
		case r.e.runner.IsLive():
			r.e.monitor.lookAt(p)
		default:
			var report Report
			r.complete(h, &report, stall{stage: h.stage, onWindows: p.Program.Windows})
			r.report(report)
		}
		h.due = r.now().Add(r.e.nextLookIn(r.now().Sub(h.since)))
	}
}

// pluginInquiry asks a look how far each of a job's handshakes has got.
type pluginInquiry struct {
	rule    *pluginStallRule
	plugins []askedPlugin
}

type askedPlugin struct {
	*pluginCase
	handshake *handshake
	// askedAt is the handshake's stage when the look was prepared.
	askedAt string
}

func (r *pluginStallRule) inquire(w *watched) inquiry {
	q := &pluginInquiry{rule: r}
	for p, h := range r.starting {
		if p.Group != w.group || p.Parent.Ending != state.Alive {
			continue
		}
		c := &pluginCase{id: p.ID, since: h.since}
		if r.isFullyTraced(h) {
			c.stage = h.stage
		}
		q.plugins = append(q.plugins, askedPlugin{c, h, h.stage})
	}
	if len(q.plugins) == 0 {
		return nil
	}
	return q
}

func (q *pluginInquiry) cases() cases {
	var all pluginCases
	for _, p := range q.plugins {
		all = append(all, p.pluginCase)
	}
	return all
}

// checked updates each handshake with what the look saw and events did not.
func (q *pluginInquiry) checked(*sample) {
	for _, p := range q.plugins {
		switch h := p.handshake; {
		case p.seen == stageDone:
			delete(q.rule.starting, h.plugin)
		case p.stage != "" && isAhead(p.seen, h.stage):
			q.rule.advance(h, p.seen)
		}
	}
}

func (q *pluginInquiry) complete(found *suspect, report *Report) bool {
	p := q.plugins[slices.IndexFunc(q.plugins, func(p askedPlugin) bool { return p.suspect == found })]
	q.rule.complete(p.handshake, report, p.stall)
	return q.rule.starting[p.handshake.plugin] == p.handshake && p.handshake.stage == p.askedAt
}

func (r *pluginStallRule) complete(h *handshake, report *Report, seen stall) {
	p := h.plugin
	if len(h.listeners) > 0 {
		seen.address = h.listeners[0].Address.String()
	}
	// Events miss what was loaded before tracing, and a look misses what has been unloaded.
	seen.libraries = mergeLibraries(p.Libraries, seen.libraries)
	f := seen.finding(parentLabel(p), label(p), r.now().Sub(p.Started))
	f.Victim, f.Culprit, f.cause = p.ParentPID, p.ID.PID, fmt.Sprint(p.ID)
	if h.startedAs != p.Name() {
		f.Message += " It was started as " + h.startedAs + "."
	}
	if len(h.refused) > 0 {
		f.Message += " It could not listen on " + listSome(h.refused) + "."
	}
	report.Finding, report.Subject, report.Hang = f, p, cmp.Or(report.Hang, &Hang{PIDs: []int{p.ID.PID, p.ParentPID}})
	report.Hang.Listeners = h.listeners
}

// mergeLibraries compares libraries by file name, since Windows spells one folder in several ways.
func mergeLibraries(loaded, seen []string) []string {
	all := slices.Clone(loaded)
	for _, library := range seen {
		if !slices.ContainsFunc(loaded, func(known string) bool { return strings.EqualFold(argv.Base(known), argv.Base(library)) }) {
			all = append(all, library)
		}
	}
	return all
}
