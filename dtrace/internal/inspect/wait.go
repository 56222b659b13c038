package inspect

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/kernel"
)

// waitKinds is keyed by the kernel's wait messages, as ps(1) shows them: cut to eight characters.
var waitKinds = map[string]event.WaitKind{
	"":       event.Busy,
	"piperd": event.ToRead,
	"pipewr": event.ToWrite, "pipbww": event.ToWrite, "pipdww": event.ToWrite, "pipdwc": event.ToWrite, "pipdwt": event.ToWrite,
	"wait": event.ForChild, "ppwait": event.ForChild,
	"ttyin":  event.ForInput,
	"lockf":  event.ForLock,
	"sbwait": event.ForPeer,
	"connec": event.ForConnect,
	"accept": event.ForClient,
	"fifoor": event.ForFIFO, "fifoow": event.ForFIFO,
	"biord": event.ForDisk, "biowr": event.ForDisk, "getblk": event.ForDisk,
	// ZFS's wait messages are the names of its condition variables: for an I/O, a
	// block, the intent log, or a transaction group.
	"zio->io_": event.ForDisk, "db->db_c": event.ForDisk, "zcw->zcw": event.ForDisk, "tx->tx_s": event.ForDisk, "tx->tx_q": event.ForDisk,
	"nanslp": event.ForTimer,
	"pause":  event.ForSignal, "sigsusp": event.ForSignal, "sigwait": event.ForSignal,
	"uwait": event.ForThread, "usem": event.ForThread, "ucond": event.ForThread, "umtxn": event.ForThread,
	"urdlck": event.ForThread, "uwrlck": event.ForThread,
}

// waitSubjects stand in for the names that sysctl doesn't give.
var waitSubjects = map[event.WaitKind]string{
	event.ForInput: "a terminal", event.ForLock: "a file", event.ForPeer: "a socket", event.ForConnect: "a socket",
	event.ForClient: "a socket", event.ForFIFO: "a FIFO", event.ForDisk: "a disk",
}

func (v *view) Waits(pid int) (waits []event.Wait) {
	for _, thread := range v.threads(pid) {
		if thread.State != kernel.StateZombie {
			waits = append(waits, v.polled(thread)...)
			waits = append(waits, v.wait(thread))
		}
	}
	return waits
}

// polled infers the pipes that an event loop waits to read, since sysctl doesn't list them. It leaves out
// any pipe that is in doubt, because a wrong guess would be a false finding.
func (v *view) polled(thread kernel.Proc) (waits []event.Wait) {
	pid := thread.ID.PID
	inKqueue := thread.WaitMessage == "kqread"
	collecting := thread.WaitMessage == "select" && v.isCollecting(pid)
	if !inKqueue && !collecting {
		return nil
	}
	for _, f := range v.files(pid) {
		if !isEmptyOutput(f) {
			continue
		}
		if collecting || v.madeNonBlocking(pid, f) {
			waits = append(waits, event.Wait{Thread: thread.Thread, Kind: event.ToRead, Polled: true, FD: f.FD})
		}
	}
	return waits
}

// isEmptyOutput reports whether f could be a child's output with nothing in it: an empty read end, and not a standard stream.
func isEmptyOutput(f kernel.File) bool {
	return f.Type == kernel.TypePipe && f.Descriptor(0).End == event.Read && f.Buffered == 0 && f.FD > 2
}

// madeNonBlocking reports whether this process made a read end non-blocking, as an event loop does.
// Its holders share that flag, so there must be no other reader.
func (v *view) madeNonBlocking(pid int, f kernel.File) bool {
	isOtherReader := func(h event.Holder) bool { return h.End == event.Read && h.PID != pid }
	return f.NonBlocking && !slices.ContainsFunc(v.Holders(f.Descriptor(0).Object), isOtherReader)
}

// isCollecting reports whether a process in poll or select has nothing to wait for but the
// output of children that have exited, as in Python's communicate.
func (v *view) isCollecting(pid int) bool {
	children := v.Children(pid)
	isAlive := func(child int) bool { return v.byPID[child].State != kernel.StateZombie }
	allExited := len(children) > 0 && !slices.ContainsFunc(children, isAlive)
	if !allExited || len(v.threads(pid)) != 1 {
		return false
	}
	for _, f := range v.files(pid) {
		if v.isOtherInput(pid, f) {
			return false
		}
	}
	// select with a timeout is also a way to sleep. Only the kernel stack shows that this call has no timeout.
	return bytes.Contains(v.host.Stacks(pid), []byte(" _cv_wait_sig+"))
}

// isOtherInput reports whether a descriptor other than a child's output could be the reason for a poll.
func (v *view) isOtherInput(pid int, f kernel.File) bool {
	switch {
	case f.Type == kernel.TypeVnode:
		mayBeTerminal := f.Path == "" || strings.HasPrefix(f.Path, "/dev/") && f.Path != "/dev/null"
		return mayBeTerminal && f.Mode&event.Read != 0
	case f.Type != kernel.TypePipe:
		return true
	case f.Descriptor(0).End == event.Read:
		return f.FD <= 2
	default: // an event loop wakes itself through a pipe
		return slices.ContainsFunc(v.files(pid), func(other kernel.File) bool { return other.Type == kernel.TypePipe && other.Address == f.Peer })
	}
}

func (v *view) wait(thread kernel.Proc) event.Wait {
	kind, known := waitKinds[thread.WaitMessage]
	wait := event.Wait{Thread: thread.Thread, Kind: kind, What: waitSubjects[kind]}
	switch {
	case kind == event.ToRead || kind == event.ToWrite:
		var found bool
		if wait.FD, found = v.blockedOn(thread, kind); !found {
			wait.Kind, wait.What = event.ForOther, "a pipe"
		}
	case thread.WaitMessage == "select" || thread.WaitMessage == "kqread":
		wait.Kind, wait.What = event.ForOther, "an event loop"
	case !known:
		wait.Kind, wait.What = event.ForOther, "the kernel ("+thread.WaitMessage+")"
	}
	return wait
}

// blockedOn finds the descriptor by the wait channel, which is the address of the end that receives.
func (v *view) blockedOn(thread kernel.Proc, kind event.WaitKind) (fd int, found bool) {
	mode, fifos := event.Read, map[string]bool{}
	if kind == event.ToWrite {
		mode = event.Write
	}
	for _, f := range v.files(thread.ID.PID) {
		receiver := f.Address
		if mode == event.Write {
			receiver = f.Peer
		}
		switch {
		case f.Type == kernel.TypePipe && receiver == thread.WaitChannel:
			return f.FD, true
		case f.Type == kernel.TypeFIFO && f.Mode&mode != 0:
			fd, fifos[f.Path] = f.FD, true
		}
	}
	// A FIFO's record has no address to match, so the FIFO is identified only if the process has just one.
	return fd, len(fifos) == 1 && !fifos[""]
}
