package redact_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

const hidden = "<redacted>"

var modes = []redact.Mode{redact.Safe, redact.Full, redact.None}

func program(args ...string) event.Program {
	path := "/usr/bin/" + argv.Base(args[0])
	return event.Program{Path: path, Image: path, Args: args}
}

// line splits at spaces. A ␣ is a space within an argument.
func line(text string) event.Program {
	args := strings.Fields(text)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "␣", " ")
	}
	return program(args...)
}

// shown joins arguments, with § for the placeholder.
func shown(args ...string) string { return strings.ReplaceAll(strings.Join(args, " "), hidden, "§") }

func TestModeIsAFlag(t *testing.T) {
	var mode redact.Mode
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(&mode, "args", "")
	if mode != redact.Safe {
		t.Errorf("the default is %v", mode)
	}
	for name, want := range map[string]redact.Mode{"safe": redact.Safe, "full": redact.Full, "none": redact.None} {
		if err := flags.Set("args", name); err != nil || mode != want || mode.String() != name {
			t.Errorf("--args %s gave %v, %v", name, mode, err)
		}
	}
	if err := flags.Set("args", "all"); err == nil || !strings.Contains(err.Error(), "safe, full or none") {
		t.Errorf("--args all gave %v", err)
	}
}

func TestNoneKeepsAllButArguments(t *testing.T) {
	p := event.Program{Path: "/a", Image: "/b", Args: []string{"a", "run"}, Truncated: true, Plugin: true}
	want := event.Program{Path: "/a", Image: "/b", Truncated: true, Plugin: true}
	if diff := cmp.Diff(want, redact.None.Program(p)); diff != "" {
		t.Error(diff)
	}
}

func TestCommandLine(t *testing.T) {
	p := event.Program{Path: `C:\Program Files\a.exe`, CommandLine: `a.exe run --token=x y`}
	for mode, want := range map[redact.Mode]string{
		redact.Safe: `"C:\Program Files\a.exe" run --token=§ §`,
		redact.None: `"C:\Program Files\a.exe"`,
		redact.Full: `a.exe run --token=§ y`,
	} {
		if got := shown(mode.Program(p).CommandLine); got != want {
			t.Errorf("%v: got %s, want %s", mode, got, want)
		}
	}
}

func TestInputIsLeftAlone(t *testing.T) {
	p := line("tool --token=x y")
	p.Truncated = true
	before := slices.Clone(p.Args)
	for _, mode := range modes {
		clear(mode.Program(p).Args)
		if !slices.Equal(p.Args, before) {
			t.Fatalf("%v changed its input to %q", mode, p.Args)
		}
	}
}

func TestHostileTextIsCheap(t *testing.T) {
	for _, unit := range []string{"(", "$(", "$((", "${a:-", "{ ", "a|", "`", "<<a ", "if ", "sh -c ", "env ", `key=$( `, `key=\" `, "mysql ", "://a:b"} {
		for _, size := range []int{8 << 10, 32 << 10} {
			p := program("sh", "-c", strings.Repeat(unit, size/len(unit)))
			start := time.Now()
			redact.Safe.Program(p)
			redact.Full.Program(p)
			redact.Title(p)
			// Linear work takes milliseconds. The slack is for the race detector on a busy machine.
			if took := time.Since(start); took > 5*time.Second {
				t.Errorf("%d bytes of %q took %v", size, unit, took)
			}
		}
	}
}

func BenchmarkProgramAndTitle(b *testing.B) {
	for _, bench := range []struct{ name, line string }{
		{"one-word", "true"},
		{"options", "tofu apply -var token=x -auto-approve -no-color -input=false"},
		{"shell", "sh -c echo␣x␣|␣wc␣-c␣>␣done.txt"},
	} {
		p := line(bench.line)
		for _, mode := range modes[:2] {
			b.Run(bench.name+"/"+mode.String(), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					mode.Program(p)
					redact.Title(p)
				}
			})
		}
	}
}
