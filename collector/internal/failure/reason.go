package failure

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
)

// addReason adds what the errno leaves out, where that can be found.
func (x examiner) addReason(a *Analysis, rc rankedCall, p place) {
	switch err := rc.Err; {
	case rc.Intent == event.Locking:
		x.addLockHolder(a, p, rc.Process.PID)
	case rc.Intent == event.Forking || err == "ENOMEM" || err == "EFBIG" || err == "EMFILE":
		addLimit(a, rc.CallFailed)
	case isPolling(rc.CallFailed):
		a.Reason = fmt.Sprintf("fd %d is set to O_NONBLOCK, which any process that shares it can do", p.FD)
	case p.File.Path == "" || p.Type == fs.ModeNamedPipe:
		x.addPeer(a, rc)
	case err == "EACCES" || err == "EPERM":
		a.Reason = x.whyForbidden(p.steps, p.File.Path, rc.Intent, rc.As, runsAs(rc.As))
	case err == "EROFS":
		if mount := x.mountOf(p); mount != nil && mount.ReadOnly {
			a.Reason = mountName(mount) + " is mounted read-only (ro)"
		}
	case err == "ENOSPC" || err == "EDQUOT":
		x.addFullDisk(a, rc.CallFailed, p)
	case err == "EEXIST":
		x.addLockFile(a, p)
	case err == "ETXTBSY":
		x.addRunner(a, p)
	case err == "EBUSY":
		if mount := x.mountOf(p); mount != nil && mount.Point == p.File.Path {
			a.Reason = "it is a mount point, of " + mount.Type
		}
	case err == "EXDEV":
		a.Reason = "the two are on different mounts"
	case err == "ENOENT" || err == "ENOTDIR":
		a.Reason = x.whyAbsent(p)
	}
}

func (x examiner) whyAbsent(p place) string {
	if len(p.steps) == 0 || p.exists() {
		return ""
	}
	if last := p.deepest(); !last.Mode.IsDir() {
		return shorten(last.Path) + " is not a folder"
	}
	first := path.Join(p.deepest().Path, names(p.File.Path)[len(p.steps)-1])
	switch info := x.view.File(event.File{Path: first, Scope: p.File.Scope}); {
	case info != nil && info.Dangling != "":
		return fmt.Sprintf("%s is a symbolic link to %s, which does not exist", shorten(first), shorten(info.Dangling))
	case isDotFileInRoot(p.shown):
		return "that is where ~/ leads if HOME is unset, empty or /"
	case p.missing() > 1 && p.shown == p.File.Path:
		return "there is no folder " + shorten(first)
	default:
		return ""
	}
}

// addLockHolder names the oldest holder, which took the lock. Its children only share it.
func (x examiner) addLockHolder(a *Analysis, p place, refused int) {
	if x.paths == nil {
		return
	}
	if holders := x.view.OldestFirst(x.paths.LockHolders(p.File, refused)); len(holders) > 0 {
		a.Culprit = holders[0].PID
		a.Reason = x.view.Label(a.Culprit) + " holds it"
	}
}

func isLockName(name string) bool {
	return containsAny(strings.ToLower(path.Base(name)), "lock", "lck", "pid")
}

// addLockFile reads only a file whose name says that it is a lock or a pid file.
func (x examiner) addLockFile(a *Analysis, p place) {
	if !p.exists() || !isLockName(p.File.Path) {
		return
	}
	pid := x.paths.PIDIn(p.File)
	switch presence := x.view.Presence(pid); {
	case pid == 0 || presence == inspect.Unknown:
		a.Reason = fmt.Sprintf("%s made it at %s", p.deepest().Owner, p.deepest().Modified.UTC().Format("2006-01-02 15:04:05 UTC"))
	case presence == inspect.Exited:
		a.Reason = fmt.Sprintf("it names process %d, which has exited", pid)
	default:
		a.Culprit, a.Reason = pid, fmt.Sprintf("it names %s, which is running", x.view.Label(pid))
	}
}

func (x examiner) addRunner(a *Analysis, p place) {
	a.Reason = "it is a program that is running"
	if x.paths == nil {
		return
	}
	if a.Culprit = x.paths.Runner(p.File); a.Culprit != 0 {
		a.Reason = x.view.Label(a.Culprit) + " is running it"
	}
}

