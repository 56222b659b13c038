package span

import "testing"

func TestText(t *testing.T) {
	for _, c := range []struct{ in, valid, printable string }{
		{"naïve 名前 \ufffd", "naïve 名前 \ufffd", "naïve 名前 \ufffd"},
		{"a\xffb\xc3", `a\xffb\xc3`, `a\xffb\xc3`},
		{"\x1b[2J\n", "\x1b[2J\n", `\x1b[2J\x0a`},
		{"\u009b\u202e\U000e0001", "\u009b\u202e\U000e0001", `\u009b\u202e\U000e0001`},
	} {
		if got := Valid(c.in); got != c.valid {
			t.Errorf("Valid(%q) = %q, want %q", c.in, got, c.valid)
		}
		if got := Printable(c.in); got != c.printable {
			t.Errorf("Printable(%q) = %q, want %q", c.in, got, c.printable)
		}
	}
}
