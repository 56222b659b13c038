package bpf

import (
	"bytes"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/event"
)

const maxThreads = 1024

// blocked is a thread and the system call that it sleeps in. The kernel shows
// that in /proc without stopping the thread.
type blocked struct {
	view     *view
	pid, tid int
	// call is its syscall file, from which number and args come.
	call   []byte
	number int
	args   [6]uint64
	// depth counts the epoll instances within one another that led here.
	depth int
}

// waitReaders say what each blocking call waits for.
var waitReaders = map[int]func(*blocked) []event.Wait{
	unix.SYS_READ: (*blocked).reading, unix.SYS_READV: (*blocked).reading,
	unix.SYS_RECVFROM: (*blocked).reading, unix.SYS_RECVMSG: (*blocked).reading, unix.SYS_RECVMMSG: (*blocked).reading,
	unix.SYS_ACCEPT: (*blocked).reading, unix.SYS_ACCEPT4: (*blocked).reading,
	unix.SYS_WRITE: (*blocked).writing, unix.SYS_WRITEV: (*blocked).writing, unix.SYS_VMSPLICE: (*blocked).writing,
	unix.SYS_SENDTO: (*blocked).writing, unix.SYS_SENDMSG: (*blocked).writing, unix.SYS_SENDFILE: (*blocked).writing,
	unix.SYS_SPLICE: (*blocked).splicing, unix.SYS_CONNECT: (*blocked).connecting,
	unix.SYS_PPOLL: (*blocked).polling, unix.SYS_PSELECT6: (*blocked).selecting,
	unix.SYS_EPOLL_PWAIT: (*blocked).epolling, unix.SYS_EPOLL_PWAIT2: (*blocked).epolling,
	unix.SYS_WAIT4: (*blocked).waiting, unix.SYS_WAITID: (*blocked).waitingByID,
	unix.SYS_FLOCK: (*blocked).locking, unix.SYS_FCNTL: (*blocked).locking, unix.SYS_OPENAT: (*blocked).opening,
	unix.SYS_NANOSLEEP: just(event.ForTimer), unix.SYS_CLOCK_NANOSLEEP: just(event.ForTimer),
	unix.SYS_RT_SIGSUSPEND: just(event.ForSignal), unix.SYS_RT_SIGTIMEDWAIT: just(event.ForSignal),
	unix.SYS_FUTEX: just(event.ForThread),
}

// byKernelFunction serves where the number can't: a 32-bit program, or a call that was restarted.
var byKernelFunction = map[string]int{
	"pipe_read": unix.SYS_READ, "anon_pipe_read": unix.SYS_READ, "pipe_write": unix.SYS_WRITE, "anon_pipe_write": unix.SYS_WRITE,
	"do_wait": unix.SYS_WAIT4, "hrtimer_nanosleep": unix.SYS_NANOSLEEP, "do_nanosleep": unix.SYS_NANOSLEEP,
	"do_sys_poll": unix.SYS_PPOLL,
}

func just(kind event.WaitKind) func(*blocked) []event.Wait {
	return func(*blocked) []event.Wait { return []event.Wait{{Kind: kind}} }
}

func (v *view) Waits(pid int) []event.Wait {
	waits, known := v.waits[pid]
	if known {
		return waits
	}
	threads, _ := os.ReadDir(procPath(pid, "task"))
	for _, thread := range threads[:min(len(threads), maxThreads)] {
		tid, _ := strconv.Atoi(thread.Name())
		for _, wait := range (&blocked{view: v, pid: pid, tid: tid}).waits() {
			wait.Thread = tid
			waits = append(waits, wait)
		}
	}
	v.waits[pid] = waits
	return waits
}

func (b *blocked) file(name string) string {
	return procPath(b.pid, "task/"+strconv.Itoa(b.tid)+"/"+name)
}

func (b *blocked) currentCall() []byte { return readCapped(b.file("syscall"), 256) }

func (b *blocked) kernelFunction() string {
	name, _, _ := strings.Cut(string(readCapped(b.file("wchan"), 128)), ".")
	return strings.TrimPrefix(name, "0")
}

func (b *blocked) waits() []event.Wait {
	state := runState(b.file("stat"))
	if state == 'R' {
		return []event.Wait{{Kind: event.Busy}}
	}
	if state != 'S' && state != 'D' {
		return nil
	}
	b.call = b.currentCall()
	if bytes.HasPrefix(b.call, []byte("running")) {
		return []event.Wait{{Kind: event.Busy}}
	}
	b.parse(strings.Fields(string(b.call)))
	if state == 'D' {
		return b.uninterruptible()
	}
	if read := waitReaders[b.number]; read != nil {
		return read(b)
	}
	if len(b.call) == 0 {
		return []event.Wait{{Kind: event.ForOther, What: "something that only CAP_SYS_PTRACE would show"}}
	}
	return []event.Wait{{Kind: event.ForOther, What: "the kernel, in " + b.kernelFunction()}}
}

