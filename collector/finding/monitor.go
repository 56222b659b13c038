package finding

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/state"
)

// monitor is the one driver of every hang. It decides when to look at each job, keeps what the looks
// say of the job's waits, and reports the suspects that two looks agree on.
type monitor struct {
	state.NopObserver
	e    *Engine
	jobs map[*job.Group]*watched
	// cost is the time that it takes to look at every job once.
	cost time.Duration
}

// watched is a job, or an agent by itself.
type watched struct {
	group   *job.Group
	root    *state.Process
	members map[*state.Process]*member

	// touched is when a process last came or went, and changed is the later of that and the last change in the job's wait.
	touched, changed time.Time
	// wanted, unless zero, is the time by which a rule needs the next look.
	wanted time.Time
	last   *sample
	// looked is when the latest look began, and cost is how long a look takes.
	looked time.Time
	cost   time.Duration
	// pending is set until the look's result is delivered. running is set while the look runs, which may outlast a timeout.
	pending bool
	running atomic.Bool
	// served is when the job was last seen to wait for clients.
	served time.Time
	// reportedUntil is the time up to which the job's waits have been reported.
	reportedUntil time.Time
	// hangs are the suspects that have been reported, and were still there in the latest look. They are indexed by suspect.key.
	hangs map[string]Lasting
}

var _ state.RoleObserver = (*monitor)(nil)

func newMonitor(e *Engine) *monitor {
	return &monitor{e: e, jobs: map[*job.Group]*watched{}}
}

func (m *monitor) now() time.Time { return m.e.state.Now() }

// of returns nil for a process that is not watched.
func (m *monitor) of(p *state.Process) *watched {
	if p == nil {
		return nil
	}
	return m.jobs[p.Group]
}

func (m *monitor) ProcessStarted(p *state.Process) {
	if m.e.runner.IsLive() {
		m.watch(p)
	}
}

func (m *monitor) watch(p *state.Process) {
	w := m.of(p)
	if w == nil {
		w = &watched{group: p.Group, root: p, members: map[*state.Process]*member{}, hangs: map[string]Lasting{}}
		m.jobs[w.group] = w
	}
	w.members[p] = nil
	m.touch(p)
}

func (m *monitor) ProcessExeced(p *state.Process) { m.touch(p) }
func (m *monitor) ConnectEnded(c *state.Connect)  { m.touch(c.Process) }

func (m *monitor) ProcessEnded(p *state.Process) {
	w := m.of(p)
	if w == nil {
		return
	}
	m.touch(p)
	m.endWaits(w, p)
	m.unwatch(w, p)
}

// StartsJobs moves each process that has turned out to belong to a different job.
func (m *monitor) StartsJobs(*state.Process) {
	var moved []*state.Process
	for _, w := range m.jobs {
		for p := range w.members {
			if p.Group != w.group {
				moved = append(moved, p)
				m.unwatch(w, p)
			}
		}
	}
	slices.SortFunc(moved, state.ByBirth)
	for _, p := range moved {
		m.watch(p)
	}
}

func (m *monitor) unwatch(w *watched, p *state.Process) {
	delete(w.members, p)
	if len(w.members) == 0 {
		delete(m.jobs, w.group)
		m.cost -= w.cost
	}
}

// touch notes that p has done something, after which p, its parent and its agent may wait for something else.
func (m *monitor) touch(p *state.Process) {
	for _, w := range [...]*watched{m.of(p), m.of(p.Parent), m.of(p.Agent.Process)} {
		if w != nil {
			w.changed, w.touched = m.now(), m.now()
		}
	}
}

func (m *monitor) look(w *watched) {
	inquiries := m.inquire(w)
	c, queued := m.prepare(w, inquiries), time.Now()
	w.looked, w.wanted, w.pending = c.at, time.Time{}, true
	var took, waited time.Duration
	inspect.Run(m.e.runner, func(view *inspect.View) *sample {
		w.running.Store(true)
		defer w.running.Store(false)
		began := time.Now()
		defer func() { took, waited = time.Since(began), time.Since(queued) }()
		return c.run(view)
	}, func(s *sample, err error) {
		w.pending = false
		switch {
		case m.jobs[w.group] != w:
		case err != nil: // the runner has counted the error
			w.wanted = m.now().Add(max(m.gap(w), firstLookAt))
		default:
			m.recordCost(w, s, took, waited)
			m.record(w, inquiries, s)
		}
	})
}

