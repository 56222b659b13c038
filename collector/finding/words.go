package finding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/prose"
	"github.com/kinspan/kinspan/collector/state"
)

// maxListed is how many things a message lists before it counts the rest.
const maxListed = 8

func label(p *state.Process) string { return inspect.Label(p.Name(), p.ID.PID) }

// senderLabel prefers a traced sender's name to the name that the kernel gives, which is cut at 15 bytes.
func senderLabel(signal state.Signal) string {
	if signal.Sender != nil {
		return label(signal.Sender)
	}
	return inspect.Label(signal.SenderName, signal.SenderPID)
}

// command names a process by its role too: "`service rspamd start` (900)".
func command(p *state.Process) string { return inspect.Label("`"+p.Title()+"`", p.ID.PID) }

func duration(d time.Duration) string { return prose.Duration(d) }

// howEnded completes a sentence about how a process ended.
func howEnded(status event.Status) string {
	switch {
	case status.Signal != "":
		return "was ended by " + status.Signal
	case status.Name != "":
		return fmt.Sprintf("exited with %s (0x%08X)", status.Name, uint32(status.Code))
	default:
		return fmt.Sprintf("exited with code %d", status.Code)
	}
}

func listSome(words []string) string {
	return prose.Some(words, maxListed, func(word string) string { return word })
}

// asFDs is "fd 1 and fd 2".
func asFDs(fds []int, onWindows bool) string {
	var words []string
	for _, fd := range slices.Compact(slices.Sorted(slices.Values(fds))) {
		words = append(words, prose.Descriptor(fd, onWindows))
	}
	return listSome(words)
}

// adviceByOS is what to do about a finding, in each system's own terms.
type adviceByOS struct{ unix, windows string }

func (a adviceByOS) on(windows bool) string {
	if windows {
		return a.windows
	}
	return a.unix
}

func userName(user event.User) string { return cmp.Or(user.Name, user.ID) }

// withLibraries is a sentence about the third-party libraries in a process, or "".
func withLibraries(libraries []string) string {
	if len(libraries) == 0 {
		return ""
	}
	return " Third-party libraries loaded: " + listSome(libraries) + "."
}

// parentLabel names whoever started p.
func parentLabel(p *state.Process) string {
	if p.Parent != nil {
		return label(p.Parent)
	}
	return inspect.Label("", p.ParentPID)
}
