package etw

import "github.com/kinspan/kinspan/etw/internal/win"

// Open starts a trace session, and lists the agents that already run.
func Open(options Options) (*Source, error) {
	return open(options, new(win.Tracer), win.ThisHost(), livePace)
}

// NewInspector returns an Inspector of this host. It needs no trace session.
func NewInspector() *Inspector { return &Inspector{win.ThisHost()} }
