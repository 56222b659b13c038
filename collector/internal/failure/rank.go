package failure

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/state"
)

// A call's score starts at one of these, by how often such a failure ends a program.
const (
	never, seldom, sometimes, often, usually, always = 0, 2, 3, 5, 6, 8
	// blameAt is the score at which a call is blamed.
	blameAt = often
	// commandNotFound is the whole score of a search of PATH that ended the process.
	commandNotFound = 7
)

// The circumstances then add to the score, or take from it.
const (
	forNamed       = 3  // the path is in the arguments
	forNear        = 2  // the process did little afterwards
	forNewest      = 1  // no call failed afterwards
	forUnreported  = -4 // the error is routine, and the process wrote nothing about it
	forOld         = -2 // the process went on for long; twice, for very long
	forEachFork    = -2 // it went on to start other processes
	forRoutineFork = -1 // it did so after a routine error
	forSearched    = -4 // the name was also tried in a folder above or below
	forSetting     = -3 // it only looked for a hidden or a system file
	forIncidental  = -2 // the file is the kernel's, or is hidden
	// forRefusal only orders the calls that are blamed.
	forRefusal = 2
)

const (
	// A process that has opened manyOpens files since a failure, or run for longAgo, has probably got over it.
	manyOpens, longAgo = 40, 10 * time.Second
)

// A rankedCall is a failed call that may be why its process failed.
type rankedCall struct {
	*event.CallFailed
	score int
	// named is set if the path is in the process's arguments.
	named bool
	// written is the path as the user wrote it, and writtenDestination is the same for a rename's or a link's second path.
	written, writtenDestination string
	// searched counts the folders in which the process looked for a command by this name, if it did.
	searched int
	// surelyAbsent is set if the process itself said that it found no such command.
	surelyAbsent bool
	// reader names the process that last held the other end of a broken pipe.
	reader string
}

func newRankedCall(p *state.Process, e *event.CallFailed) rankedCall {
	rc := rankedCall{CallFailed: e}
	var destinationNamed bool
	rc.written, rc.named = asWritten(p, e.Target)
	rc.writtenDestination, destinationNamed = asWritten(p, e.Destination)
	rc.named = rc.named || destinationNamed
	return rc
}

// asWritten finds a path in p's arguments. A program may have joined it to a folder, or taken it apart.
func asWritten(p *state.Process, target event.Target) (written string, named bool) {
	whole := target.File.Path
	switch {
	case len(whole) <= 1:
		return target.Given, false
	case target.Given != "" && p.Mentions(path.Clean(target.Given)):
		return target.Given, target.Given != "."
	case p.Mentions(whole):
		return whole, true
	case !path.IsAbs(target.Given):
		return target.Given, false
	}
	for _, tail, more := strings.Cut(whole, "/"); more; _, tail, more = strings.Cut(tail, "/") {
		if p.Mentions(tail) {
			return tail, strings.ContainsAny(tail, "./") // a plain word may be there by chance
		}
	}
	return target.Given, false
}

// rankCalls returns the calls that score enough to be blamed, best first.
func (h *history) rankCalls(p *state.Process) (ranked []rankedCall) {
	for _, e := range h.calls {
		if !couldEnd(p, e) {
			continue
		}
		rc := newRankedCall(p, e)
		rc.searched, rc.surelyAbsent = h.commandSearch(p, e), p.Status.Code == codeNotFound
		if e.Err == "EPIPE" {
			rc.reader = lastReader(p, e.Target.FD)
		}
		rc.score = h.score(p, rc)
		if rc.score >= blameAt {
			ranked = append(ranked, rc)
		}
	}
	// A refusal says more than the ENOENT that often follows it.
	slices.SortFunc(ranked, func(a, b rankedCall) int { return cmp.Or(b.weight()-a.weight(), b.Last.Compare(a.Last)) })
	return ranked
}

func (rc rankedCall) weight() int {
	if isRoutineError(rc.Err) || rc.Intent == event.Testing {
		return rc.score
	}
	return rc.score + forRefusal
}

