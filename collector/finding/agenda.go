package finding

import (
	"slices"
	"sort"
	"time"
)

// maxTasks bounds the agenda. Past it, suspicions go unchecked.
const maxTasks = 16_384

type task struct {
	due   time.Time
	do    func()
	final bool
}

// agenda holds tasks in order of event time. Most are added at or near its end.
type agenda []task

func (a *agenda) add(t task) {
	if tasks := *a; len(tasks) < maxTasks {
		*a = slices.Insert(tasks, sort.Search(len(tasks), func(i int) bool { return tasks[i].due.After(t.due) }), t)
	}
}

func (a *agenda) next() (t task) {
	t, (*a)[0], *a = (*a)[0], task{}, (*a)[1:]
	return t
}

func (a *agenda) run(now time.Time) {
	for len(*a) > 0 && !(*a)[0].due.After(now) {
		a.next().do()
	}
}

func (a *agenda) conclude() {
	for len(*a) > 0 {
		if t := a.next(); t.final {
			t.do()
		}
	}
}
