package inspect

import (
	"cmp"
	"fmt"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/state"
)

// View is an event.View, with the answers that can be derived from it.
// It works each answer out once, since thousands of questions may be about one parent or pipe.
// So callers must not change an answer.
type View struct {
	event.View
	args redact.Mode

	lineages memo[int, *lineage]
	children memo[int, childList]
	tables   memo[int, table]
	sides    memo[sideKey, *Side]
	bound    memo[event.Address, []event.Holder]
	labels   memo[int, string]
	// waits serves the deprecated methods.
	waits *wait.Graph
}

type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) get(key K, work func() V) V {
	value, known := (*m)[key]
	if !known {
		if *m == nil {
			*m = memo[K, V]{}
		}
		value = work()
		(*m)[key] = value
	}
	return value
}

// NewView wraps a view. Whatever it says of a program is redacted by args.
func NewView(view event.View, args redact.Mode) *View { return &View{View: view, args: args} }

// Label is how a sentence names a process.
func Label(name string, pid int) string {
	if name == "" {
		return fmt.Sprintf("process %d", pid)
	}
	return fmt.Sprintf("%s (%d)", name, pid)
}

// Label names a process, such as "rspamd (907)".
func (v *View) Label(pid int) string {
	return v.labels.get(pid, func() string {
		if live := v.Process(pid); live != nil {
			return Label(redact.Name(live.Program), pid)
		}
		return Label("", pid)
	})
}

// Rename gives Label other names for some processes, by pid.
func (v *View) Rename(names map[int]string) {
	for pid, name := range names {
		delete(v.labels, pid)
		v.labels.get(pid, func() string { return Label(name, pid) })
	}
}

// Image is a live process's program, redacted.
func (v *View) Image(live *event.Live) *state.Image { return state.NewImage(live.Program, v.args) }

// Presence is what a look can tell of whether a process still runs.
type Presence uint8

const (
	// Unknown means that there is no OS to ask, as for a recording, or that it has failed to answer.
	Unknown Presence = iota
	// Exited covers a zombie too.
	Exited
	// Running covers a sleeping or a stopped process too.
	Running
)

// Presence tells a process that has gone from one that can't be seen. Process returns nil for both.
func (v *View) Presence(pid int) Presence {
	_, seesNothing := v.View.(event.EmptyView)
	switch live := v.Process(pid); {
	case live != nil && live.State != event.Zombie:
		return Running
	case live == nil && (seesNothing || v.Err() != nil):
		return Unknown
	default:
		return Exited
	}
}

// IsAlive reports whether the process with that exact id exists and has not exited.
func (v *View) IsAlive(id event.ID) bool {
	live := v.Process(id.PID)
	return live != nil && live.ID == id && live.State != event.Zombie
}

// Focus returns a view for one job, if the OS supports focused views: see event.Focuser.
func (v *View) Focus(pids []int, thorough bool) *View {
	if focuser, can := v.View.(event.Focuser); can {
		return NewView(focuser.Focus(pids, thorough), v.args)
	}
	return v
}

// Skipped reports whether a focused view has left something unread.
func (v *View) Skipped() bool {
	focused, is := v.View.(event.FocusedView)
	return is && focused.Skipped()
}

// StdinAtEOF forwards to the event.FocusedView. It is empty if the view is not focused.
func (v *View) StdinAtEOF(pid int) string {
	if focused, is := v.View.(event.FocusedView); is {
		return focused.StdinAtEOF(pid)
	}
	return ""
}

// ProcessOf returns the process that an id names: the id itself or, where the OS tells, the process that owns that thread.
func (v *View) ProcessOf(id int) int {
	if focused, is := v.View.(event.FocusedView); is {
		return cmp.Or(focused.ProcessOf(id), id)
	}
	return id
}