func (x examiner) addPeer(a *Analysis, rc rankedCall) {
	peer, pid := rc.Target.Peer, rc.Target.PeerPID
	switch {
	case rc.Err == "EACCES" || rc.Err == "EPERM":
		a.Reason = runsAs(rc.As)
	case rc.reader != "":
		a.Reason = rc.reader
	case rc.Err == "ECANCELED" || rc.Err == "ETIMEDOUT":
		a.Reason = "no answer came in time"
	case rc.Err == "ECONNREFUSED" && (peer.Path != "" || peer.IP.Addr().IsLoopback()):
		a.Reason = "nothing was listening there"
	case !isPeerError(rc.Err):
	case pid == 0 || peer.Path == "": // a socket pair's peer is whoever made it
		a.Reason = "the other end had closed it"
	case x.view.Presence(pid) == inspect.Exited:
		a.Culprit, a.Reason = pid, fmt.Sprintf("its server, process %d, has exited", pid)
	default:
		a.Culprit, a.Reason = pid, fmt.Sprintf("its server, %s, had closed the connection", x.view.Label(pid))
	}
}

func addLimit(a *Analysis, e *event.CallFailed) {
	if e.Limit.Name != "" {
		a.Reason = limitWords(e.Limit)
	}
	switch e.Err {
	case "EAGAIN":
		a.Exhausted = cmp.Or(e.Limit.Cgroup, "tasks")
		a.Advice = "Raise that limit (TasksMax, the pod's pids limit, ulimit -u), or start fewer processes and threads at once."
	case "ENOMEM":
		a.Exhausted = "memory"
		a.Advice = "Raise the limit on its address space (LimitAS, ulimit -v), check vm.overcommit_memory, or make it ask for less."
	case "EPERM":
		a.Reason = runsAs(e.As)
	}
}

func limitWords(limit event.Limit) string {
	value := humanize.IBytes(limit.Value)
	if limit.Name == "pids.max" || limit.Name == "RLIMIT_NPROC" || limit.Name == "RLIMIT_NOFILE" {
		value = fmt.Sprint(limit.Value)
	}
	if limit.Cgroup == "" {
		return fmt.Sprintf("its %s is %s", limit.Name, value)
	}
	return fmt.Sprintf("the cgroup %s was at its %s of %s", shorten(limit.Cgroup), limit.Name, value)
}

func (x examiner) mountOf(p place) *event.Mount {
	if len(p.steps) == 0 {
		return nil
	}
	return x.paths.Mount(event.File{Path: p.deepest().Path, Scope: p.File.Scope})
}

func mountName(mount *event.Mount) string {
	if mount.Point == "" {
		return "its file system"
	}
	return fmt.Sprintf("the %s at %s", mount.Type, shorten(mount.Point))
}

// addFullDisk gives the figures as they are now, when the process may have removed what it wrote.
func (x examiner) addFullDisk(a *Analysis, e *event.CallFailed, p place) {
	// Devices such as /dev/full, and the kernel's own files, give ENOSPC with no disk behind them.
	if p.Type&fs.ModeDevice != 0 || hasPrefix(p.File.Path, "/proc/", "/sys/") {
		return
	}
	a.Exhausted, a.Advice = "disk", "Free some space there or enlarge it, and clean up what jobs leave behind."
	mount := x.mountOf(p)
	if mount == nil {
		return
	}
	a.Exhausted = mountName(mount)
	switch {
	case e.Err == "EDQUOT":
		a.Reason = fmt.Sprintf("a quota on %s is used up, and %s", mountName(mount), runsAs(e.As))
		a.Advice = "Raise the quota of that user, group or project, or remove some of its files."
	case mount.Inodes > 0 && mount.FreeInodes == 0:
		a.Reason = fmt.Sprintf("%s has used all of its %d inodes", mountName(mount), mount.Inodes)
		a.Advice = "Remove some of the many small files there, or make the file system with more inodes."
	default:
		a.Reason = fmt.Sprintf("%s had no room, and now has %s free of %s", mountName(mount), humanize.IBytes(mount.Free), humanize.IBytes(mount.Size))
	}
}
