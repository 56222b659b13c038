package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// transfers lists what one process did with a pipe, each like "gain 3 read create".
func transfers(pipe *span.Span, pid int) (lines []string) {
	for _, e := range pipe.Events {
		if a := e.Attributes; a.Int("process.pid") == int64(pid) {
			lines = append(lines, fmt.Sprintf("%s %d %s %s", e.Name, a.Int(span.PipeFD), a.Text(span.PipeEnd), a.Text(span.PipeHow)))
		}
	}
	return lines
}

// pipeStory is what the span of a pipe must say of each process.
type pipeStory struct {
	Inode     uint64
	Transfers map[int][]string
}

func newPipeStory(fd int) *pipeStory { return &pipeStory{inodeOf(fd), map[int][]string{}} }

// did notes a transfer of the actor's own, and returns fd.
func (s *pipeStory) did(what string, fd int, end, how string) int {
	s.Transfers[os.Getpid()] = append(s.Transfers[os.Getpid()], fmt.Sprintf("%s %d %s %s", what, fd, end, how))
	return fd
}

func (s *pipeStory) close(fd int, end string) {
	check(unix.Close(s.did("release", fd, end, "close")))
}

func (s *pipeStory) verify(t *testing.T, all spans) *span.Span {
	t.Helper()
	pipe := all.kind(span.KindPipe).with(span.PipeID, fmt.Sprint(s.Inode)).one(t)
	got := map[int][]string{}
	for _, e := range pipe.Events {
		pid := int(e.Attributes.Int("process.pid"))
		got[pid] = transfers(pipe, pid)
	}
	equal(t, "transfers by pid", got, s.Transfers)
	hasAttrs(t, pipe, attrs{span.Unfinished: "", span.Incomplete: ""})
	return pipe
}

// sharedPipe makes a pipe that earns a span by lending its read end to a child. Only the write end is left.
func sharedPipe() (s *pipeStory, write int) {
	read, write := newPipe()
	s = newPipeStory(read)
	s.did("gain", read, "read", "create")
	s.did("gain", write, "write", "create")
	s.lend(read, "read")
	s.close(read, "read")
	return s, write
}

// lend runs a child that has fd as its descriptor 3.
func (s *pipeStory) lend(fd int, end string) {
	how := "dup"
	if fd == 3 {
		how = "inherit"
	}
	s.Transfers[reap(spawn(shell(""), fd))] = []string{"gain 3 " + end + " " + how, "release 3 " + end + " exit"}
}

func passThroughSocket(fds ...int) []int {
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	check(unix.SetsockoptInt(pair[1], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)) // so that the rights don't come first
	check(unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(fds...), nil, 0))
	control := make([]byte, 256)
	_, size, _, _, err := unix.Recvmsg(pair[1], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	check(err)
	return must(unix.ParseUnixRights(&must(unix.ParseSocketControlMessage(control[:size]))[1]))
}

var pipeCases = map[string]func(s *pipeStory, write int){
	"dup": func(s *pipeStory, w int) { s.close(s.did("gain", must(unix.Dup(w)), "write", "dup"), "write") },
	"dup2": func(s *pipeStory, w int) {
		check(unix.Dup2(w, 70))
		s.close(s.did("gain", 70, "write", "dup"), "write")
	},
	"dup3": func(s *pipeStory, w int) {
		check(unix.Dup3(w, 71, unix.O_CLOEXEC))
		s.close(s.did("gain", 71, "write", "dup"), "write")
	},
	"fcntl": func(s *pipeStory, w int) {
		for _, command := range []int{unix.F_DUPFD, unix.F_DUPFD_CLOEXEC} {
			s.close(s.did("gain", must(unix.FcntlInt(uintptr(w), command, 80)), "write", "dup"), "write")
		}
		must(unix.FcntlInt(uintptr(w), unix.F_GETFL, 0))
	},
	"high descriptors": func(s *pipeStory, w int) {
		for _, fd := range []int{127, 128, 129, 1000} {
			check(unix.Dup3(w, fd, 0))
			s.close(s.did("gain", fd, "write", "dup"), "write")
		}
	},
	"replaced by dup": func(s *pipeStory, w int) {
		for _, fd := range []int{72, 300} {
			check(unix.Dup3(w, s.did("gain", fd, "write", "dup"), unix.O_CLOEXEC))
			check(unix.Dup3(unix.Stdin, s.did("release", fd, "write", "dup"), unix.O_CLOEXEC))
		}
	},
	"close_range": func(s *pipeStory, w int) {
		for _, fd := range []int{400, 401, 402} {
			check(unix.Dup3(w, s.did("gain", fd, "write", "dup"), 0))
		}
		// This closes nothing yet. The flag came in Linux 5.11.
		if err := unix.CloseRange(400, 402, unix.CLOSE_RANGE_CLOEXEC); !errors.Is(err, unix.EINVAL) {
			check(err)
		}
		check(unix.CloseRange(uint(s.did("release", 401, "write", "close")), 401, 0))
		check(unix.CloseRange(400, ^uint(0), 0))
		s.did("release", 400, "write", "close")
		s.did("release", 402, "write", "close")
	},
	"calls that fail": func(_ *pipeStory, w int) {
		if unix.Dup3(w, w, 0) == nil || unix.CloseRange(uint(w), uint(w), 1<<20) == nil {
			panic("it worked")
		}
	},
	"SCM_RIGHTS": func(s *pipeStory, w int) {
		fds := passThroughSocket(w, w)
		for _, fd := range fds {
			s.did("gain", fd, "write", "receive")
		}
		for _, fd := range fds {
			s.close(fd, "write")
		}
	},
	"pidfd_getfd": func(s *pipeStory, w int) {
		s.close(s.did("gain", must(unix.PidfdGetfd(must(unix.PidfdOpen(os.Getpid(), 0)), w, 0)), "write", "receive"), "write")
	},
	"opened by its number": func(s *pipeStory, w int) {
		name := fmt.Sprint("/dev/fd/", w)
		if unix.Access(name, unix.F_OK) != nil { // a bare /dev lacks the link
			name = fmt.Sprint("/proc/self/fd/", w)
		}
		s.close(s.did("gain", must(unix.Open(name, unix.O_RDONLY, 0)), "read", "open"), "read")
		check(unix.Close(must(unix.Open(name, unix.O_PATH, 0)))) // which holds no end
	},
	"inherited at a high descriptor": func(s *pipeStory, w int) {
		check(unix.Dup3(w, s.did("gain", 500, "write", "dup"), 0))
		s.Transfers[reap(spawn(shell("")))] = []string{"gain 500 write inherit", "release 500 write exit"}
		s.close(500, "write")
	},
}

