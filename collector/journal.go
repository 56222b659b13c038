package collector

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// lossLogGap keeps steady loss from flooding the log.
const lossLogGap = 5 * time.Second

// journal logs what an operator should know of the collector's own work.
type journal struct {
	state.Deaf
	state *state.State
	desk  *inspect.Desk
	log   zerolog.Logger
	// trouble is the desk's, as last logged.
	trouble      inspect.Trouble
	lost, logged uint64
	loggedAt     time.Time
	unnamed      map[*state.Process]bool
}

func newJournal(s *state.State, desk *inspect.Desk, log zerolog.Logger) *journal {
	j := &journal{state: s, desk: desk, log: log, unnamed: map[*state.Process]bool{}}
	s.Observe(j)
	return j
}

func (j *journal) ProcessStarted(p *state.Process) {
	if p.IsAgent() {
		j.unnamed[p] = true // until the next tick, by when its exec has come
	}
}

func (j *journal) ProcessEnded(p *state.Process) {
	if p.IsAgent() && p.Ending != state.Unfinished {
		j.announce()
		j.logAgent(p, "agent exited")
	}
}

func (j *journal) Lost(e *event.Lost) { j.lost += e.Count }

func (j *journal) Ticked() {
	j.announce()
	if j.state.Now().Sub(j.loggedAt) >= lossLogGap {
		j.logLoss()
		j.logInspection()
	}
}

func (j *journal) found(r *finding.Report) {
	j.log.Info().Str("finding", string(r.Kind)).Int("agent_pid", r.Subject.Agent.Process.ID.PID).Msg(span.Printable(r.Message))
}

func (j *journal) close(stats *Stats) {
	j.logLoss()
	j.logInspection()
	if stats.LeftJobs > 0 {
		j.log.Info().Uint64("jobs", stats.LeftJobs).Uint64("spans", stats.LeftSpans).Msg("left out the jobs that were no trouble")
	}
}

func (j *journal) announce() {
	for p := range j.unnamed {
		j.logAgent(p, "tracing agent")
	}
	clear(j.unnamed)
}

func (j *journal) logAgent(p *state.Process, message string) {
	j.log.Info().Str("agent", span.Printable(p.Agent.Name())).Int("pid", p.ID.PID).Msg(message)
}

func (j *journal) logLoss() {
	if j.lost > j.logged {
		j.log.Warn().Uint64("lost", j.lost-j.logged).Uint64("total", j.lost).
			Msg("lost events; the traces affected are marked " + string(span.Incomplete))
		j.logged, j.loggedAt = j.lost, j.state.Now()
	}
}

func (j *journal) logInspection() {
	now, was := j.desk.Trouble(), j.trouble
	if now.Stuck == was.Stuck && now.Dropped == was.Dropped {
		return
	}
	j.trouble, j.loggedAt = now, j.state.Now()
	message := "some looks at the host failed or stuck; findings may be late, missing or short of detail"
	if now.Halted {
		message = "inspection has stopped until a stuck look returns, so hangs go unreported: look for a dead file server"
	}
	j.log.Warn().Uint64("stuck_looks", now.Stuck).Uint64("dropped_questions", now.Dropped).AnErr("last_error", now.Err).Msg(message)
}
