package decode

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/record"
	"github.com/kinspan/kinspan/dtrace/internal/testutil"
)

// decode takes records with spaces for tabs, and returns the events of one type.
func decode[E event.Event](t *testing.T, lines ...string) (events []E) {
	t.Helper()
	d := New(Options{Families: event.AllFamilies, Everyone: true}, func(e event.Event) {
		if e, ok := e.(E); ok {
			events = append(events, e)
		}
	})
	for _, line := range append([]string{record.HelloTag + " 0 0 0 wall=0"}, lines...) {
		testutil.NoError(t, d.Line([]byte(strings.ReplaceAll(line, " ", "\t"))))
	}
	return events
}

const execRecord = "exec 1 5 5 start=1 parent=1 uid=0 open=7 name=sh"

func TestArguments(t *testing.T) {
	long := strings.Repeat("a", record.ArgsChunkSize)
	for name, c := range map[string]struct {
		parts     []string
		want      []string
		truncated bool
	}{
		"empty ones":  {[]string{`count=3 size=5 offset=0 text=sh\037\037\0`}, []string{"sh", "", ""}, false},
		"in chunks":   {[]string{"count=2 size=1004 offset=0 text=" + long, `count=2 size=1004 offset=1000 text=a\037b`}, []string{long + "a", "b"}, false},
		"chunk lost":  {[]string{"count=2 size=2002 offset=0 text=" + long, "count=2 size=2002 offset=2000 text=b"}, []string{long}, true},
		"a separator": {[]string{`count=2 size=7 offset=0 text=sh\037a\037b`}, []string{"sh"}, true},
		"none cached": {nil, nil, true},
	} {
		lines := []string{"path 1 5 5 text=/bin/sh"}
		for _, part := range c.parts {
			lines = append(lines, "args 1 5 5 "+part)
		}
		program := decode[*event.Exec](t, append(lines, execRecord)...)[0].Program
		testutil.Equal(t, name, program.Args, c.want)
		testutil.Equal(t, name+" truncated", program.Truncated, c.truncated)
	}
}

func TestPartsOfTwoThreadsInterleave(t *testing.T) {
	writes := decode[*event.ACLWrite](t,
		"name 1 5 1 walk=0 depth=0 text=a", "name 1 5 2 walk=0 depth=0 text=b", "mount 1 5 2 walk=0 depth=1 text=/y",
		"mount 1 5 1 walk=0 depth=1 text=/x", "chmod 1 5 1 mode=0 errno=0 jail=3", "chmod 1 5 2 mode=0 errno=0 jail=3",
		"name 1 5 1 walk=0 depth=0 text=a", "mount 1 5 1 walk=0 depth=2 text=/gap", "chmod 1 5 1 mode=0 errno=0 jail=3",
		"path 1 5 1 text=/in/../jail", "chmod 1 5 1 mode=0 errno=0 jail=3")
	var got []string
	for _, w := range writes {
		got = append(got, fmt.Sprint(w.File, w.Truncated))
	}
	testutil.Equal(t, "files", got, []string{"{/x/a 0} false", "{/y/b 0} false", fmt.Sprintf("{ %d} true", uint64(unresolvedScope+1)), "{/jail 3} false"})
}

func TestPluginAndOutOfMemory(t *testing.T) {
	lines := []string{"plugin 1 5 5", execRecord, execRecord, `doomed 1 5 0 why=failed\040to\040reclaim\040memory`, "exit 1 5 5 code=0 signal=9"}
	execs := decode[*event.Exec](t, lines...)
	testutil.Equal(t, "plugin", []bool{execs[0].Program.Plugin, execs[1].Program.Plugin}, []bool{true, false})
	testutil.Equal(t, "status", decode[*event.Exit](t, lines...)[0].Status, event.Status{Signal: "SIGKILL", OutOfMemory: true, Waitable: true})
}

func TestWaits(t *testing.T) {
	var got []string
	for _, e := range decode[*event.Reap](t, execRecord, "fork 1 5 5 child=6 start=2 flags=14",
		"wait 1 5 5 wanted=-1 got=6 errno=0", // it has only stopped
		"exit 1 6 6 code=1 signal=0", "wait 1 5 5 wanted=-1 got=6 errno=0", "wait 1 5 5 wanted=6 got=-1 errno=10") {
		got = append(got, fmt.Sprintf("%d %v %s", e.ChildPID, e.Any, e.Err))
	}
	testutil.Equal(t, "reaps", got, []string{"6 true ", "6 false ECHILD"})
}

func TestExecCorrectsCloseOnExec(t *testing.T) {
	var got []string
	for _, e := range decode[*event.SetFD](t, "pipe 1 5 5 read=2 write=3 cloexec=0 address=10", "cloexec 1 5 5 fd=2 on=1", execRecord, "close 1 5 5 fd=3")[3:] {
		got = append(got, fmt.Sprint(e.FD, e.CloseOnExec))
	}
	testutil.Equal(t, "flags", got, []string{"2 false", "3 true"})
}