// couldEnd reports whether a call fits the way that p ended.
func couldEnd(p *state.Process, e *event.CallFailed) bool {
	switch p.Status.Signal {
	case "":
		return true
	case "SIGPIPE":
		return e.Err == "EPIPE"
	case "SIGXFSZ":
		return e.Err == "EFBIG"
	case "SIGABRT", "SIGSEGV", "SIGBUS", "SIGILL", "SIGTRAP":
		return !isRoutineError(e.Err) && e.OpensSince <= 1
	default: // it was killed, so only a call that it was still retrying can be the cause
		return isRetrying(e, p.Ended)
	}
}

func (h *history) score(p *state.Process, rc rankedCall) int {
	age, forks := p.Ended.Sub(rc.Last), h.forksSince(rc.Last)
	if rc.searched > 0 {
		if slices.Contains(h.found, path.Base(rc.Target.File.Path)) { // in a later folder
			return 0
		}
		if rc.surelyAbsent && forks <= maxCleanups || forks == 0 && rc.OpensSince <= 1 && h.isNewest(rc.CallFailed) {
			return commandNotFound
		}
		return 0
	}
	if isPolling(rc.CallFailed) {
		// A program that expects this error waits and tries again.
		if rc.Count <= 3 && age < 250*time.Millisecond {
			return blameAt
		}
		return 0
	}

	score := baseScore(rc.CallFailed)
	switch {
	case !rc.named && isScriptsOwn(p, rc.CallFailed):
	case !rc.named:
		score += h.optionality(rc.CallFailed)
	case !h.mayBeTest(p, rc):
		score += forNamed
	}
	if isRoutineError(rc.Err) && rc.Intent != event.Connecting && !rc.wasReported(p.Status.Usage) {
		score += forUnreported
	}
	if h.isNewest(rc.CallFailed) {
		score += forNewest
	}
	if rc.isNear(age) {
		score += forNear
	}
	if (rc.OpensSince > manyOpens || age > longAgo) && !isRetrying(rc.CallFailed, p.Ended) {
		score += forOld
	}
	if age > 6*longAgo {
		score += forOld
	}
	if rc.Intent != event.Forking {
		score += forks * forEachFork
		if forks > 0 && isRoutineError(rc.Err) {
			score += forRoutineFork
		}
	}
	return score
}

// isScriptsOwn reports whether a shell opened a file because its script said to, so that the file is not an optional setting.
func isScriptsOwn(p *state.Process, e *event.CallFailed) bool {
	return e.Intent == event.OpeningToRead && argv.IsShell(p.Program.Image) && !containsAny(path.Base(e.Target.File.Path), "profile", "bash", "inputrc")
}

// wasReported reports whether the process has written enough since the call to have reported the error, or the amount is unknown.
func (rc rankedCall) wasReported(usage event.Usage) bool {
	const shortestComplaint = len("no such file")
	return usage.Read == 0 || usage.Written-rc.Written >= uint64(shortestComplaint)
}

// mayBeTest reports whether a call on an argument may have been only a test, as when git tests if a branch's name is a
// file's, or a program makes sure that a folder exists. A program that simply acts on its arguments tries no other paths.
func (h *history) mayBeTest(p *state.Process, rc rankedCall) bool {
	switch {
	case !isRoutineError(rc.Err):
		return false
	case rc.Intent == event.Testing && argv.IsShell(p.Program.Image):
		return true
	case makesSureOfFolder(rc.CallFailed) || isCleanup(rc.Intent) && !path.IsAbs(rc.written):
		return slices.ContainsFunc(h.calls, func(other *event.CallFailed) bool {
			return other.Target.File.Path != "" && !newRankedCall(p, other).named
		})
	default:
		return false
	}
}

func makesSureOfFolder(e *event.CallFailed) bool {
	return e.Err == "EEXIST" && strings.HasPrefix(e.Call, "mkdir")
}

// isRoutineError is true of the errors that healthy programs meet all the time, as they test what exists.
func isRoutineError(err event.Errno) bool {
	return err == "ENOENT" || err == "EEXIST" || err == "ENOTDIR" || err == "EISDIR" || err == "ENOTEMPTY"
}

