package failure

import (
	"fmt"
	"strings"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// These limits are in characters. A sentence has room for two paths and a reason.
const maxExplanation, maxPath = 500, 160

func label(p *state.Process) string { return inspect.Label(p.Name(), p.ID.PID) }

// ending is "tail (31) exited 1".
func ending(p *state.Process) string { return label(p) + " " + outcome(p.Status) }

// Ending is a sentence that says only how p ended, for a failure that nothing explains.
func Ending(p *state.Process) string { return bounded(ending(p) + ".") }

func outcome(status event.Status) string {
	switch {
	case status.Signal != "":
		return "was ended by " + status.Signal
	case status.Name != "":
		return "exited with " + status.Name
	default:
		return fmt.Sprintf("exited %d", status.Code)
	}
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

// repeats is " 41 times in 40 s", or empty for what was one attempt.
func repeats(count int, lasted time.Duration) string {
	switch {
	case count < 2 || lasted < shortestRetry:
		return ""
	case lasted < 10*time.Second:
		return fmt.Sprintf(" %d times in %.1f s", count, lasted.Seconds())
	case lasted < 2*time.Minute:
		return fmt.Sprintf(" %d times in %.0f s", count, lasted.Seconds())
	default:
		return fmt.Sprintf(" %d times in %.0f min", count, lasted.Minutes())
	}
}

// shorten cuts the middle out of a long path.
func shorten(name string) string {
	if letters := []rune(name); len(letters) > maxPath {
		return string(letters[:maxPath/3]) + "…" + string(letters[len(letters)-2*maxPath/3:])
	}
	return name
}

func bounded(sentence string) string {
	sentence = span.Printable(sentence)
	if letters := []rune(sentence); len(letters) > maxExplanation {
		return strings.TrimSpace(string(letters[:maxExplanation-1])) + "…"
	}
	return sentence
}
