package redact

import "strings"

// A wrapper is a program that runs the command in its arguments.
type wrapper struct {
	// flags take no value and valued options take one. After any other option,
	// there is no telling where the command starts.
	flags, valued map[string]bool
	// operands come between the options and the command.
	operands int
	// assigns is set if NAME=VALUE may come before the command.
	assigns bool
}

var wrappers = map[string]wrapper{
	"env":     {flags: set("- -i --ignore-environment"), valued: set("-u -C --unset --chdir"), assigns: true},
	"sudo":    {flags: set("-E -H -S -b -i -k -n --preserve-env --non-interactive"), valued: set("-u -g -p --user --group"), assigns: true},
	"doas":    {flags: set("-n"), valued: set("-u")},
	"timeout": {flags: set("-v --foreground --preserve-status"), valued: set("-k -s --kill-after --signal"), operands: 1},
	"nice":    {valued: set("-n --adjustment")},
	"ionice":  {flags: set("-t"), valued: set("-c -n")},
	"setsid":  {flags: set("-c -f -w --fork --wait")},
	"chroot":  {operands: 1},
	"command": {flags: set("-p -v")},
	"exec":    {},
	"nohup":   {},
	"busybox": {},
}

func (r *reader) wrapped(w wrapper) {
	for r.more() && strings.HasPrefix(r.peek(), "-") {
		arg := r.peek()
		if arg == "--" {
			r.keep()
			break
		}
		name, _, hasValue := strings.Cut(arg, "=")
		r.take(word{text: optionName(arg, grammar{})})
		switch {
		case !w.flags[name] && !w.valued[name]:
			return
		case w.valued[name] && !hasValue:
			r.hide()
		}
	}
	for range w.operands {
		r.hide()
	}
	for w.assigns && r.more() && strings.Contains(r.peek(), "=") {
		r.hide()
	}
	r.command()
}
