package main

import (
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/kinspan/kinspan/exporters/tree"
)

// serviceLog is for people on a terminal, and JSON anywhere else.
func serviceLog() zerolog.Logger {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return consoleLog()
	}
	return zerolog.New(os.Stderr).With().Timestamp().Logger()
}

// commandLog shares stderr with a command or a report, so it speaks only of trouble.
func commandLog() zerolog.Logger { return consoleLog().Level(zerolog.WarnLevel) }

func consoleLog() zerolog.Logger {
	console := zerolog.ConsoleWriter{Out: os.Stderr, NoColor: !tree.UseColour(os.Stderr), TimeFormat: time.TimeOnly}
	return zerolog.New(console).With().Timestamp().Logger()
}
