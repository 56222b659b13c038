package follow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/etw/internal/nt"
	"github.com/kinspan/kinspan/etw/internal/record"
)

const (
	maxProcesses = 65_536
	maxExited    = 4096
	// maxCommandLine is a quarter of what Windows allows, and bounds what each traced process holds.
	maxCommandLine = 8 << 10
	systemPID      = 4
	// crashPropagationWindow is how long a script may go on after its command has crashed, and still exit with that status.
	crashPropagationWindow = 60 * record.Second
)

// process is a traced process.
type process struct {
	// Running is kept without its Descriptors.
	event.Running
	// created is the process's creation time, or 0 if no record gave it. since is when tracing of it began.
	created, since   record.Time
	listenersChanged record.Time
	descriptors      map[int]event.Descriptor
	sockets          map[uint64]*socket
	// childFaults has, for each crash or loader status, when a child last exited with it.
	childFaults map[uint32]record.Time
}

func (p *process) header(at record.Time, thread uint32) event.Header {
	return event.Header{Time: at.Go(), Process: p.ID, Thread: int(thread)}
}

// Expect makes an agent of the process with this pid that the given parent starts.
func (f *Follower) Expect(pid, parent int) {
	f.launched = &event.Fork{Header: event.Header{Process: event.ID{PID: parent}}, Child: event.ID{PID: pid}}
}

func (f *Follower) process(r *record.Process) {
	known := f.processes[r.ID]
	switch {
	case r.ID == 0: // the idle process
	case r.Phase == record.Started:
		f.start(r, known)
	case r.Phase == record.Running || known == nil:
	case r.Created == 0 || known.created == 0 || r.Created == known.created:
		f.exit(known, r)
	}
}

func (f *Follower) start(r *record.Process, previous *process) {
	if previous != nil {
		// A listing of the host may already have added this process.
		if r.Created != 0 && r.Created <= previous.created {
			return
		}
		f.untrack(previous)
	}
	// A creator can name another process as the parent, as elevation does.
	parent := cmp.Or(f.processes[r.Parent], f.processes[r.PID])
	if parent != nil && r.Created != 0 && r.Created < parent.created {
		parent = nil
	}
	if parent == nil {
		parent = f.adoptUnseen(r.Parent, r.Time)
	}
	p := f.newProcess(r, r.Time)
	if parent == nil && !f.isLaunched(p) && !f.selectAgent(p) {
		return
	}
	if !f.track(p, parent) {
		return
	}
	f.addLiveDetails(p)

	// No record reports inherited handles, so a child starts with an empty table.
	none := event.Table{Known: true}
	if parent == nil {
		f.deliver(&event.Adopt{Header: p.header(r.Time, 0), Running: p.Running, Fresh: true})
	} else {
		fork := &event.Fork{Header: parent.header(r.Time, 0), Child: p.ID, Descriptors: none}
		if int(r.PID) == parent.ID.PID {
			fork.Thread = int(r.TID)
		}
		f.deliver(fork)
	}
	f.deliver(&event.Exec{Header: p.header(r.Time, 0), Program: p.Program, User: p.User, Descriptors: none, Variables: p.Variables})
	f.checkExecutable(p, r.Time)
}

// adoptUnseen is for --pid, when a recording mentions the agent only as a parent.
func (f *Follower) adoptUnseen(pid uint32, at record.Time) *process {
	named := func(s selector.Selector) bool { return s.Kind == selector.PID && s.Matches(int(pid), event.Program{}) }
	if f.options.Host == nil && slices.ContainsFunc(f.options.Selectors, named) {
		f.Adopt(at, []*record.Process{{ID: pid}})
	}
	return f.processes[pid]
}

func (f *Follower) newProcess(r *record.Process, at record.Time) *process {
	p := &process{created: r.Created, since: at}
	p.ID, p.ParentPID = event.ID{PID: int(r.ID), Start: uint64(cmp.Or(r.Created, at))}, int(r.Parent)
	p.setProgram(cmp.Or(f.dosPath(r.Path, at), pathIn(r.CommandLine, r.Name)), r.CommandLine)
	p.User = event.User{ID: r.User, Name: nt.WellKnown(r.User)}
	// Kernel-Process gives no session on an exit, and the system's first processes belong to no session.
	if (r.Classic || r.Path != "") && int32(r.Session) >= 0 {
		p.User.Token = &event.Token{Session: int(r.Session), Integrity: r.Integrity, Unread: true}
	}
	return p
}

func (p *process) setProgram(path, commandLine string) {
	p.Program = event.Program{Path: path, Image: path, CommandLine: commandLine, Windows: true}
	if len(commandLine) > maxCommandLine {
		p.Program.CommandLine, p.Program.Truncated = strings.ToValidUTF8(strings.Clone(commandLine[:maxCommandLine]), ""), true
	}
}

