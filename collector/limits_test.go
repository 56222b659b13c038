package collector

import (
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/span"
)

func TestARepeatedFindingKeepsItsJobUnlessMuted(t *testing.T) {
	for name, fail := range map[string]func(*stage, int){
		"a crash": func(s *stage, pid int) { s.end(pid, event.Status{Signal: "SIGABRT"}) },
		"no descriptors": func(s *stage, pid int) {
			s.deliver(&event.OutOfFDs{Header: s.at(pid), Err: "EMFILE"})
			s.exit(pid, 1)
		},
	} {
		jobsKept := func(muted ...finding.Mute) (shells int) {
			s := perform(t, func(s *stage) {
				for shell := 200; shell < 230; shell += 10 {
					s.spawn(agent, shell, "/bin/sh")
					s.spawn(shell, shell+1, "/bin/python3")
					fail(s, shell+1)
					s.exit(shell, 0)
				}
				s.pass(5 * time.Second)
			}, func(o *Options) { o.OnlyTrouble, o.Muted = true, muted })
			for _, p := range s.real(span.KindProcess) {
				if p.Name == "sh" {
					shells++
				}
			}
			return shells
		}
		same(t, name+": jobs kept", jobsKept(), 3)
		same(t, name+": jobs kept when muted", jobsKept(finding.Mute{Kind: "killed"}, finding.Mute{Kind: "fd_exhausted"}), 0)
	}
}

func TestNoiseCrowdsOutNoOtherRuleOrAgent(t *testing.T) {
	const other, plugin, binder = 300, 201, 301
	var log strings.Builder
	var last *Stats
	s := perform(t, func(s *stage) {
		// Hundreds of events to each look, as on a busy host.
		for i := range 17_000 {
			s.deliver(&event.ListenFailed{Header: s.at(agent), Address: tcp("127.0.0.1:80"), Err: "EADDRINUSE"})
			s.deliver(&event.Bound{Header: s.at(agent), Address: tcp("127.0.0.1:81")})
			if i == 16_500 {
				s.fork(agent, plugin)
				s.exec(plugin, event.Program{Path: "/opt/provider", Plugin: true})
				s.appear(other, 1, program("/usr/bin/other"))
				running := s.running(other)
				running.Agent = running.ID
				s.deliver(&event.Adopt{Header: s.at(other), Running: running, Fresh: true})
				s.fork(other, binder)
				s.deliver(&event.ListenFailed{Header: s.at(binder), Address: tcp("127.0.0.1:82"), Err: "EADDRINUSE"})
			}
		}
		s.pass(3 * time.Second)
		s.exit(plugin, 0)
		s.pass(3 * time.Second)
	}, func(o *Options) { o.Log, o.Report = zerolog.New(&log), func(stats *Stats) { last = stats } })

	same(t, "findings", s.sortedVerdicts(), "bind_conflict 301 by 0; plugin_stall 100 by 201")
	if last.Capped["bind_conflict"] == 0 || !strings.Contains(log.String(), `"table":"bind_conflict"`) {
		t.Errorf("counted %v, and logged:\n%s", last.Capped, &log)
	}
	same(t, "still pending", last.Tables["rule_pending"]+last.Tables["rule_entries"], 0)
}

func TestManyFailuresSpendOnlyTheQuotaOfDiagnoses(t *testing.T) {
	var last *Stats
	var mended chan struct{}
	s := perform(t, func(s *stage) {
		for pid := 1000; pid < 5200; pid++ {
			s.spawn(agent, pid, "/bin/cat")
			s.failCall(pid, "/srv/out", "EACCES")
			s.exit(pid, 1)
		}
		close(mended)
		s.pass(5 * time.Second)
	}, func(o *Options) {
		host := o.Inspector
		mended, o.Report = make(chan struct{}), func(stats *Stats) { last = stats }
		o.Inspector = lookFunc(func() (event.View, error) {
			<-mended
			return host.Look()
		})
	})
	same(t, "turned away from diagnoses, and from limit_hit", []uint64{last.Capped["diagnoses"], last.Capped["limit_hit"]}, []uint64{4200 - 4096, 0})
	if got := s.process(t, 5199).Attributes.Text(span.Explanation); !strings.Contains(got, "/srv/out") {
		t.Errorf("a failure past the quota is explained as %q", got)
	}
}
