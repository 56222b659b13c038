package finding

const (
	pipeHeld     Kind = "pipe_held"
	pipeFull     Kind = "pipe_full"
	pluginStall  Kind = "plugin_stall"
	zombiePileUp Kind = "zombies"
	deadlock     Kind = "deadlock"
	jobStalled   Kind = "job_stalled"
)

// hangRule judges what a look at a job shows.
type hangRule struct {
	kind Kind
	find func(*check) []*suspect
	// track, if set, makes a tracker. Its cases then take the place of find, which is left to serve `why`.
	track func(rule) tracker
}

// hangRules run in this order, from the most specific to the least.
var hangRules = []hangRule{
	{kind: pipeHeld, find: findHeldPipes, track: newPipeHeld},
	{kind: pipeFull, find: findFullPipes},
	{kind: pluginStall, find: findStalledPlugins, track: newPluginStall},
	{kind: zombiePileUp, find: findZombies},
	{kind: deadlock, find: findDeadlocks},
	{kind: jobStalled, find: findStall},
}

func (r hangRule) run(c *check) []*suspect {
	switch {
	case r.track == nil || !c.traced:
		return r.find(c)
	case c.cases[r.kind] != nil:
		return c.cases[r.kind].find(c)
	default:
		return nil
	}
}
