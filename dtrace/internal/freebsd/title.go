package freebsd

import (
	"strings"

	"github.com/kinspan/kinspan/collector/event"
)

// Title returns the only argument, since that is what setproctitle(3) leaves. It is empty if there are more.
func Title(args []string) string {
	if len(args) != 1 {
		return ""
	}
	return args[0]
}

// SplitTitle recovers a script's path after setproctitle(3), which leaves one
// argument: "python3.11: /usr/local/bin/salt-minion -d".
func SplitTitle(program event.Program) event.Program {
	if len(program.Args) != 1 {
		return program
	}
	name, title, _ := strings.Cut(program.Args[0], ": ")
	if strings.HasPrefix(title, "/") && !strings.Contains(name, " ") {
		// The rest stays in one piece, or a secret's words could pass for sub-commands.
		program.Args = append([]string{name}, strings.SplitN(title, " ", 2)...)
	}
	return program
}