func (m *monitor) inquire(w *watched) map[Kind]inquiry {
	inquiries := map[Kind]inquiry{}
	for kind, t := range m.e.trackers {
		if q := t.inquire(w); q != nil {
			inquiries[kind] = q
		}
	}
	return inquiries
}

// prepare copies out what events have told of a job.
func (m *monitor) prepare(w *watched, inquiries map[Kind]inquiry) *check {
	c := &check{
		at: m.now(), hangAfter: m.e.hangAfter, stallAfter: m.e.stallAfter, isAgent: w.group.IsAgent, earlier: w.last, traced: true,
		cases: map[Kind]cases{}, names: map[int]string{}, touched: w.touched,
		// A holder's family may have all of the agent's other jobs, and each of those has a check too.
		hints: wait.Hints{StoppedBy: map[int]string{}, MaxPerHolder: maxBelow},
	}
	for kind, q := range inquiries {
		c.cases[kind] = q.cases()
	}
	if w.root.Ending == state.Alive {
		c.root = w.root.ID.PID
	}
	members := slices.SortedFunc(maps.Keys(w.members), state.ByBirth)
	if len(members) > maxChecked {
		m.e.state.Capped("checked_processes", "only a job's 512 oldest and 512 newest processes are checked for hangs")
		members = slices.Delete(members, maxChecked/2, len(members)-maxChecked/2)
	}
	c.retries = m.e.retriesOf(slices.Values(members))
	for _, p := range members {
		c.members = append(c.members, p.ID.PID)
		if p.IsNamedByJob() {
			c.names[p.ID.PID] = p.Name()
		}
		if stop := latestStop(p); stop != nil && !stop.FromKernel {
			c.hints.StoppedBy[p.ID.PID] = senderLabel(*stop)
		}
	}
	c.isUndisturbed = w.isQuiet() && len(c.cases) == 0 && len(c.retries) == 0
	c.thorough = m.canConfirm(w)
	return c
}

func latestStop(p *state.Process) (latest *state.Signal) {
	for _, name := range [...]string{"SIGSTOP", "SIGTSTP"} {
		if signal, sent := p.Received(name); sent && signal.SenderPID != 0 && (latest == nil || signal.Time.After(latest.Time)) {
			latest = &signal
		}
	}
	return latest
}

func (m *monitor) record(w *watched, inquiries map[Kind]inquiry, s *sample) {
	m.recordWaits(w, s)
	w.last = s
	if s.serves {
		w.served = s.at
	}
	for _, q := range inquiries {
		q.checked(s)
	}

	confirmed := s.confirmed()
	maps.DeleteFunc(w.hangs, func(key string, _ Lasting) bool {
		return !slices.ContainsFunc(confirmed, func(found *suspect) bool { return found.key == key })
	})
	for _, found := range confirmed {
		if s.thorough || m.isReported(found) {
			m.report(w, found, inquiries[found.Kind])
		}
	}
	m.scheduleConfirmation(w, s)
}

// report publishes a confirmed suspect. q is nil unless the suspect came from a tracker's cases.
func (m *monitor) report(w *watched, found *suspect, q inquiry) {
	r := Report{Finding: found.Finding, Subject: cmp.Or(m.e.state.Process(found.Victim), w.root)}
	if found.involved != nil {
		r.Hang = &Hang{PIDs: found.involved}
	}
	if pipe := m.e.state.Pipe(found.about); pipe != nil {
		r.Hang = &Hang{PIDs: found.involved, Pipes: []*state.Pipe{pipe}}
		r.pipe = pipe.Object.Number // a socket pair is identified by its first half
	}
	if q != nil && !q.complete(found, &r) {
		delete(w.hangs, found.key)
		return
	}
	m.e.report(&r)
	if !m.e.isMuted(&r) {
		w.hangs[found.key] = Lasting{found.Kind, cmp.Or(r.Job, w.hangs[found.key].Job, w.group.Number)}
	}
}
