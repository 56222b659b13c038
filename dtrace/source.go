package dtrace

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/dtrace/internal/census"
	"github.com/kinspan/kinspan/dtrace/internal/child"
	"github.com/kinspan/kinspan/dtrace/internal/decode"
	"github.com/kinspan/kinspan/dtrace/internal/kernel"
	"github.com/kinspan/kinspan/dtrace/internal/match"
	"github.com/kinspan/kinspan/dtrace/internal/script"
)

// timing holds a Source's timeouts and intervals, which tests shorten.
type timing struct {
	// start is the timeout for compiling or enabling the script, and grace the timeout for an exit after SIGTERM.
	start, grace time.Duration
	// stall is how long dtrace may print nothing. The script ticks, so silence means that it is stuck.
	stall time.Duration
	// retry is the first pause before a restart. It doubles, until a run lasts for stable.
	retry, stable time.Duration
	// census is the time between censuses. censusAfterLoss replaces it when records have been lost.
	census, censusAfterLoss time.Duration
}

var defaultTiming = timing{
	start: time.Minute, grace: 5 * time.Second, stall: 10 * time.Second,
	retry: 250 * time.Millisecond, stable: time.Minute, census: time.Minute, censusAfterLoss: time.Second,
}

// Source traces agents on the running kernel, through a dtrace(1) that it keeps alive.
type Source struct {
	host    kernel.Host
	timing  timing
	warn    func(error)
	deliver func(event.Event)

	command child.Command
	script  string
	child   *child.Process
	// spare is the buffer of the records that were decoded last.
	spare []byte

	decoder *decode.Decoder
	census  *census.Scheduler
	// adopted are the processes that Open found, until Run delivers them.
	adopted []event.Running
	// warnings counts the calls of warnLimited.
	warnings int
}

// Open starts tracing, and adopts the agents that already run.
func Open(options Options) (*Source, error) {
	host, err := kernel.ThisHost()
	if err != nil {
		return nil, err
	}
	return open(host, defaultTiming, options)
}

func open(host kernel.Host, t timing, options Options) (*Source, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if err := host.CheckTraceable(); err != nil {
		return nil, err
	}
	s := &Source{
		host: host, timing: t, warn: orDiscard(options.Warn),
		command: child.Command{Args: host.DTrace, Timeout: t.start, Grace: t.grace},
	}
	rules, users := match.NewRules(options.Selectors).ResolvePaths(), kernel.UserLookup()
	s.decoder = decode.New(decode.Options{Families: options.Families, Rules: rules.WithoutPIDs(), LookUpUser: users}, s.handle)
	s.census = &census.Scheduler{
		Scanner: census.Scanner{Host: host, Rules: rules.WithoutPIDs(), LookUpUser: users, Variables: options.Variables},
		Table:   s.decoder, Interval: t.census, IntervalAfterLoss: t.censusAfterLoss, Warn: s.warnLimited,
	}

	whole := script.New(script.Options{Collector: host.PID, Families: options.Families, Selectors: rules.Selectors(), Variables: options.Variables})
	if cpus, known := host.CPUs(); known {
		whole.BufferSize = script.BufferSize(cpus)
	}
	text, err := s.compile(whole)
	if err != nil {
		return nil, err
	}
	s.script = text
	if err := s.start(); err != nil {
		return nil, err
	}
	if err := s.adopt(rules); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) start() error {
	process, err := s.command.Start(s.script)
	if err != nil {
		return err
	}
	s.child = process
	return nil
}

// adopt finds the agents that already run. This is the only scan that selects by pid.
func (s *Source) adopt(rules match.Rules) (err error) {
	if len(rules) == 0 {
		return nil
	}
	scanner := s.census.Scanner
	scanner.Rules = rules
	if s.adopted, err = scanner.Scan(map[event.ID]match.Agent{}); err != nil {
		return err
	}
	for _, r := range rules {
		if r.Kind != selector.PID {
			continue
		}
		if r.Value == strconv.Itoa(s.host.PID) {
			return fmt.Errorf("%v: that is kinspan itself: give the agent's pid", r.Selector)
		}
		if !slices.ContainsFunc(s.adopted, func(p event.Running) bool { return r.Matches(p.ID.PID, p.Program) }) {
			return fmt.Errorf("%v: no such process: check the pid, or use --name to wait for the agent to start", r.Selector)
		}
	}
	return nil
}

// Launch makes an agent of the process that start forks, from before its exec.
func (s *Source) Launch(start func() (pid int, err error)) error { return s.host.FollowChild(start) }

// Close stops tracing, and returns once dtrace has gone.
func (s *Source) Close() { s.child.Stop() }
