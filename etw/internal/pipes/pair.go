package pipes

import "github.com/kinspan/kinspan/collector/event"

// pair leaves an end alone unless the count of candidates settles its peer: a wrong pair could blame the wrong process.
func (t *Table) pair(ends []*end) {
	for _, e := range ends {
		if e.peer != nil && e.peer.gone {
			e.peer = nil
		}
	}
	byName := func(e *end) (string, bool) { return e.name, e.name != "" }
	pairWithin(t, ends, byName, func(reads, writes []*end) bool { return len(reads) == 1 && len(writes) == 1 })

	// Two names that differ are two pipes. Otherwise, ends that one process made between two scans belong together.
	asMany := func(reads, writes []*end) bool { return len(reads) == len(writes) }
	pairWithin(t, ends, func(e *end) (int, bool) { return e.creator, e.creator != 0 && e.pipe == 0 }, asMany)
	// A new pipe's read end can pass for the one before it, with the same address and handle.
	pairWithin(t, ends, func(e *end) (int, bool) { return e.creator, e.creator != 0 && (e.pipe == 0 || e.side() == event.Read) }, asMany)

	for _, e := range ends {
		if e.pipe == 0 {
			e.pipe = t.nextNumber()
		}
	}
}

// pairWithin groups the free ends, and pairs each group in order if it is certain enough.
func pairWithin[Key comparable](t *Table, ends []*end, groupOf func(*end) (Key, bool), certain func(reads, writes []*end) bool) {
	type group struct{ reads, writes []*end }
	groups := map[Key]*group{}
	var inOrder []*group
	for _, e := range ends {
		key, eligible := groupOf(e)
		if e.peer != nil || !eligible {
			continue
		}
		g := groups[key]
		if g == nil {
			g = new(group)
			groups[key], inOrder = g, append(inOrder, g)
		}
		if e.side() == event.Read {
			g.reads = append(g.reads, e)
		} else {
			g.writes = append(g.writes, e)
		}
	}
	for _, g := range inOrder {
		if certain(g.reads, g.writes) {
			for i, read := range g.reads {
				t.join(read, g.writes[i])
			}
		}
	}
}

func (t *Table) join(read, write *end) {
	if read.name != write.name && read.name != "" && write.name != "" {
		return
	}
	number := t.nextNumber()
	read.pipe, write.pipe, read.peer, write.peer = number, number, write, read
}

func (t *Table) nextNumber() uint64 {
	t.made++
	return t.made
}
