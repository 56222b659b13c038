package collector

import (
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
)

const saltJID = "20261231003658510366"

// jobFileHost is a stage on which every file is one Salt job's.
type jobFileHost struct {
	*stage
	event.PathExaminer
	content []byte
}

func (h *jobFileHost) Look() (event.View, error)      { return h, nil }
func (h *jobFileHost) Content(event.File, int) []byte { return h.content }
func (*jobFileHost) Steps(event.File) []event.Step    { return nil }

func withJobFile(fields map[string]string) func(*Options) {
	return func(o *Options) {
		o.Inspector = &jobFileHost{stage: o.Inspector.(*stage), content: msgp.AppendMapStrStr(nil, fields)}
	}
}

var (
	ordinaryFile  = withJobFile(map[string]string{"fun": "cmd.run"})
	scheduledFile = withJobFile(map[string]string{"fun": "cmd.run", "schedule": "mine"})
)

func (s *stage) createJobFile(pid int) {
	s.deliver(&event.Created{Header: s.at(pid), File: event.File{Path: "/var/cache/salt/minion/proc/" + saltJID}})
}

// saltJob plays the work of job 200, which ends with the given status.
func saltJob(mark, work func(*stage), status event.Status) func(*stage) {
	return func(s *stage) {
		s.fork(agent, 200)
		mark(s)
		work(s)
		s.end(200, status)
		s.pass(time.Second)
	}
}

func runsCommand(status event.Status) func(*stage) {
	return func(s *stage) {
		s.spawn(200, 201, "/bin/tool")
		s.end(201, status)
		s.reap(200, 201)
	}
}

// missesModule is what Salt's loader does in every scheduled job.
func missesModule(s *stage) { s.failCall(200, "/var/cache/salt/minion/extmods/returners", "ENOENT") }

func byFile(s *stage) { s.createJobFile(200) }

func TestAScheduledSaltJobIsJudgedByItsCommands(t *testing.T) {
	type result struct {
		Outcome, Explanation string
		HasErrorStatus       bool
	}
	exit1 := event.Status{Code: 1}
	cases := map[string]struct {
		work   func(*stage)
		status event.Status
		want   result
	}{
		"no command":     {missesModule, exit1, result{Outcome: "ok"}},
		"a good command": {runsCommand(event.Status{}), exit1, result{Outcome: "ok"}},
		"a bad command":  {then(runsCommand(event.Status{Code: 4}), missesModule), exit1, result{"failed", "tool (201) exited 4.", false}},
		"the same code":  {runsCommand(exit1), exit1, result{"failed", "tool (201) exited 1.", false}},
		"another code":   {func(*stage) {}, event.Status{Code: 2}, result{"failed", "", true}},
		"a fatal signal": {func(*stage) {}, event.Status{Signal: "SIGKILL"}, result{"failed", "", true}},
	}
	for how, marked := range map[string]struct {
		mark   func(*stage)
		adjust func(*Options)
	}{
		"by title": {func(s *stage) {
			s.deliver(&event.Retitled{Header: s.at(200), Title: "python3 salt-minion Schedule(name=mine, jid=" + saltJID + ")"})
			byFile(s)
		}, withJobFile(nil)},
		"by file":                     {then(byFile, func(s *stage) { s.pass(200 * time.Millisecond) }), scheduledFile},
		"by a file that is read late": {byFile, scheduledFile},
	} {
		for name, c := range cases {
			t.Run(how+"/"+name, func(t *testing.T) {
				root := perform(t, saltJob(marked.mark, c.work, c.status), marked.adjust).process(t, 200)
				a := root.Attributes
				same(t, "result", result{a.Text(span.JobOutcome), a.Text(span.Explanation), root.Failed}, c.want)
				same(t, "exit code", a.Int(semconv.ProcessExitCodeKey), c.status.Code)
			})
		}
	}
	healthy := perform(t, saltJob(byFile, missesModule, exit1), scheduledFile, onlyTrouble)
	same(t, "kept as trouble", outline(healthy.spans), nil)
}

func TestOtherSaltProcessesFailByExiting1(t *testing.T) {
	s := perform(t, saltJob(byFile, runsCommand(event.Status{}), event.Status{Code: 1}), ordinaryFile)
	same(t, "an ordinary job", s.process(t, 200).Attributes.Text(span.JobOutcome), "failed")

	s = perform(t, func(s *stage) {
		s.createJobFile(agent)
		s.pass(time.Second)
		s.job(200, "/bin/tool", 1)
	}, scheduledFile)
	same(t, "a scheduled thread's command", s.process(t, 200).Attributes.Text(span.JobOutcome), "failed")
}

func TestAWrappersExplanationNamesTheCommandThatFailed(t *testing.T) {
	for name, c := range map[string]struct {
		work func(*stage)
		want string
	}{
		"a code":   {runsCommand(event.Status{Code: 3}), "tool (201) exited 3."},
		"a signal": {runsCommand(event.Status{Signal: "SIGTERM"}), "tool (201) was ended by SIGTERM."},
		"before a good command": {func(s *stage) {
			runsCommand(event.Status{Code: 100})(s)
			s.spawn(200, 202, "/bin/other")
			s.exit(202, 0)
		}, "tool (201) exited 100."},
		"below another wrapper": {func(s *stage) {
			s.fork(200, 210)
			s.spawn(210, 201, "/bin/tool")
			s.exit(201, 3)
			s.exit(210, 0)
		}, "tool (201) exited 3."},
		"after a long wait": {func(s *stage) {
			s.block(200, event.Wait{Kind: event.ForLock, Thread: 200})
			s.pass(10 * time.Second)
			runsCommand(event.Status{Code: 3})(s)
		}, "tool (201) exited 3. cmd.run (200) spent"},
	} {
		t.Run(name, func(t *testing.T) {
			got := perform(t, saltJob(byFile, c.work, event.Status{}), ordinaryFile).process(t, 200).Attributes.Text(span.Explanation)
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want it to begin with %q", got, c.want)
			}
		})
	}
}
