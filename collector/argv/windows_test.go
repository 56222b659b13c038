package argv

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		``:                       nil,
		`"C:\a b\" x`:            {`C:\a b\`, "x"},
		`p "a b c"  d	e `:        {"p", "a b c", "d", "e"},
		`p "ab\"c" "\\" d`:       {"p", `ab"c`, `\`, "d"},
		`p a\\\b d"e f"g h`:      {"p", `a\\\b`, "de fg", "h"},
		`p a\\\"b c`:             {"p", `a\"b`, "c"},
		`p a\\\\"b c" d`:         {"p", `a\\b c`, "d"},
		`p a"b"" c d`:            {"p", `ab" c d`},
		`p "" "never closed \"x`: {"p", "", `never closed "x`},
	} {
		if got := Split(line); !slices.Equal(got, want) {
			t.Errorf("Split(%s) = %q, want %q", line, got, want)
		}
	}
}

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", `a b\`, `\\"`, `C:\x`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if got, rest := CutArgument(Quote(arg) + " next"); got != arg || rest != "next" {
			t.Errorf("%q came back as %q, before %q", arg, got, rest)
		}
	})
}
