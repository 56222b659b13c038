package finding

import (
	"slices"
	"strings"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// Mute silences a kind of finding: everywhere or, with a Program, only where that program is the victim or the culprit.
type Mute struct {
	Kind Kind
	// Program is a name or a path.
	Program string
}

// MuteAll silences every later finding.
func (e *Engine) MuteAll() {
	e.muted = nil
	for _, kind := range Kinds() {
		e.muted = append(e.muted, Mute{Kind: Kind(kind)})
	}
}

func (e *Engine) isMuted(r *Report) bool {
	return slices.ContainsFunc(e.muted, func(m Mute) bool {
		return m.Kind == r.Kind && (m.Program == "" || e.involves(r, m.Program))
	})
}

func (e *Engine) involves(r *Report, program string) bool {
	runs := func(p *state.Process) bool {
		return p != nil && slices.Contains([]string{p.Name(), argv.TrimExe(p.Name()), p.Program.Path, argv.Base(p.Program.Path)}, program)
	}
	return runs(r.Subject) || runs(r.ended) || slices.ContainsFunc([]int{r.Victim, r.Culprit}, func(pid int) bool {
		// For a process that is not traced, only the message has the name.
		return pid != 0 && (runs(e.state.Process(pid)) || strings.Contains(" "+r.Message, " "+inspect.Label(program, pid)))
	})
}