func TestListenIgnoresTheBindOfAnEarlierSocket(t *testing.T) {
	listeners := decode[*event.SetFD](t, "bind 1 5 5 pcb=1 errno=0 jail=0 word0=100007f50000210 word1=0 word2=0 path=",
		"port 1 5 5 number=4000", "listen 1 5 5 fd=3 cloexec=0 pcb=1 family=28 errno=0 jail=0")
	testutil.Equal(t, "address", listeners[0].Address.String(), "[::]:4000")
}

func TestTimeNeverSteps(t *testing.T) {
	var got []string
	for _, tick := range decode[*event.Tick](t, "tick 1000000000 0 0 wall=1001000000", "tick 2000000000 0 0 wall=62000000000",
		record.HelloTag+" 5 0 0 wall=70000000000", "tick 1 0 0 wall=70000000000") { // after a reboot
		got = append(got, fmt.Sprint(tick.Time.Sub(time.Unix(0, 0)), tick.WallOffset))
	}
	testutil.Equal(t, "ticks", got, []string{"0s 0s", "1s 0s", "2s 1m0s", "10s 1m0s", "10s 1m0s"})
}

func TestAJumpInTimeMustBeConfirmed(t *testing.T) {
	const hour = "3600000000000"
	for name, c := range map[string]struct {
		lines   []string
		skipped int
		now     time.Duration
	}{
		"garbled":         {[]string{"close " + hour + " 5 5 fd=3", "close 2 5 5 fd=3"}, 1, 2},
		"garbled twice":   {[]string{"close " + hour + " 5 5 fd=3", "close 2 5 5 fd=3", "close " + hour + " 5 5 fd=3"}, 2, 2},
		"garbled tick":    {[]string{"tick " + hour + " 0 0 wall=1"}, 1, 0},
		"the next record": {[]string{"close " + hour + " 5 5 fd=3", "close " + hour + " 5 5 fd=4"}, 1, time.Hour},
		"the wall clock":  {[]string{"tick " + hour + " 0 0 wall=" + hour}, 0, time.Hour},
	} {
		d, skipped := New(Options{Families: event.AllFamilies}, func(event.Event) {}), 0
		for _, line := range append([]string{record.HelloTag + " 0 0 0 wall=0"}, c.lines...) {
			if d.Line([]byte(strings.ReplaceAll(line, " ", "\t"))) != nil {
				skipped++
			}
		}
		testutil.Equal(t, name+": skipped", skipped, c.skipped)
		testutil.Equal(t, name+": clock", d.clock.now.Sub(time.Unix(0, 0)), c.now)
	}
}

func TestCensusKeepsWhatOnlyTheScriptKnows(t *testing.T) {
	var census *event.Census
	d := New(Options{Families: event.AllFamilies}, func(e event.Event) { census, _ = e.(*event.Census) })
	kept, closed := event.Descriptor{FD: 3, Kind: event.Pipe, CloseOnExec: true}, event.Descriptor{FD: 4, Kind: event.Pipe}
	alive, vanished := event.Running{ID: event.ID{PID: 5}, Descriptors: []event.Descriptor{kept, closed}}, event.Running{ID: event.ID{PID: 6}}
	d.processes.adopt(alive, false)
	d.processes.adopt(vanished, false)

	d.clock.now = d.clock.now.Add(time.Minute)
	alive.Descriptors = []event.Descriptor{{FD: 3, Kind: event.Pipe}}
	d.Reconcile(d.clock.now, []event.Running{alive})
	testutil.Equal(t, "descriptors", slices.Equal(census.Processes[0].Descriptors, []event.Descriptor{kept}), true)
	testutil.Equal(t, "processes and descriptors held", []int{len(d.processes.byPID), d.processes.fds.total}, []int{1, 1})
}

func TestEveryTagHasAHandler(t *testing.T) {
	testutil.Equal(t, "tags", slices.Sorted(maps.Keys(New(Options{}, nil).handlers)), record.Tags())
}

func FuzzDescriptorCount(f *testing.F) {
	recordings, _ := filepath.Glob("../../testdata/*.txt")
	if len(recordings) == 0 {
		f.Fatal("found no recordings")
	}
	for _, name := range recordings {
		content, err := os.ReadFile(name)
		testutil.NoError(f, err)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		d := New(Options{Families: event.AllFamilies, Everyone: true}, func(event.Event) {})
		for line := range bytes.SplitSeq(content, []byte{'\n'}) {
			if d.Line(line) != nil {
				d.Lose(1)
			}
		}
		held := 0
		for _, p := range d.processes.byPID {
			held += len(p.fds)
		}
		testutil.Equal(t, "descriptors counted", d.processes.fds.total, held)
	})
}
