package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// sockaddr takes an IP address with its port, or a unix socket's name.
func sockaddr(address string) (family int, raw unix.Sockaddr) {
	switch ip, err := netip.ParseAddrPort(address); {
	case err != nil:
		return unix.AF_UNIX, &unix.SockaddrUnix{Name: address}
	case ip.Addr().Is4():
		return unix.AF_INET, &unix.SockaddrInet4{Addr: ip.Addr().As4(), Port: int(ip.Port())}
	default:
		return unix.AF_INET6, &unix.SockaddrInet6{Addr: ip.Addr().As16(), Port: int(ip.Port())}
	}
}

func socketFor(address string, flags int) (fd int, raw unix.Sockaddr) {
	family, raw := sockaddr(address)
	return must(unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags, 0)), raw
}

func listenOn(address string, backlog int) int {
	fd, raw := socketFor(address, 0)
	check(unix.Bind(fd, raw))
	check(unix.Listen(fd, backlog))
	return fd
}

func connectBlocking(address string) error {
	fd, raw := socketFor(address, 0)
	defer unix.Close(fd)
	return unix.Connect(fd, raw)
}

func startConnect(address string) int {
	fd, raw := socketFor(address, unix.SOCK_NONBLOCK)
	if err := unix.Connect(fd, raw); !errors.Is(err, unix.EINPROGRESS) {
		check(err)
	}
	return fd
}

func finishConnect(fd int) { pollFor(fd, unix.POLLOUT) }

func pollFor(fd int, events int16) {
	for {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, -1); ready == 1 {
			return
		}
	}
}

func acceptOne(listener int) {
	fd, _, err := unix.Accept(listener)
	check(unix.Close(must(fd, err)))
}

func mustFail(err error, want unix.Errno) {
	if !errors.Is(err, want) {
		panic(fmt.Sprintf("got %v, want %v", err, want))
	}
}

// fullListener leaves each further connect waiting, since its queue is full.
func fullListener(address string) int {
	fd := listenOn(address, 0)
	finishConnect(startConnect(strings.Replace(address, "0.0.0.0", "127.0.0.1", 1)))
	pollFor(fd, unix.POLLIN)
	return fd
}