func baseScore(e *event.CallFailed) int {
	switch {
	case e.Err == "ENOSPC" || e.Err == "EDQUOT" || e.Err == "EFBIG":
		return always
	case e.Intent == event.Connecting || e.Intent == event.Binding || e.Intent == event.Writing || e.Intent == event.Forking:
		return usually
	case e.Intent == event.Locking && e.Err != "EINTR":
		return usually
	case e.Intent == event.Testing && isRoutineError(e.Err):
		return never
	case e.Intent == event.Testing || e.Intent == event.Allocating || e.Intent == event.Administering || e.Err == "EINTR":
		return sometimes
	case !isRoutineError(e.Err):
		return often
	case e.Err == "ENOENT" && e.Intent == event.Removing, makesSureOfFolder(e):
		return never
	case e.Err == "ENOENT" && e.Intent != event.OpeningToRead, e.Err == "EEXIST" && e.Intent == event.Creating:
		return sometimes
	default:
		return seldom
	}
}

// isNear reports whether the process did little after the call. To report an error can take a few files, and to translate it a few more.
func (rc rankedCall) isNear(age time.Duration) bool {
	switch {
	case age > longAgo || rc.CreatedSince && isCleanup(rc.Intent):
		return false
	case rc.named:
		return rc.OpensSince <= 8
	case isCleanup(rc.Intent):
		return rc.OpensSince <= 1
	default:
		return rc.OpensSince <= 3
	}
}

// isNewest leaves tests out, unless the call is itself a test, since a program often looks around after a failure.
func (h *history) isNewest(e *event.CallFailed) bool {
	return !slices.ContainsFunc(h.calls, func(other *event.CallFailed) bool {
		return other.Last.After(e.Last) && other.Target.File != e.Target.File && (other.Intent != event.Testing || e.Intent == event.Testing)
	})
}

func isReadOnly(intent event.Intent) bool {
	return intent == event.Testing || intent == event.OpeningToRead
}

var systemFolders = []string{"/etc/", "/usr/", "/lib/", "/lib64/", "/proc/", "/sys/", "/run/", "/var/run/", "/dev/"}

// optionality marks down a path that the user didn't name, by how much it looks like a file that a program can do without.
func (h *history) optionality(e *event.CallFailed) int {
	name := e.Target.File.Path
	looks := isReadOnly(e.Intent)
	isHidden := strings.Contains(name, "/.")
	switch {
	case name == "":
		return 0
	case looks && h.isTriedUpOrDown(name):
		return forSearched
	case isRoutineError(e.Err) && looks && (isHidden || hasPrefix(name, systemFolders...)):
		return forSetting
	case hasPrefix(name, "/proc/", "/sys/") || isHidden && !isRoutineError(e.Err):
		return forIncidental
	default:
		return 0
	}
}

// isTriedUpOrDown reports whether a name was also tried in a folder above or below, as in a search for a project's settings.
func (h *history) isTriedUpOrDown(name string) bool {
	folder, base := path.Split(name)
	return slices.ContainsFunc(h.calls, func(other *event.CallFailed) bool {
		otherFolder, otherBase := path.Split(other.Target.File.Path)
		return otherBase == base && otherFolder != folder && (strings.HasPrefix(folder, otherFolder) || strings.HasPrefix(otherFolder, folder))
	})
}

// commandSearch counts the folders in which a call's name was tried, if that was a search of PATH.
func (h *history) commandSearch(p *state.Process, e *event.CallFailed) (folders int) {
	if e.Intent != event.Testing || !strings.Contains(e.Target.Given, "/") {
		return 0
	}
	base, hasBin := path.Base(e.Target.File.Path), false
	for _, other := range h.calls {
		if folder, otherBase := path.Split(other.Target.File.Path); other.Intent == event.Testing && otherBase == base {
			folders++
			hasBin = hasBin || strings.HasSuffix(folder, "bin/")
		}
	}
	if !hasBin || folders < 2 && p.Status.Code != codeNotFound {
		return 0
	}
	return folders
}

// isNoise is true of what libc and the runtimes try on their own account, and do without.
func isNoise(e *event.CallFailed) bool {
	name := cmp.Or(e.Target.File.Path, e.Target.Peer.Path)
	switch {
	case strings.Contains(name, "/__pycache__"):
		return true
	case e.Intent == event.Connecting:
		return e.Target.Peer.IsOptional()
	case e.Err == "ENOENT":
		return containsAny(name, "/locale/", "/LC_", "/gconv/", "/selinux", "/systemd/userdb")
	default:
		return false
	}
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
