package follow

import (
	"strings"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/etw/internal/record"
)

const (
	// The two providers' records of one start are a microsecond apart, unless the creator is pre-empted.
	twinPatience = 50 * record.Millisecond
	// Without Kernel-Process, the path comes only when the process first runs and maps its image.
	imagePatience = record.Second
	maxHeldFacts  = 65_536
)

// joiner makes one fact of the several records that tell of a start. To keep
// the order, it holds back everything behind a start that is not yet whole.
type joiner struct {
	next    func(record.Fact)
	held    []record.Fact
	partial map[uint32]*record.Process
}

func (j *joiner) add(fact record.Fact) {
	j.advance(fact.Head().Time)
	switch fact := fact.(type) {
	case *record.Process:
		start := j.partial[fact.ID]
		switch {
		case fact.Phase == record.Started && start != nil && start.Classic != fact.Classic:
			start.Merge(fact)
			delete(j.partial, fact.ID)
			return
		case fact.Phase == record.Started:
			if j.partial == nil {
				j.partial = map[uint32]*record.Process{}
			}
			j.partial[fact.ID] = fact
		case fact.Phase == record.Ended:
			delete(j.partial, fact.ID)
		}
	case *record.Image:
		if start := j.partial[fact.Process]; start != nil && start.Path == "" && isImageOf(fact.Path, start.Name) {
			start.Path = fact.Path
			delete(j.partial, fact.Process)
		}
	}
	if len(j.held) == 0 && len(j.partial) == 0 {
		j.next(fact)
	} else {
		j.held = append(j.held, fact)
	}
}

func isImageOf(path, name string) bool { return strings.EqualFold(argv.Base(path), name) }

// advance returns the time up to which every fact has been passed on.
func (j *joiner) advance(to record.Time) record.Time {
	for len(j.held) > 0 {
		if start, ok := j.held[0].(*record.Process); ok && j.partial[start.ID] == start {
			patience := twinPatience
			if start.Classic {
				patience = imagePatience
			}
			if to-start.Time < patience && len(j.held) < maxHeldFacts {
				return start.Time
			}
			delete(j.partial, start.ID)
		}
		j.next(j.held[0])
		j.held[0], j.held = nil, j.held[1:]
	}
	return to
}

func (j *joiner) flush() {
	clear(j.partial)
	j.advance(0)
}
