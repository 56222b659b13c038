package redact_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

// canary has the shape of a sub-command, an option and a command, so only its position protects it.
const canary = "zqxj"

// TestMain fixes rapid's defaults, which the command line can still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// In these fragments, § is a value.
var (
	wrapperFragments = []string{"env A=§", "env -u §", "sudo -u §", "sudo -p § A=§", "timeout -s § §", "nice -n §", "nohup", "chroot §"}
	commandFragments = []string{
		"echo §", "printf § §", "grep §", "test §", "sleep §", "htpasswd -b §", "unknown §", "unknown run §", "mysql -p§",
		"vault login §", "tofu apply -var token=§", "git remote add §", "service a restart §", "docker run -e A=§",
		"python3 -c §", "python3 - §", "python3 -X § a.py §", "python3 -m pip install §", "perl -e §", "perl -lne §",
		"node -e §", "node -p §", "ruby -e §", "php -r §", "lua -e §", "sh -s §", "bash -o § a.sh §", "sh -c ls §",
	}
	optionFragments = []string{"§", "-v", "--verbose", "--name §", "--name=§", "-n §", "--password -§", "--token --§", "-var a=§"}
	shellFragments  = []string{"A=§", "export A=§", "cat <<< §", "ls > §", "ls $(§)", "ls ${A:-§}", "[[ a == § ]]", "for a in §; do ls; done"}
)

func drawSecret(t *rapid.T) string {
	edge := rapid.OneOf(rapid.Just(""), rapid.StringMatching(`[a-z]{1,4}`), rapid.StringMatching(`[a-zA-Z0-9/][ -~\n]{0,6}`))
	return edge.Draw(t, "before") + canary + edge.Draw(t, "after")
}

func quote(t *rapid.T, text string) string {
	quoted, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		t.Fatal(err)
	}
	return quoted
}

func drawArgs(t *rapid.T, depth int) []string {
	fragments := rapid.SliceOfN(rapid.SampledFrom(wrapperFragments), 0, 2).Draw(t, "wrappers")
	inShell := depth > 0 && rapid.Bool().Draw(t, "shell")
	if !inShell {
		fragments = append(fragments, rapid.SampledFrom(commandFragments).Draw(t, "command"))
		fragments = append(fragments, rapid.SliceOfN(rapid.SampledFrom(optionFragments), 0, 3).Draw(t, "options")...)
		fragments = append(fragments, rapid.SampledFrom([]string{"", "-- § --§"}).Draw(t, "end"))
	}
	args := strings.Fields(strings.Join(fragments, " "))
	for i, arg := range args {
		if strings.Contains(arg, "§") {
			args[i] = strings.ReplaceAll(arg, "§", drawSecret(t))
		}
	}
	if inShell {
		args = append(args, "sh", "-c", drawShell(t, depth-1))
	}
	return args
}

func drawShell(t *rapid.T, depth int) string {
	var text strings.Builder
	for range rapid.IntRange(1, 3).Draw(t, "commands") {
		for _, arg := range drawArgs(t, depth) {
			text.WriteString(quote(t, arg) + " ")
		}
		text.WriteString(rapid.SampledFrom([]string{"| ", "&& ", "; ", "& ", "# " + canary + "\n", "<<E\n" + canary + "\nE\n"}).Draw(t, "operator"))
	}
	last := rapid.SampledFrom(shellFragments).Draw(t, "last")
	return text.String() + strings.ReplaceAll(last, "§", quote(t, drawSecret(t)))
}

func exported(p event.Program) string {
	return strings.Join(append(redact.Safe.Program(p).Args, redact.Title(p), redact.Name(p)), " ")
}

func TestNoValueSurvivesSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := program(drawArgs(t, 2)...)
		switch rapid.SampledFrom([]string{"whole", "whole", "cut", "rewritten"}).Draw(t, "form") {
		case "cut":
			joined := strings.Join(p.Args, "\x00")
			p.Args, p.Truncated = strings.Split(joined[:rapid.IntRange(0, len(joined)).Draw(t, "cut")], "\x00"), true
		case "rewritten":
			p.Args = []string{strings.Join(p.Args, " ")}
		}
		if out := exported(p); strings.Contains(out, canary[:3]) {
			t.Fatalf("%q\nbecame %s", p.Args, out)
		}
	})
}

func FuzzProgram(f *testing.F) {
	for _, fragment := range slices.Concat(wrapperFragments, commandFragments) {
		f.Add(strings.ReplaceAll(fragment, " ", "\x00"), false)
	}
	for _, fragment := range shellFragments {
		f.Add("sh\x00-c\x00"+fragment, false)
	}
	f.Add("curl\x00https://a:b", true)
	f.Fuzz(func(t *testing.T, joined string, cut bool) {
		p := program(strings.Split(joined, "\x00")...)
		p.Truncated = cut
		if strings.Contains(strings.ToLower(joined), canary) {
			t.Skip("the input holds the canary")
		}
		for _, mode := range modes[:2] {
			if got := mode.Program(p).Args; len(got) != len(p.Args) {
				t.Errorf("%v made %q of %q", mode, got, p.Args)
			}
		}
		if title := redact.Title(p); utf8.RuneCountInString(title) > 48 {
			t.Errorf("the title %q is too long", title)
		}
		p.Args = append(p.Args, "--name="+canary)
		if out := exported(p); strings.Contains(out, canary) {
			t.Errorf("%q became %s", p.Args, out)
		}
	})
}