// pathIn guesses the path when no record has it: the command line's first word if that matches, or else the name.
func pathIn(commandLine, name string) string {
	if args := argv.Split(commandLine); len(args) > 0 && nt.OnDrive(args[0]) && isImageOf(args[0], name) {
		return args[0]
	}
	return name
}

func (f *Follower) isLaunched(p *process) bool {
	if f.launched == nil || f.launched.Child.PID != p.ID.PID || f.launched.Process.PID != p.ParentPID {
		return false
	}
	f.launched = nil
	return true
}

// selectAgent reports whether p is an agent, and names it.
func (f *Follower) selectAgent(p *process) bool {
	i := slices.IndexFunc(f.options.Selectors, func(s selector.Selector) bool { return s.Matches(p.ID.PID, p.Program) })
	if i < 0 {
		return f.options.Everyone
	}
	chosen := f.options.Selectors[i]
	p.AgentName = chosen.AgentName()
	if chosen.Kind == selector.PID {
		// Windows soon gives the pid to another process.
		f.options.Selectors = slices.DeleteFunc(f.options.Selectors, func(s selector.Selector) bool { return s == chosen })
	}
	return true
}

func (f *Follower) track(p, parent *process) bool {
	if len(f.processes) >= maxProcesses {
		f.overflow++
		return false
	}
	if parent == nil {
		p.Agent = p.ID
		f.agents++
	} else {
		p.Agent, p.AgentName, p.ParentPID = parent.Agent, parent.AgentName, parent.ID.PID
	}
	f.processes[uint32(p.ID.PID)] = p
	return true
}

// addLiveDetails adds what only the live process can tell, if it still lives.
func (f *Follower) addLiveDetails(p *process) {
	if host := f.options.Host; host != nil {
		if user := host.User(p.ID); user.ID != "" {
			p.User = user
		} else if p.User.ID != "" {
			p.User.Name = cmp.Or(p.User.Name, host.UserName(p.User.ID))
		}
		p.Variables = host.Variables(p.ID, f.options.Variables)
	}
	_, plugin := p.Variables[PluginVariable]
	if p.Variables == nil {
		plugin = looksLikePlugin(p.Program)
	}
	// Without sockets, every plugin would seem never to listen.
	p.Program.Plugin = plugin && f.options.Families.Has(event.Sockets)
}

func (f *Follower) image(r *record.Image) {
	p := f.processes[r.Process]
	// The kernel's processes load drivers, and a parent may map its child's executable.
	if p == nil || r.Process <= systemPID || argv.TrimExe(r.Path) != r.Path {
		return
	}
	if path := f.dosPath(r.Path, r.Time); f.options.Paths.IsForeign(path, p.Program.Path) {
		f.deliver(&event.Load{Header: p.header(r.Time, 0), Path: path})
	}
}

func (f *Follower) exit(p *process, r *record.Process) {
	f.finishWrites(r.Time, func(w *securityWrite) bool { return w.writer == p })
	for _, s := range p.sockets {
		f.endConnect(s, r.Time, "")
	}
	f.deliver(&event.Exit{Header: p.header(r.Time, 0), Status: f.statusOf(p, r)})
	f.untrack(p)
}

// statusOf tells a process's own crash from its child's. Windows reports both only as an exit
// code, and cmd.exe, like any launcher, exits with its command's code.
func (f *Follower) statusOf(p *process, r *record.Process) event.Status {
	status := nt.ExitStatus(r.Status)
	status.Usage = usageOf(r.Usage, f.options.MHz)
	if !status.Crashed && !status.InLoader {
		return status
	}
	if parent := f.processes[uint32(p.ParentPID)]; parent != nil && parent.ID.Start <= p.ID.Start {
		if parent.childFaults == nil {
			parent.childFaults = map[uint32]record.Time{}
		}
		parent.childFaults[r.Status] = r.Time
	}
	// A process that has started a child got past the loader, so a loader status is the child's however old it is.
	if at, had := p.childFaults[r.Status]; had && (status.InLoader || r.Time-at < crashPropagationWindow) {
		status.Crashed, status.InLoader = false, false
	}
	return status
}

func usageOf(u record.Usage, mhz uint32) event.Usage {
	if mhz == 0 {
		return event.Usage{}
	}
	return event.Usage{
		CPU: time.Duration(u.Cycles/uint64(mhz)) * time.Microsecond, PeakMemory: u.PeakCommit, Read: uint64(u.ReadKiB) << 10, Written: uint64(u.WrittenKiB) << 10,
	}
}

func (f *Follower) untrack(p *process) {
	for endpoint := range p.sockets {
		delete(f.sockets, endpoint)
	}
	delete(f.processes, uint32(p.ID.PID))
	f.exited.Add(p.ID, struct{}{})
}
