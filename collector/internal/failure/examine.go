package failure

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/state"
)

// examiner finds the reasons for failed calls in one look at the host.
type examiner struct {
	view *inspect.View
	// paths is nil where the OS can't tell.
	paths event.PathExaminer
	args  redact.Mode
}

func newExaminer(view *inspect.View, args redact.Mode) examiner {
	paths, _ := view.View.(event.PathExaminer)
	return examiner{view, paths, args}
}

func (x examiner) steps(file event.File) []event.Step {
	if x.paths == nil || file.Path == "" {
		return nil
	}
	return x.paths.Steps(file)
}

// place is a call's target, and what is there now.
type place struct {
	event.Target
	steps []event.Step
	// shown is the path as it may be exported, or empty.
	shown string
}

func (x examiner) placeOf(target event.Target, written string, err event.Errno) place {
	p := place{Target: target, steps: x.steps(target.File)}
	p.shown = p.redacted(written, err, x.args)
	return p
}

func (p place) exists() bool { return len(p.steps) > 0 && p.deepest().Path == p.File.Path }

// deepest is the last part of the path that exists. p.steps must not be empty.
func (p place) deepest() event.Step { return p.steps[len(p.steps)-1] }

// missing counts the parts of the path that don't exist. p.steps must not be empty.
func (p place) missing() int { return len(names(p.File.Path)) - (len(p.steps) - 1) }

func (p place) String() string {
	switch {
	case p.shown != "":
		return shorten(p.shown)
	case p.Peer != event.Address{} && p.Peer.String() != "":
		return p.Peer.String()
	case p.Type == fs.ModeSocket:
		return fmt.Sprintf("the socket at fd %d", p.FD)
	case p.Type == fs.ModeNamedPipe:
		return fmt.Sprintf("the pipe at fd %d", p.FD)
	case p.File.Path == "":
		return "a path that is too long to keep"
	case len(p.steps) > 1:
		return "a withheld name in " + shorten(p.deepest().Path)
	default:
		return "a withheld name"
	}
}

// explain says what a call tried, and why it failed.
// The analysis is no longer valid if the process has since found or made what it lacked.
func (x examiner) explain(rc rankedCall) (a Analysis, isStillValid bool) {
	if rc.searched > 0 {
		return x.explainSearch(rc)
	}
	target := x.placeOf(rc.Target, rc.written, rc.Err)
	subject, object := target, target.String()
	if rc.Destination.File.Path != "" {
		destination := x.placeOf(rc.Destination, rc.writtenDestination, rc.Err)
		object += " to " + destination.String()
		if isAboutDestination(rc.CallFailed, target) {
			subject = destination
		}
	}
	if rc.Err == "ENOENT" && rc.Intent != event.Administering && subject.exists() {
		return Analysis{}, false
	}
	// Had the process been let into the folder, it would have found nothing there.
	if rc.Err == "EACCES" && !rc.named && isReadOnly(rc.Intent) && len(subject.steps) > 0 && !subject.exists() {
		return Analysis{}, false
	}
	a.Failure = state.Failure{Call: rc.Call, Err: rc.Err, Resource: subject.shown}
	if rc.Target.File.Path == "" {
		a.Resource = rc.Target.Peer.String()
	}
	a.Attempt = fmt.Sprintf("%s (%s)", attempt(rc.CallFailed, object), rc.Err)
	x.addReason(&a, rc, subject)
	return a, true
}

// isAboutDestination tells which path of a rename or a link its error is about.
func isAboutDestination(e *event.CallFailed, source place) bool {
	switch e.Err {
	case "ENOENT", "ENOTDIR":
		return source.exists()
	case "EACCES", "EPERM":
		return source.exists() && forbiddingStep(source.steps, source.File.Path, e.Intent, e.As) == nil && !source.deepest().Immutable
	default:
		return true
	}
}

var commandFolders = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// explainSearch is for a search of PATH by tests. The test that finds the command is not seen.
func (x examiner) explainSearch(rc rankedCall) (a Analysis, isStillValid bool) {
	name, elsewhere := path.Base(rc.Target.File.Path), ""
	for _, folder := range commandFolders {
		file := event.File{Path: path.Join(folder, name), Scope: rc.Target.File.Scope}
		if info := x.view.File(file); info != nil && info.Exists {
			elsewhere = folder
			break
		}
	}
	if elsewhere != "" && !rc.surelyAbsent {
		return Analysis{}, false
	}
	a.Failure = state.Failure{Call: rc.Call, Err: "ENOENT"}
	a.Attempt, a.Reason, a.IsMissingHelper = "find a command (ENOENT)", "it is in no folder of PATH", true
	if x.args != redact.None {
		a.Resource = withoutSecrets(name)
		a.Attempt = fmt.Sprintf("find the command %s (ENOENT)", shorten(a.Resource))
	}
	if elsewhere != "" {
		a.Reason += ", though there is one in " + elsewhere
	}
	return a, true
}

var verbs = map[event.Intent]string{
	event.Testing: "find", event.OpeningToRead: "open", event.OpeningToWrite: "open", event.Creating: "create",
	event.Entering: "enter", event.Removing: "remove", event.Renaming: "rename", event.Linking: "link", event.Changing: "change",
	event.Locking: "lock", event.Reading: "read from", event.Writing: "write to", event.Executing: "execute",
	event.Connecting: "connect to", event.Binding: "listen on",
}

const dnsPort = 53

func attempt(e *event.CallFailed, object string) string {
	switch {
	case e.Intent == event.Forking:
		return "start a process or thread"
	case e.Intent == event.Allocating:
		return "map memory"
	case e.Intent == event.Administering && e.Target.File.Path == "":
		return "call " + e.Call
	case e.Intent == event.Administering:
		return fmt.Sprintf("call %s on %s", e.Call, object)
	case e.Target.Peer.IP.Port() == dnsPort && e.Intent != event.Binding:
		return "reach the name server " + object
	case e.Intent == event.Testing && e.Err != "ENOENT":
		return "access " + object
	case e.Intent == event.OpeningToWrite:
		return "open " + object + " to write"
	case e.Intent == event.Changing && strings.Contains(e.Call, "chown"):
		return "change the owner of " + object
	case e.Intent == event.Changing && strings.Contains(e.Call, "chmod"):
		return "change the mode of " + object
	default:
		return verbs[e.Intent] + " " + object
	}
}