var pipeJuggler = newActor("pipe-juggler", func([]string) map[string]*pipeStory {
	stories := map[string]*pipeStory{}
	for name, act := range pipeCases {
		s, write := sharedPipe()
		act(s, write)
		s.close(write, "write")
		stories[name] = s
	}
	return stories
})

func TestEveryWayToGainAndReleaseAnEnd(t *testing.T) {
	t.Parallel()
	all, stories := runActor(newSandbox(t), pipeJuggler)

	for name := range pipeCases {
		t.Run(name, func(t *testing.T) { hasAttrs(t, stories[name].verify(t, all), attrs{span.PipeType: "pipe"}) })
	}
	equal(t, "pipe spans", len(all.kind(span.KindPipe)), len(pipeCases))
}

var closeOnExec = newActor("close-on-exec", func([]string) *pipeStory {
	s, write := sharedPipe()
	check(unix.Dup3(write, s.did("gain", 200, "write", "dup"), unix.O_CLOEXEC))
	check(unix.Dup3(write, s.did("gain", 201, "write", "dup"), 0))
	// Both flags change after the fact.
	must(unix.FcntlInt(200, unix.F_SETFD, 0))
	must(unix.FcntlInt(201, unix.F_SETFD, unix.FD_CLOEXEC))
	s.did("release", write, "write", "exec")
	s.did("release", 201, "write", "exec")
	s.did("release", 200, "write", "exit")
	tell(s)
	panic(unix.Exec("/bin/sh", shell(""), nil))
})

func TestCloseOnExecAndExit(t *testing.T) {
	t.Parallel()
	all, story := runActor(newSandbox(t), closeOnExec)
	story.verify(t, all)
}

func TestPipeBetweenCopiesOfOneProgramNamesTheChildsRole(t *testing.T) {
	t.Parallel()
	all := newSandbox(t).run(shell("x=$(echo)")...).spans
	equal(t, "pipes", all.kind(span.KindPipe).names(), []string{"pipe sh (fork) → sh"})
}

func TestPipelineNamesItsEnds(t *testing.T) {
	t.Parallel()
	all := newSandbox(t).run(shell(needTool(t, "echo") + " hello | " + needTool(t, "wc"))...).spans

	pipe := all.kind(span.KindPipe).one(t)
	equal(t, "name", pipe.Name, "pipe echo → wc")
	equal(t, "parent span", pipe.Parent, agentOf(t, all).ID)
	equal(t, "the reader's gain", slices.Contains(transfers(pipe, pidOf(all.named("wc").one(t))), "gain 0 read dup"), true)
}

var fifoUser = newActor("fifo-user", func([]string) *pipeStory {
	check(unix.Mkfifo("queue", 0o600))
	read := must(unix.Open("queue", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0))
	s := newPipeStory(read)
	s.did("gain", read, "read", "open")
	write := s.did("gain", must(unix.Openat2(unix.AT_FDCWD, "queue", &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_CLOEXEC})), "write", "open")
	s.lend(write, "write")
	s.close(write, "write")
	s.close(read, "read")
	return s
})

func TestFIFO(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	all, story := runActor(box, fifoUser)
	hasAttrs(t, story.verify(t, all), attrs{span.PipeType: "fifo", "file.path": box.path("queue")})
}

var socketPairUser = newActor("socket-pair-user", func([]string) *pipeStory {
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	s := newPipeStory(pair[0])
	s.did("gain", pair[0], "both", "create")
	s.did("gain", pair[1], "both", "create")
	s.lend(pair[1], "both")
	s.close(pair[1], "both")
	// The other half is handed on when it has no peer left.
	s.lend(pair[0], "both")
	s.close(pair[0], "both")
	return s
})

func TestSocketPairHandedToAChild(t *testing.T) {
	t.Parallel()
	all, story := runActor(newSandbox(t), socketPairUser)
	hasAttrs(t, story.verify(t, all), attrs{span.PipeType: "socketpair"})
}

var plumber = newActor("plumber", func([]string) struct{} {
	newPipe()
	must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	reap(spawn(shell(""))) // through an exec-error pipe
	return struct{}{}
})

func TestPlumbingIsOnlyCounted(t *testing.T) {
	t.Parallel()
	all, _ := runActor(newSandbox(t), plumber)

	equal(t, "pipe spans", all.kind(span.KindPipe).names(), nil)
	hasAttrs(t, agentOf(t, all), attrs{span.InternalPipes: "3"})
}
