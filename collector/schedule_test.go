package collector

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// step is one act of a process. It returns false if it must wait for another process.
type step func(s *stage, pid int) bool

// scripts has each process's steps, which begin once it has been forked.
type scripts map[int][]step

func act(do func(s *stage, pid int)) step {
	return func(s *stage, pid int) bool {
		do(s, pid)
		return true
	}
}

func makesPipe() step      { return act(func(s *stage, pid int) { s.pipe(pid, 3) }) }
func forks(child int) step { return act(func(s *stage, pid int) { s.fork(pid, child) }) }
func closes(fd int) step   { return act(func(s *stage, pid int) { s.close(pid, fd) }) }
func execs(command string) step {
	return act(func(s *stage, pid int) { s.exec(pid, program(command)) })
}
func exits() step { return act(func(s *stage, pid int) { s.exit(pid, 0) }) }

func dups(from, to int) step {
	return act(func(s *stage, pid int) {
		d := s.fds[pid][from]
		d.FD, d.CloseOnExec = to, false
		s.set(pid, d, event.ByDup)
	})
}

func writes(fd int) step {
	return act(func(s *stage, pid int) { s.flows[s.fds[pid][fd].Object] = event.Flow{Written: 1} })
}

// passesOn clears close-on-exec, which is no event.
func passesOn(fd int) step {
	return act(func(s *stage, pid int) {
		d := s.fds[pid][fd]
		d.CloseOnExec = false
		s.fds[pid][fd] = d
	})
}

// reads blocks until end-of-file.
func reads(fd int) step {
	return func(s *stage, pid int) bool {
		return s.blockWhile(pid, event.Wait{Kind: event.ToRead, FD: fd},
			slices.ContainsFunc(s.Holders(s.fds[pid][fd].Object), func(h event.Holder) bool { return h.End == event.Write }))
	}
}

func awaits(child int) step {
	return func(s *stage, pid int) bool {
		return s.blockWhile(pid, event.Wait{Kind: event.ForChild, PID: child}, s.live[child].State != event.Zombie)
	}
}

func (s *stage) blockWhile(pid int, wait event.Wait, blocked bool) (done bool) {
	s.waits[pid] = nil
	if blocked {
		s.block(pid, wait)
	}
	return !blocked
}

// interleave plays the scripts in a random order until none can go on, and returns that order.
func (all scripts) interleave(s *stage, random *rand.Rand, pause time.Duration) (order []string) {
	left := maps.Clone(all)
	for moved := true; moved; {
		pids := slices.Sorted(maps.Keys(left))
		random.Shuffle(len(pids), func(i, j int) { pids[i], pids[j] = pids[j], pids[i] })
		moved = false
		for _, pid := range pids {
			for turn := 1 + random.IntN(4); turn > 0 && s.live[pid] != nil && len(left[pid]) > 0 && left[pid][0](s, pid); turn-- {
				left[pid], moved = left[pid][1:], true
				order = append(order, fmt.Sprint(pid))
				if random.IntN(6) == 0 {
					s.pass(pause)
					order = append(order, pause.String())
				}
			}
		}
	}
	return order
}

// play returns the findings that one schedule gives by some time after its last step.
func (all scripts) play(t *testing.T, seed uint64, pause, after time.Duration) (verdicts, order []string) {
	t.Helper()
	s := perform(t, func(s *stage) {
		order = all.interleave(s, rand.New(rand.NewPCG(seed, 0)), pause)
		s.pass(after)
	})
	return s.verdicts(), order
}

