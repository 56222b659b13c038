package selector

import (
	"testing"

	"github.com/kinspan/kinspan/collector/event"
)

func TestWindowsProgramsMatchWithoutCaseOrSuffix(t *testing.T) {
	nomad := event.Program{Path: `C:\Nomad\Nomad.EXE`, CommandLine: "nomad agent"}
	onDevice := event.Program{Path: `\Device\HarddiskVolume2\Nomad\nomad.exe`}
	salt := event.Program{Path: `C:\Salt\Python.exe`, CommandLine: `python -E "C:\Salt Project\salt-minion" -l quiet`}
	onLinux := event.Program{Path: "/bin/nomad.exe", Image: "/bin/nomad.exe", Args: []string{"nomad.exe"}}
	for _, c := range []struct {
		Selector
		program event.Program
		want    bool
	}{
		{Selector{Name, "nomad"}, nomad, true},
		{Selector{Name, "NOMAD.exe"}, nomad, true},
		{Selector{Name, "noma"}, nomad, false},
		{Selector{Name, "salt-minion"}, salt, true},
		{Selector{Name, "nomad"}, onLinux, false},
		{Selector{Exe, "c:/nomad/nomad.exe"}, nomad, true},
		{Selector{Exe, `D:\Nomad\nomad.exe`}, nomad, false},
		{Selector{Exe, `C:\Nomad\nomad.exe`}, onDevice, true},
		{Selector{Exe, `C:\Other\nomad.exe`}, onDevice, false},
	} {
		if got := c.Matches(1, c.program); got != c.want {
			t.Errorf("%v matches %s: got %v", c.Selector, c.program.Path, got)
		}
	}
}