// parse reads a call's number, its six arguments, and the stack and program counters.
func (b *blocked) parse(fields []string) {
	if b.number = -1; len(fields) != 9 {
		return
	}
	b.number, _ = strconv.Atoi(fields[0])
	for i := range b.args {
		b.args[i], _ = strconv.ParseUint(fields[1+i], 0, 64)
	}
	if stack, _ := strconv.ParseUint(fields[7], 0, 64); stack <= math.MaxUint32 || b.number == unix.SYS_RESTART_SYSCALL {
		var known bool
		if b.number, known = byKernelFunction[b.kernelFunction()]; !known {
			b.number = -1
		}
	} else if modern, isLegacy := legacyWaits[b.number]; isLegacy {
		b.number = modern
	}
}

func (b *blocked) fd(arg int) int { return int(int32(b.args[arg])) }

func (b *blocked) uninterruptible() []event.Wait {
	wait := event.Wait{Kind: event.ForDisk, What: b.kernelFunction()}
	switch b.number {
	case unix.SYS_CLONE, unix.SYS_CLONE3: // a vfork
		wait = event.Wait{Kind: event.ForChild}
	case unix.SYS_READ, unix.SYS_WRITE, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		wait.What = fdTarget(b.pid, b.fd(0))
	}
	return []event.Wait{wait}
}

func (b *blocked) reading() []event.Wait { return b.on(b.fd(0), event.Read, false) }
func (b *blocked) writing() []event.Wait { return b.on(b.fd(0), event.Write, false) }

// splicing is stuck on its output if that is full, and otherwise on its input.
func (b *blocked) splicing() []event.Wait {
	if output := b.on(b.fd(2), event.Write, true); len(output) > 0 {
		return b.on(b.fd(2), event.Write, false)
	}
	return b.reading()
}

func (b *blocked) connecting() []event.Wait {
	waits := b.writing()
	for i := range waits {
		waits[i].Kind = event.ForConnect
		// A unix socket has no peer until it is through.
		if address := b.memory(b.args[1], min(b.args[2], unix.SizeofSockaddrUnix)); waits[i].What == "" && len(address) > 2 {
			waits[i].What = cString(bytes.TrimPrefix(address[2:], []byte{0}))
		}
	}
	return waits
}

func (b *blocked) waiting() []event.Wait { return b.forChild(b.fd(0)) }

func (b *blocked) waitingByID() []event.Wait {
	switch b.args[0] {
	case unix.P_PID:
		return b.forChild(b.fd(1))
	case unix.P_PIDFD:
		return b.on(b.fd(1), event.Read, false)
	default:
		return b.forChild(0)
	}
}

// forChild takes a pid as the waiter knows it, which in a container is not as the collector does.
func (b *blocked) forChild(local int) []event.Wait {
	wait := event.Wait{Kind: event.ForChild}
	if local <= 0 {
		return []event.Wait{wait}
	}
	if b.view.loadTasks(); int(b.view.tasks[local].Parent) == b.pid {
		wait.PID = local
		return []event.Wait{wait}
	}
	if b.view.localPIDs[b.pid] == nil {
		children := map[int]int{}
		for _, child := range b.view.Children(b.pid) {
			pids := field(procPath(child, "status"), "NSpid")
			innermost, _ := strconv.Atoi(pids[strings.LastIndexByte(pids, '\t')+1:])
			children[innermost] = child
		}
		b.view.localPIDs[b.pid] = children
	}
	wait.PID = b.view.localPIDs[b.pid][local]
	return []event.Wait{wait}
}

func fdInfoPath(pid, fd int) string { return procPath(pid, "fdinfo/"+strconv.Itoa(fd)) }

func (b *blocked) opening() []event.Wait {
	name := cString(b.memory(b.args[1], unix.PathMax))
	if name == "" {
		return []event.Wait{{Kind: event.ForOther, What: "a file to open"}}
	}
	if function := b.kernelFunction(); function == "wait_for_partner" || function == "fifo_open" {
		return []event.Wait{{Kind: event.ForFIFO, What: name}}
	}
	return []event.Wait{{Kind: event.ForOther, What: name + " to open"}}
}

// memory returns what it can of an argument in the thread's memory.
func (b *blocked) memory(address, size uint64) []byte {
	if size == 0 || address == 0 {
		return nil
	}
	buffer := make([]byte, size)
	local := unix.Iovec{Base: &buffer[0], Len: size}
	read, _ := unix.ProcessVMReadv(b.tid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: int(size)}}, 0)
	if !bytes.Equal(b.currentCall(), b.call) {
		return nil // the thread has moved on, and the address may now hold a secret
	}
	return buffer[:max(read, 0)]
}
