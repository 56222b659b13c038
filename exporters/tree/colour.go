package tree

import (
	"os"

	"golang.org/x/term"
)

// style is the parameters of an ANSI escape sequence.
type style string

const (
	normal  style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	boldRed style = "1;31"
)

// UseColour reports whether f is a terminal whose user wants colour.
func UseColour(f *os.File) bool {
	return colourWanted() && term.IsTerminal(int(f.Fd())) && enableEscapes(f)
}

func colourWanted() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func (p *printer) paint(s style, text string) string {
	if !p.colour || s == normal || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
