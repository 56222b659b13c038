package bpf

import (
	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/event"
)

// A call is a system call's number and the handler that it gets.
type call struct {
	number int
	op     traceOp
	form   traceForm
}

// The sizes of the tables in on_sys_exit.c.
const maxCalls, maxSocketcalls = 512, 32

// commonCalls exist on every architecture.
var commonCalls = []call{
	{unix.SYS_PIPE2, traceOpOP_PIPE, 0},
	{unix.SYS_SOCKETPAIR, traceOpOP_SOCKETPAIR, 0},
	{unix.SYS_DUP, traceOpOP_DUP, 0},
	{unix.SYS_DUP3, traceOpOP_DUP, 0},
	{unix.SYS_FCNTL, traceOpOP_FCNTL, 0},
	{unix.SYS_CLOSE, traceOpOP_CLOSE, 0},
	{unix.SYS_OPENAT, traceOpOP_OPEN, traceFormFORM_AT},
	{unix.SYS_RECVMSG, traceOpOP_RECVMSG, 0},
	{unix.SYS_RECVMMSG, traceOpOP_RECVMMSG, 0},
	{unix.SYS_BIND, traceOpOP_BIND, 0},
	{unix.SYS_LISTEN, traceOpOP_LISTEN, 0},
	{unix.SYS_ACCEPT, traceOpOP_ACCEPT, 0},
	{unix.SYS_ACCEPT4, traceOpOP_ACCEPT, 0},
	{unix.SYS_CONNECT, traceOpOP_CONNECT, 0},
	{unix.SYS_EXECVE, traceOpOP_EXEC, traceFormFORM_PATH},
	{unix.SYS_EXECVEAT, traceOpOP_EXEC, traceFormFORM_AT},
	{unix.SYS_WAIT4, traceOpOP_WAIT4, 0},
	{unix.SYS_WAITID, traceOpOP_WAITID, 0},
	{unix.SYS_SETXATTR, traceOpOP_SETXATTR, traceFormFORM_PATH},
	{unix.SYS_LSETXATTR, traceOpOP_SETXATTR, traceFormFORM_PATH},
	{unix.SYS_FSETXATTR, traceOpOP_SETXATTR, traceFormFORM_FD},
	{unix.SYS_GETXATTR, traceOpOP_GETXATTR, traceFormFORM_PATH},
	{unix.SYS_LGETXATTR, traceOpOP_GETXATTR, traceFormFORM_PATH},
	{unix.SYS_FGETXATTR, traceOpOP_GETXATTR, traceFormFORM_FD},
	{unix.SYS_REMOVEXATTR, traceOpOP_REMOVEXATTR, traceFormFORM_PATH},
	{unix.SYS_LREMOVEXATTR, traceOpOP_REMOVEXATTR, traceFormFORM_PATH},
	{unix.SYS_FREMOVEXATTR, traceOpOP_REMOVEXATTR, traceFormFORM_FD},
	{unix.SYS_FCHMOD, traceOpOP_CHMOD, traceFormFORM_FD},
	{unix.SYS_FCHMODAT, traceOpOP_CHMOD, traceFormFORM_AT},
	{unix.SYS_FCHOWN, traceOpOP_CHOWN, traceFormFORM_FD},
	{unix.SYS_FCHOWNAT, traceOpOP_CHOWN, traceFormFORM_AT},
}

// recentCalls also have the same number everywhere, in 32-bit programs too.
var recentCalls = []call{
	{unix.SYS_CLOSE_RANGE, traceOpOP_CLOSE_RANGE, 0},
	{unix.SYS_OPENAT2, traceOpOP_OPEN, traceFormFORM_AT},
	{unix.SYS_PIDFD_GETFD, traceOpOP_GETFD, 0},
	{unix.SYS_FCHMODAT2, traceOpOP_CHMOD, traceFormFORM_AT},
	{unix.SYS_SETXATTRAT, traceOpOP_SETXATTR, traceFormFORM_XATTR_AT},
	{unix.SYS_GETXATTRAT, traceOpOP_GETXATTR, traceFormFORM_XATTR_AT},
	{unix.SYS_REMOVEXATTRAT, traceOpOP_REMOVEXATTR, traceFormFORM_XATTR_AT},
}

// socketcalls are numbered as in linux/net.h.
var socketcalls = []call{
	{2, traceOpOP_BIND, 0},
	{3, traceOpOP_CONNECT, 0},
	{4, traceOpOP_LISTEN, 0},
	{5, traceOpOP_ACCEPT, 0},
	{8, traceOpOP_SOCKETPAIR, 0},
	{17, traceOpOP_RECVMSG, 0},
	{18, traceOpOP_ACCEPT, 0},
	{19, traceOpOP_RECVMMSG, 0},
}

// serves reports whether any of the families needs the call.
func (c call) serves(families event.Families) bool {
	switch c.op {
	case traceOpOP_PIPE, traceOpOP_SOCKETPAIR:
		return families.Has(event.Pipes)
	case traceOpOP_BIND, traceOpOP_LISTEN, traceOpOP_ACCEPT, traceOpOP_CONNECT:
		return families.Has(event.Sockets)
	case traceOpOP_SETXATTR, traceOpOP_REMOVEXATTR, traceOpOP_GETXATTR, traceOpOP_CHMOD, traceOpOP_CHOWN:
		return families.Has(event.ACLs)
	case traceOpOP_EXEC, traceOpOP_WAIT4, traceOpOP_WAITID, traceOpOP_OPEN:
		return true
	default:
		return families.Has(event.Pipes | event.Sockets)
	}
}

// handlersFor lays out the tables by which on_sys_exit.c dispatches.
func handlersFor(families event.Families) (handlers [maxCalls][2]traceHandler, socketcallOps [maxSocketcalls]uint8) {
	for abi, lists := range [2][][]call{{commonCalls, recentCalls, legacyCalls}, {compatCalls, recentCalls}} {
		for _, list := range lists {
			for _, c := range list {
				if c.serves(families) {
					handlers[c.number][abi] = traceHandler{Op: uint8(c.op), Form: uint8(c.form)}
				}
			}
		}
	}
	for _, c := range socketcalls {
		if c.serves(families) {
			socketcallOps[c.number] = uint8(c.op)
		}
	}
	return handlers, socketcallOps
}