// socketLines describes listen and connect spans, each like "connect tcp 127.0.0.1 80 x2 ECONNREFUSED".
func socketLines(all spans) (lines []string) {
	for _, s := range all {
		a := s.Attributes
		var words []string
		switch a.Text(span.Kind) {
		case span.KindListen:
			words = []string{a.Text("network.local.address"), attr(a, "network.local.port")}
			if !s.Failed {
				words = append(words, "accepted", attr(a, span.ListenAccepted))
			}
		case span.KindConnect:
			words = []string{a.Text("server.address"), attr(a, "server.port"), "x" + attr(a, span.Count)}
		default:
			continue
		}
		line := fmt.Sprintln(a.Text(span.Kind), a.Text("network.transport"), strings.Join(words, " "), a.Text("error.type"))
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

// serveTwo connects once in each manner, and accepts both.
func serveTwo(listen, dial string) {
	listener := listenOn(listen, 8)
	check(connectBlocking(dial))
	finishConnect(startConnect(dial))
	acceptOne(listener)
	acceptOne(listener)
	check(unix.Close(listener))
}

// Each case returns the lines that its spans must make.
var socketCases = map[string]func() []string{
	"IPv4": func() []string {
		serveTwo("127.0.0.1:7001", "127.0.0.1:7001")
		return []string{"listen tcp 127.0.0.1 7001 accepted 2", "connect tcp 127.0.0.1 7001 x2"}
	},
	"IPv6": func() []string {
		serveTwo("[::1]:7002", "[::1]:7002")
		return []string{"listen tcp ::1 7002 accepted 2", "connect tcp ::1 7002 x2"}
	},
	"IPv4 in IPv6": func() []string {
		serveTwo("[::]:7003", "[::ffff:127.0.0.1]:7003")
		return []string{"listen tcp :: 7003 accepted 2", "connect tcp 127.0.0.1 7003 x2"}
	},
	"unix": func() []string {
		name := must(os.Getwd()) + "/socket"
		serveTwo(name, name)
		return []string{"listen unix " + name + " accepted 2", "connect unix " + name + " x2"}
	},
	"abstract": func() []string {
		serveTwo("@abstract", "@abstract")
		return []string{"listen unix @abstract accepted 2", "connect unix @abstract x2"}
	},
	"port 0": func() []string {
		local := must(unix.Getsockname(listenOn("127.0.0.1:0", 1)))
		return []string{fmt.Sprintf("listen tcp 127.0.0.1 %d accepted 0", local.(*unix.SockaddrInet4).Port)}
	},
	"listen with no bind, twice": func() []string {
		fd, _ := socketFor("0.0.0.0:0", 0)
		check(unix.Listen(fd, 1))
		check(unix.Listen(fd, 2))
		return []string{fmt.Sprintf("listen tcp 0.0.0.0 %d accepted 0", must(unix.Getsockname(fd)).(*unix.SockaddrInet4).Port)}
	},
	"Go's own listener": func() []string {
		listener := must(net.Listen("tcp", "127.0.0.1:7004"))
		must(net.Dial("tcp", "127.0.0.1:7004"))
		must(listener.Accept())
		return []string{"listen tcp 127.0.0.1 7004 accepted 1", "connect tcp 127.0.0.1 7004 x1"}
	},
	"failed binds": func() []string {
		listenOn("127.0.0.1:7005", 1)
		mustFail(unix.Bind(socketFor("127.0.0.1:7005", 0)), unix.EADDRINUSE)
		mustFail(unix.Bind(socketFor("/no/such/folder", 0)), unix.ENOENT)
		return []string{"listen tcp 127.0.0.1 7005 accepted 0", "listen tcp 127.0.0.1 7005 EADDRINUSE", "listen unix /no/such/folder ENOENT"}
	},
	"failed listen": func() []string {
		var fds [2]int
		for i := range fds {
			fd, raw := socketFor("127.0.0.1:7006", 0)
			check(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
			check(unix.Bind(fd, raw))
			fds[i] = fd
		}
		check(unix.Listen(fds[0], 1))
		mustFail(unix.Listen(fds[1], 1), unix.EADDRINUSE)
		return []string{"listen tcp 127.0.0.1 7006 accepted 0", "listen tcp 127.0.0.1 7006 EADDRINUSE"}
	},
	"refused": func() []string {
		mustFail(connectBlocking("127.0.0.1:7007"), unix.ECONNREFUSED)
		finishConnect(startConnect("[::1]:7008"))
		mustFail(connectBlocking("@nobody"), unix.ECONNREFUSED)
		mustFail(connectBlocking("/no/such/socket"), unix.ENOENT)
		return []string{
			"connect tcp 127.0.0.1 7007 x1 ECONNREFUSED", "connect tcp ::1 7008 x1 ECONNREFUSED",
			"connect unix @nobody x1 ECONNREFUSED", "connect unix /no/such/socket x1 ENOENT",
		}
	},
	"outcome asked for by a second connect": func() []string {
		fd := startConnect("127.0.0.1:7009")
		finishConnect(fd)
		_, raw := sockaddr("127.0.0.1:7009")
		mustFail(unix.Connect(fd, raw), unix.ECONNREFUSED)
		return []string{"connect tcp 127.0.0.1 7009 x1 ECONNREFUSED"}
	},
	"no route": func() []string {
		mustFail(connectBlocking("192.0.2.1:7010"), unix.ENETUNREACH) // the sandbox has only loopback
		return []string{"connect tcp 192.0.2.1 7010 x1 ENETUNREACH"}
	},
	"abandoned": func() []string {
		fullListener("0.0.0.0:7011")
		check(unix.Close(startConnect("127.0.0.2:7011")))
		startConnect("127.0.0.3:7011") // until the exit
		return []string{
			"listen tcp 0.0.0.0 7011 accepted 0", "connect tcp 127.0.0.1 7011 x1",
			"connect tcp 127.0.0.2 7011 x1 ECANCELED", "connect tcp 127.0.0.3 7011 x1 ECANCELED",
		}
	},
	"settled after the call": func() []string {
		accepting, closing := fullListener("0.0.0.0:7012"), fullListener("0.0.0.0:7013")
		accepted, refused := startConnect("127.0.0.2:7012"), startConnect("127.0.0.2:7013")
		acceptOne(accepting)
		check(unix.Close(closing))
		finishConnect(accepted)
		finishConnect(refused)
		return []string{
			"listen tcp 0.0.0.0 7012 accepted 1", "connect tcp 127.0.0.1 7012 x1",
			"listen tcp 0.0.0.0 7013 accepted 0", "connect tcp 127.0.0.1 7013 x1",
			"connect tcp 127.0.0.2 7012 x1", "connect tcp 127.0.0.2 7013 x1 ECONNREFUSED",
		}
	},
	"timed out": func() []string {
		fullListener("0.0.0.0:7014")
		fd, raw := socketFor("127.0.0.2:7014", unix.SOCK_NONBLOCK)
		check(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 1))
		mustFail(unix.Connect(fd, raw), unix.EINPROGRESS)
		finishConnect(fd)
		return []string{"listen tcp 0.0.0.0 7014 accepted 0", "connect tcp 127.0.0.1 7014 x1", "connect tcp 127.0.0.2 7014 x1 ETIMEDOUT"}
	},
	"folded": func() []string {
		for range 50 {
			mustFail(connectBlocking("127.0.0.1:7015"), unix.ECONNREFUSED)
		}
		listenOn("127.0.0.1:7015", 1)
		check(connectBlocking("127.0.0.1:7015"))
		return []string{"connect tcp 127.0.0.1 7015 x50 ECONNREFUSED", "listen tcp 127.0.0.1 7015 accepted 0", "connect tcp 127.0.0.1 7015 x1"}
	},
	"UDP is left out": func() []string {
		fd := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
		_, raw := sockaddr("127.0.0.1:7016")
		check(unix.Bind(fd, raw))
		check(unix.Connect(fd, raw))
		return nil
	},
}

var socketCase = newActor("socket-case", func(args []string) []string { return socketCases[args[0]]() })

func TestSockets(t *testing.T) {
	t.Parallel()
	// One collector serves all cases, each of which is an agent of its own.
	box := newSandbox(t)
	program := box.path(uniqueName("agent-"))
	noError(t, os.Symlink(socketCase.argv()[0], program))
	w := box.watch("--name", filepath.Base(program))
	agents := map[string]*process{}
	for name := range socketCases {
		agents[name] = box.start(append([]string{program}, socketCase.argv(name)[1:]...)...)
	}
	wants := map[string][]string{}
	for name, agent := range agents {
		wants[name] = socketCase.truth(t, agent.succeed().stdout)
	}
	all := w.stop().spans

	for name, agent := range agents {
		equal(t, name, socketLines(all.activity().ofPID(agent.pid)), wants[name])
	}
}

var listenerLender = newActor("listener-lender", func([]string) (child int) {
	listener := listenOn("127.0.0.1:7000", 1)
	gate, opener := newPipe()
	child = spawn(acceptAfterGate.argv(), listener, gate)
	check(unix.Close(listener))
	check(connectBlocking("127.0.0.1:7000"))
	check(unix.Close(opener))
	return reap(child)
})

var acceptAfterGate = newActor("accept-after-gate", func([]string) struct{} {
	must(unix.Read(4, make([]byte, 1)))
	acceptOne(3)
	os.Exit(0) // its parent's truth is the one to tell
	return struct{}{}
})

func TestListenerLivesOnInAChild(t *testing.T) {
	t.Parallel()
	all, child := runActor(newSandbox(t), listenerLender)

	listener := all.kind(span.KindListen).one(t)
	hasAttrs(t, listener, attrs{span.ListenAccepted: "1", "process.pid": fmt.Sprint(pidOf(agentOf(t, all)))})
	equal(t, "its end", listener.End, all.process(t, child).End)
}
