package pipes

import (
	"slices"
	"testing"

	"github.com/kinspan/kinspan/collector/event"
)

const agent, child, daemon = 100, 200, 300

func read(pid, value int, object uint64) Handle {
	return Handle{PID: pid, Value: value, Object: object, End: event.Read, Busy: true}
}

func write(pid, value int, object uint64) Handle {
	return Handle{PID: pid, Value: value, Object: object, End: event.Write, Creator: agent}
}

func named(name string, h Handle) Handle {
	h.Name = name
	return h
}

func everyone(int) bool { return true }

// The snapshots are synthetic. Each want has a letter for each handle of the last, the same for one pipe.
func TestPairing(t *testing.T) {
	for name, c := range map[string]struct {
		scans [][]Handle
		want  string
	}{
		"one pipe, inherited twice": {[][]Handle{{read(agent, 8, 1), write(child, 12, 2), write(daemon, 12, 2)}}, "aaa"},
		"two pipes, in order":       {[][]Handle{{read(agent, 16, 3), read(agent, 8, 1), write(child, 12, 2), write(child, 20, 4)}}, "abba"},
		"in doubt":                  {[][]Handle{{read(agent, 8, 1), read(agent, 16, 3), write(child, 12, 2)}}, "abc"},
		"another creator":           {[][]Handle{{read(daemon, 8, 1), write(child, 12, 2)}}, "ab"},
		"names that differ":         {[][]Handle{{named("x", read(agent, 8, 1)), named("y", write(child, 12, 2))}}, "ab"},
		"names and no addresses": {[][]Handle{{
			named("x", read(agent, 8, 0)), named("y", read(agent, 16, 0)), named("y", write(child, 4, 0)), named("y", write(daemon, 4, 0)),
		}}, "abbb"},
		"a new job beside an old read end": {[][]Handle{
			{read(agent, 8, 1)},
			{read(agent, 8, 1), read(agent, 16, 3), write(child, 12, 2)},
		}, "abb"},
		"a read end that came back at its address": {[][]Handle{
			{read(agent, 8, 1), write(child, 12, 2)},
			{read(agent, 8, 1), write(daemon, 12, 5)},
		}, "aa"},
	} {
		var table Table
		var last []Holder
		for _, scan := range c.scans {
			last = table.Update(scan, everyone, everyone)
		}
		var objects []event.Object
		got := ""
		for _, h := range last {
			if !slices.Contains(objects, h.Object) {
				objects = append(objects, h.Object)
			}
			got += string(rune('a' + slices.Index(objects, h.Object)))
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAPipeKeepsItsNumber(t *testing.T) {
	var table Table
	pipe := table.Update([]Handle{read(agent, 8, 1), write(child, 12, 2)}, everyone, everyone)[0].Object
	handedOn := table.Update([]Handle{read(agent, 8, 1), write(daemon, 12, 2)}, everyone, everyone)
	alone := table.Update([]Handle{read(agent, 8, 1)}, func(pid int) bool { return pid == agent }, everyone)
	if handedOn[1].Object != pipe || alone[0].Object != pipe || !slices.Equal(table.Holders(pipe), []int{agent, daemon}) {
		t.Errorf("pipe %v became %v and %v, held by %v", pipe, handedOn, alone, table.Holders(pipe))
	}
	if table.Update(nil, func(int) bool { return false }, func(int) bool { return false }); len(table.ends) > 0 {
		t.Error("the ends outlive their processes")
	}
}
