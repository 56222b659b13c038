package command

import (
	"os"

	"golang.org/x/term"
)

// savedTerminal has the modes that the console's input had before the command.
type savedTerminal struct{ modes *term.State }

// saveTerminal returns nil if stdin is no console.
func saveTerminal() *savedTerminal {
	modes, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return nil
	}
	return &savedTerminal{modes}
}

// restore ignores errors, since the console may have closed.
func (t *savedTerminal) restore() { _ = term.Restore(int(os.Stdin.Fd()), t.modes) }