// A busy host runs a parent and its children in any order, and may stall any of them.
func TestPipeHeldUnderAnySchedule(t *testing.T) {
	const brief, stall = 100 * time.Millisecond, 2500 * time.Millisecond
	schedules := uint64(60)
	if testing.Short() {
		schedules = 15
	}
	captures := []step{makesPipe(), forks(201), closes(4), reads(3)}
	feeds := []step{makesPipe(), forks(201), closes(3), closes(4), awaits(201)}
	feedsTwo := []step{makesPipe(), forks(201), closes(3), forks(202), closes(4), awaits(201)}
	cat := []step{dups(3, 0), execs("/bin/cat"), reads(0), exits()}
	pipeline := []step{makesPipe(), forks(201), closes(4), forks(202), closes(3), awaits(202)}

	for name, c := range map[string]struct {
		scripts scripts
		want    string
	}{
		"a daemon keeps the output": {scripts{
			agent: captures, 201: {dups(4, 1), execs("/sbin/service"), forks(202), exits()}, 202: {execs("/sbin/rspamd")},
		}, "pipe_held 100 by 202"},
		"a daemon that never execs keeps it": {scripts{
			agent: captures, 201: {dups(4, 1), closes(3), closes(4), forks(202), exits()}, 202: {forks(203), exits()},
		}, "pipe_held 100 by 203"},
		"a worker's child keeps the answer's pipe": {scripts{agent: captures, 201: {closes(3), writes(4), forks(202), exits()}}, "pipe_held 100 by 202"},
		"a pipeline's first stage leaves a daemon": {scripts{
			agent: pipeline, 201: {dups(4, 1), execs("/sbin/service"), forks(203), exits()}, 202: cat, 203: {execs("/sbin/rspamd")},
		}, "pipe_held 202 by 203"},
		"a sibling keeps the output": {scripts{
			agent: {makesPipe(), forks(202), forks(201), closes(4), reads(3)},
			201:   {dups(4, 1), execs("/bin/echo"), exits()}, 202: {passesOn(4), execs("/bin/sleep")},
		}, "pipe_held 100 by 202"},
		"the reader keeps its own write end": {scripts{
			agent: {makesPipe(), forks(201), reads(3)}, 201: {dups(4, 1), execs("/bin/echo"), exits()},
		}, "pipe_held 100 by 100"},
		"a child keeps its own input": {scripts{agent: feeds, 201: slices.Concat([]step{passesOn(4)}, cat)}, "pipe_held 201 by 201"},
		"a sibling keeps the input":   {scripts{agent: feedsTwo, 201: cat}, "pipe_held 201 by 202"},
		"a daemon keeps the input": {scripts{
			agent: feedsTwo, 201: cat, 202: {passesOn(4), execs("/sbin/service"), forks(203), exits()}, 203: {execs("/sbin/rspamd")},
		}, "pipe_held 201 by 203"},
		"the waiting parent keeps the input": {scripts{
			agent: {makesPipe(), forks(201), awaits(201), forks(202), awaits(202)}, 201: {dups(4, 1), execs("/bin/echo"), exits()}, 202: cat,
		}, "pipe_held 202 by 100"},

		"a command's output": {scripts: scripts{agent: captures, 201: {dups(4, 1), execs("/bin/echo"), exits()}}},
		"a command's input":  {scripts: scripts{agent: feeds, 201: cat}},
		"a slow pipeline":    {scripts: scripts{agent: pipeline, 201: {dups(4, 1), execs("/bin/tail")}, 202: cat}},
		"a slow pipeline, reader first": {scripts: scripts{
			agent: feedsTwo, 201: cat, 202: {dups(4, 1), execs("/bin/tail")},
		}},
		"a slow worker": {scripts: scripts{agent: captures, 201: {closes(3)}}},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range schedules {
				if got, order := c.scripts.play(t, seed, brief, 4*time.Second); strings.Join(got, "; ") != c.want {
					t.Fatalf("got %q, want only %q, for the order %v", got, c.want, order)
				}
				// A stall past HangAfter may be a finding of its own, but must not hide the one that lasts.
				if got, order := c.scripts.play(t, seed, stall, 35*time.Second); c.want != "" && !slices.Contains(got, c.want) {
					t.Fatalf("got %q, want %q, for the order %v", got, c.want, order)
				}
			}
		})
	}
}
