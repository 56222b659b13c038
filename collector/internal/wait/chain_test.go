package wait

import (
	"testing"

	"github.com/kinspan/kinspan/collector/event"
)

// crowded is a synthetic host, on which 1 waits for a lock that 2 holds, and 2 for any of its sleeping children.
type crowded struct {
	lockers
	children []int
}

func (c crowded) ChildrenBy(pid int) (living, zombies []int) {
	if pid == 2 {
		return c.children, nil
	}
	return nil, nil
}

func (crowded) DescendsFrom(pid, ancestor int) bool {
	return pid == ancestor || ancestor == 2 && pid >= 100
}

func (c crowded) Waits(pid int) []event.Wait {
	if pid == 2 {
		return []event.Wait{{Kind: event.ForChild, Thread: pid}}
	}
	return c.lockers.Waits(pid)
}

func TestOnlyAHoldersFamilyHasTheSmallerLimit(t *testing.T) {
	host := crowded{lockers: lockers{holders: map[int][]int{1: {2}}}}
	for pid := range 200 {
		host.children = append(host.children, 100+pid)
	}
	for _, c := range []struct{ root, maxPerHolder, searched int }{{1, 0, 202}, {1, 10, 11}, {2, 10, 201}} {
		graph := New(host, Hints{MaxPerHolder: c.maxPerHolder})
		if chain := graph.Chain(c.root, 1000); len(graph.nodes) != c.searched || chain.Cut != (c.searched < 200) || chain.Open {
			t.Errorf("%+v: searched %d, and got %+v", c, len(graph.nodes), chain)
		}
	}
}
