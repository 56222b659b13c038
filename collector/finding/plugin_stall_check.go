package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/wait"
)

const (
	// busyGrace is the extra time for a plugin that is working, as on a loaded host.
	busyGrace = 600 * time.Millisecond
	// pluginStartTime is the minimum age at which a plugin counts as stalled, with no history.
	pluginStartTime = time.Second
	// maxPluginFamily bounds the search for a wrapper script's listener.
	maxPluginFamily = 64
	// maxPluginListeners bounds the passes over the host's sockets.
	maxPluginListeners = 64
)

const noConnectAdvice = "The host learns the address from the plugin's first line of output. Check that no wrapper or " +
	"redirection swallows that line, and that nothing is printed before it."

var stallAdvice = map[string]adviceByOS{
	stageExec: {
		unix: "Run the plugin by hand to see why it is slow or stuck before it listens: look at antivirus and other injected " +
			"libraries, a wrapper script, and whether its ports or its TMPDIR can be used.",
		windows: "Run the plugin by hand to see why it is slow or stuck before it listens. Exclude it from any antivirus that injects a DLL, " +
			"and check that its ports are not reserved: netsh int ipv4 show excludedportrange tcp.",
	},
	stageListen: {noConnectAdvice, noConnectAdvice},
	stageConnect: {
		unix:    "The plugin is stopped, deadlocked or starved of CPU: look at its threads, its cgroup and any debugger or antivirus.",
		windows: "The plugin is suspended, deadlocked or starved of CPU: look at its threads, and any debugger, antivirus or firewall.",
	},
}

// pluginCase is a plugin that may not have finished its handshake.
type pluginCase struct {
	id event.ID
	// stage began at the time in since. It is empty unless events saw the plugin from its start.
	stage string
	since time.Time

	// The look sets these: the stage that it found and, unless that is the last, the suspect and its stall.
	seen    string
	suspect *suspect
	stall   stall
}

type pluginCases []*pluginCase

func findStalledPlugins(c *check) []*suspect { return pluginsAmong(c).find(c) }

func (pluginCases) pids() []int { return nil }

func (plugins pluginCases) find(c *check) (found []*suspect) {
	for _, plugin := range plugins {
		if s := judgePlugin(c, plugin); s != nil {
			found = append(found, s)
		}
	}
	return found
}

func pluginsAmong(c *check) (plugins pluginCases) {
	for _, pid := range c.withChain() {
		live := c.view.Process(pid)
		if live == nil || !live.Program.Plugin || live.Orphan || live.Age < pluginStartTime {
			continue
		}
		if host := c.view.Process(live.ParentPID); host != nil && !host.Program.Plugin {
			plugins = append(plugins, &pluginCase{id: live.ID})
		}
	}
	return plugins
}

func judgePlugin(c *check, plugin *pluginCase) *suspect {
	if !c.view.IsAlive(plugin.id) {
		return nil
	}
	pid, live := plugin.id.PID, c.view.Process(plugin.id.PID)
	s := &suspect{threshold: c.hangAfter, involved: append(c.view.Family(pid, maxPluginFamily), live.ParentPID)}
	// Events lag, and with no socket probe they never come, so what the look sees overrules them.
	seen := observeStall(c.view, pid)
	plugin.seen = seen.stage
	if seen.stage == stageDone {
		return nil
	}
	if plugin.stage != "" && !isAhead(seen.stage, plugin.stage) {
		seen.stage, s.lasted = plugin.stage, c.at.Sub(plugin.since)
	}
	isWork := func(e *wait.Edge) bool { return e.Kind == wait.CPU || e.Kind == wait.FileSystem }
	if c.traced && slices.ContainsFunc(c.graph.Node(pid).Edges, isWork) {
		s.threshold += busyGrace
	}
	seen.describe(c, pid)
	s.Finding, s.fingerprint = seen.finding(c.view.Label(live.ParentPID), c.view.Label(pid), live.Age), uint64(slices.Index(stages, seen.stage))
	s.Victim, s.Culprit, s.cause = live.ParentPID, pid, fmt.Sprint(plugin.id)
	plugin.suspect, plugin.stall = s, seen
	return s
}

// stall is how far a plugin has got in its handshake.
type stall struct {
	stage, address, waitingFor string
	libraries                  []string
	onWindows                  bool
}

// observeStall works the stage out from the plugin's sockets, which it keeps for life.
func observeStall(view *inspect.View, plugin int) stall {
	seen := stall{stage: stageExec}
	for _, own := range ownListeners(view, plugin) {
		// An accepted connection has its listener's address. On Windows a queued connection has it too.
		isConnected := slices.ContainsFunc(view.Bound(*own.Address), func(h event.Holder) bool {
			return h.Kind != event.Listener && (h.Address == nil || sameEndpoint(*h.Address, *own.Address))
		})
		switch {
		case isConnected:
			return stall{stage: stageDone}
		case view.Flow(own.Object).Written > 0:
			seen = stall{stage: stageConnect, address: own.Address.String()}
		case seen.stage == stageExec:
			seen = stall{stage: stageListen, address: own.Address.String()}
		}
	}
	return seen
}

// ownListeners leaves out the listeners that the host let the plugin inherit.
func ownListeners(view *inspect.View, plugin int) (listeners []event.Descriptor) {
	seen := map[event.Object]bool{}
	for _, d := range view.Descriptors(view.Process(plugin).ParentPID) {
		seen[d.Object] = true
	}
	for _, pid := range view.Family(plugin, maxPluginFamily) {
		for _, d := range view.Descriptors(pid) {
			if d.Kind == event.Listener && d.Address != nil && !seen[d.Object] && len(listeners) < maxPluginListeners {
				seen[d.Object], listeners = true, append(listeners, d)
			}
		}
	}
	return listeners
}

func (s *stall) describe(c *check, plugin int) {
	s.libraries, s.onWindows = c.view.Libraries(plugin), c.view.Process(plugin).Program.Windows
	for _, pid := range c.view.Family(plugin, maxPluginFamily) {
		if live := c.view.Process(pid); live != nil && live.State == event.Stopped {
			s.waitingFor = " " + c.view.Label(pid) + " is stopped."
			return
		}
	}
	if what := c.graph.WaitingFor(plugin); what != "" && s.stage == stageExec {
		s.waitingFor = " It is waiting for " + what + "."
	}
}

func (s *stall) finding(host, plugin string, age time.Duration) Finding {
	progress := map[string]string{
		stageExec:    "has never listened",
		stageListen:  "listens on " + s.address + ", but the host has not connected",
		stageConnect: "has not accepted the host's connection to " + s.address,
	}[s.stage]
	return Finding{
		Kind: pluginStall, stage: s.stage, advice: stallAdvice[s.stage].on(s.onWindows),
		Message: fmt.Sprintf("%s is waiting for its plugin %s, which started %s ago and %s (last stage: %s).%s%s",
			host, plugin, duration(age), progress, s.stage, s.waitingFor, withLibraries(s.libraries)),
	}
}
