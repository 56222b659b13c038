package follow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/etw/internal/nt"
	"github.com/kinspan/kinspan/etw/internal/record"
)

const (
	maxSurveyed = 262_144
	// maxSurveyText bounds the paths and command lines that a Survey holds.
	maxSurveyText = 32 << 20
	// maxExecutables is how many mapped executables are kept for one pid.
	maxExecutables = 4
)

// Survey learns from a whole recording, in any order, what must be known
// before it is replayed. The zero value is ready.
type Survey struct {
	Computer string
	Paths    nt.Paths
	// Which kinds of record it has.
	Processes, Sockets bool

	pids map[uint32]*surveyed
	text int
}

// surveyed is the earliest that is known of one pid.
type surveyed struct {
	started record.Time
	// Each provider's first record that is not of a start.
	classic, manifest *record.Process
	executables       []string
}

// Add notes a record.
func (s *Survey) Add(r *record.Record) {
	if s.Sockets = s.Sockets || r.Provider == record.Winsock; r.Provider == record.Winsock || r.Provider == record.KernelFile {
		return
	}
	fact, _ := r.Decode() // the replay counts what can't be decoded
	switch fact := fact.(type) {
	case *record.Computer:
		s.Computer = fact.Name
	case *record.WindowsFolder:
		s.Paths.Windows = fact.Path
	case *record.Volume:
		s.Paths.AddVolume(fact.Device, fact.Drive)
	case *record.Process:
		s.Processes = s.Processes || fact.ID != 0
		s.addProcess(fact)
	case *record.Image:
		if fact.Rundown && argv.TrimExe(fact.Path) != fact.Path {
			if p := s.of(fact.Process); len(p.executables) < maxExecutables && s.fits(len(fact.Path)) {
				p.executables = append(p.executables, fact.Path)
			}
		}
	}
}

func (s *Survey) of(pid uint32) *surveyed {
	if s.pids == nil {
		s.pids = map[uint32]*surveyed{}
	}
	p := s.pids[pid]
	if p == nil {
		if p = new(surveyed); len(s.pids) < maxSurveyed {
			s.pids[pid] = p
		}
	}
	return p
}

func (s *Survey) fits(size int) bool {
	if s.text+size > maxSurveyText {
		return false
	}
	s.text += size
	return true
}

func (s *Survey) addProcess(r *record.Process) {
	p := s.of(r.ID)
	first := &p.manifest
	if r.Classic {
		first = &p.classic
	}
	switch {
	case r.Phase == record.Defunct, p.started != 0 && p.started <= r.Time:
	case r.Phase == record.Started:
		p.started = r.Time
	case (*first == nil || r.Time < (*first).Time) && s.fits(len(r.Name)+len(r.Path)+len(r.CommandLine)):
		*first = r
	}
}

// first returns the process that had the pid when the recording began, or nil.
func (p *surveyed) first() (first *record.Process) {
	for _, r := range []*record.Process{p.classic, p.manifest} {
		switch {
		case r == nil, p.started != 0 && p.started <= r.Time:
		case first == nil:
			first = r
		default:
			first.Merge(r)
		}
	}
	if first != nil && first.Path == "" {
		if i := slices.IndexFunc(p.executables, func(path string) bool { return isImageOf(path, first.Name) }); i >= 0 {
			first.Path = p.executables[i]
		}
	}
	return first
}

// Running lists what ran when the recording began, parents first: every process
// that exits or is in a rundown with no start before. Many recordings have a rundown only at their end.
func (s *Survey) Running() (running []*record.Process) {
	waiting := map[uint32]*record.Process{}
	for pid, p := range s.pids {
		if first := p.first(); first != nil {
			waiting[pid] = first
		}
	}
	byTime := func(a, b *record.Process) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.ID, b.ID)) }
	for _, p := range slices.SortedFunc(maps.Values(waiting), byTime) {
		var line []*record.Process
		for p != nil && waiting[p.ID] == p {
			delete(waiting, p.ID)
			line = append(line, p)
			// A rundown is oldest first, so a parent that is listed later only has the parent's pid.
			parent := waiting[p.Parent]
			if parent != nil && p.Phase == record.Running && parent.Phase == record.Running {
				break
			}
			p = parent
		}
		slices.Reverse(line)
		running = append(running, line...)
	}
	return running
}
