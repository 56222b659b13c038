package tree

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/forest"
	"github.com/kinspan/kinspan/exporters/internal/words"
)

// The most characters shown of each kind of text.
const (
	maxName    = 80
	maxDetail  = 100
	maxMessage = 2000
)

// description is what a line says of a span, apart from its pid and duration.
// Its strings are printable.
type description struct {
	name, outcome, marks, detail string
	nameStyle, outcomeStyle      style
}

func describe(s *span.Span) description {
	d := description{name: cmp.Or(words.Clip(s.Name, maxName), "(unnamed)"), marks: marks(s)}
	switch s.Attributes.Text(span.Kind) {
	case span.KindFinding:
		d.name, d.nameStyle, d.outcome, d.outcomeStyle = findingMark+findingKind(s), boldRed, "finding", red
		return d
	case span.KindProcess:
		d.detail = command(s)
	case span.KindACL:
		d.nameStyle, d.detail = cyan, aclChanges(s)
	default:
		d.nameStyle = cyan
	}
	if d.outcome, d.outcomeStyle = outcome(s); s.Failed {
		d.nameStyle = red
	}
	if n := s.Attributes.Int(span.Count); n > 1 {
		d.name += " ×" + words.Number(int(n))
	}
	return d
}

func text(s *span.Span, key attribute.Key) string {
	return words.Clip(s.Attributes.Text(key), maxDetail)
}

func outcome(s *span.Span) (string, style) {
	switch {
	case s.Failed:
		return failure(s), red
	case text(s, span.WaitingFor) != "":
		return "waiting for " + strings.TrimPrefix(text(s, span.WaitingFor), "waiting for "), yellow
	case s.Attributes.Bool(span.Unfinished), forest.IsCopy(s):
		if kind := s.Attributes.Text(span.Kind); kind == span.KindPipe || kind == span.KindListen {
			return join(", ", "still open", tally(s)), yellow
		}
		return "still running", yellow
	case s.Attributes.Bool(span.Continued):
		return "continues in another trace", yellow
	case s.Attributes.Text(span.Kind) == span.KindConnect:
		return "connected", green
	}
	return cmp.Or(ending(s), tally(s)), green
}

// ending is how a process ended, or "".
func ending(s *span.Span) string {
	if signal := text(s, span.ExitSignal); signal != "" {
		if sender := s.Attributes.Int(span.ExitSenderPID); sender != 0 && sender != forest.PID(s) {
			return fmt.Sprintf("%s from pid %d", signal, sender)
		}
		return signal
	}
	if _, exited := s.Attributes.Get(semconv.ProcessExitCodeKey); !exited {
		return ""
	}
	code := s.Attributes.Int(semconv.ProcessExitCodeKey)
	if code > 0xffff || code < -0xffff {
		// Windows statuses are known by their hex.
		return fmt.Sprintf("exit 0x%08x", uint32(code))
	}
	return fmt.Sprintf("exit %d", code)
}

func failure(s *span.Span) string {
	end, cause := ending(s), text(s, semconv.ErrorTypeKey)
	if end == "" {
		return cmp.Or(cause, words.Clip(s.Message, maxDetail), "failed")
	}
	if _, err := strconv.ParseInt(cause, 0, 64); err == nil || strings.Contains(end, cause) {
		cause = ""
	}
	if errno := text(s, span.ExecError); errno != "" {
		cause = join(" ", "exec", text(s, span.ExecPath)) + ": " + errno
	}
	return join(", ", end, cause)
}

// tally is what a listener or an ACL write has to show for itself.
func tally(s *span.Span) string {
	if _, ok := s.Attributes.Get(span.ListenAccepted); ok {
		return words.Number(int(s.Attributes.Int(span.ListenAccepted))) + " accepted"
	}
	switch n := s.Attributes.Int(span.ACLEntries); {
	case n == 1:
		return "1 entry"
	case n > 1:
		return words.Number(int(n)) + " entries"
	}
	return ""
}

var flags = []struct {
	key  attribute.Key
	mark string
}{
	{span.Adopted, "[adopted]"},
	{span.Approximate, "[approximate]"},
	{span.Incomplete, "[incomplete]"},
	{span.Truncated, "[truncated]"},
}

func marks(s *span.Span) (all string) {
	for _, flag := range flags {
		if s.Attributes.Bool(flag.key) {
			all = join(" ", all, flag.mark)
		}
	}
	return all
}

// command is a process's arguments, unless its name says as much.
func command(s *span.Span) string {
	value, _ := s.Attributes.Get(semconv.ProcessCommandArgsKey)
	args := value.AsStringSlice()
	line := s.Attributes.Text(semconv.ProcessCommandLineKey)
	if len(args) > 0 {
		args = args[:min(len(args), maxDetail)]
		args[0] = args[0][strings.LastIndexAny(args[0], `/\`)+1:]
		for i, arg := range args {
			if arg == "" || strings.ContainsAny(arg, " \t\n") {
				args[i] = "'" + arg + "'"
			}
		}
		line = strings.Join(args, " ")
	}
	if strings.HasPrefix(s.Name+" ", line+" ") {
		return ""
	}
	return words.Clip(line, maxDetail)
}

func aclChanges(s *span.Span) string {
	var changes []string
	for _, change := range []struct {
		sign string
		key  attribute.Key
	}{{"+", span.ACLAdded}, {"-", span.ACLRemoved}} {
		entries, _ := s.Attributes.Get(change.key)
		for _, entry := range entries.AsStringSlice() {
			changes = append(changes, change.sign+entry)
		}
	}
	return words.Clip(strings.Join(changes, " "), maxDetail)
}

// join skips empty parts.
func join(separator string, parts ...string) (joined string) {
	for _, part := range parts {
		if joined != "" && part != "" {
			joined += separator
		}
		joined += part
	}
	return joined
}
