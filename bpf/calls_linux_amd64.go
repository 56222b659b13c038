package bpf

import "golang.org/x/sys/unix"

// legacyCalls are those that newer architectures do without.
var legacyCalls = []call{
	{unix.SYS_PIPE, traceOpOP_PIPE, 0},
	{unix.SYS_DUP2, traceOpOP_DUP, 0},
	{unix.SYS_OPEN, traceOpOP_OPEN, traceFormFORM_PATH},
	{unix.SYS_CREAT, traceOpOP_OPEN, traceFormFORM_PATH},
	{unix.SYS_CHMOD, traceOpOP_CHMOD, traceFormFORM_PATH},
	{unix.SYS_CHOWN, traceOpOP_CHOWN, traceFormFORM_PATH},
	{unix.SYS_LCHOWN, traceOpOP_CHOWN, traceFormFORM_PATH},
}

// compatCalls are i386's.
var compatCalls = []call{
	{5, traceOpOP_OPEN, traceFormFORM_PATH},          // open
	{6, traceOpOP_CLOSE, 0},                          // close
	{7, traceOpOP_WAIT4, 0},                          // waitpid
	{8, traceOpOP_OPEN, traceFormFORM_PATH},          // creat
	{11, traceOpOP_EXEC, traceFormFORM_PATH},         // execve
	{15, traceOpOP_CHMOD, traceFormFORM_PATH},        // chmod
	{41, traceOpOP_DUP, 0},                           // dup
	{42, traceOpOP_PIPE, 0},                          // pipe
	{55, traceOpOP_FCNTL, 0},                         // fcntl
	{63, traceOpOP_DUP, 0},                           // dup2
	{94, traceOpOP_CHMOD, traceFormFORM_FD},          // fchmod
	{102, traceOpOP_SOCKETCALL, 0},                   // socketcall
	{114, traceOpOP_WAIT4, 0},                        // wait4
	{198, traceOpOP_CHOWN, traceFormFORM_PATH},       // lchown32
	{207, traceOpOP_CHOWN, traceFormFORM_FD},         // fchown32
	{212, traceOpOP_CHOWN, traceFormFORM_PATH},       // chown32
	{221, traceOpOP_FCNTL, 0},                        // fcntl64
	{226, traceOpOP_SETXATTR, traceFormFORM_PATH},    // setxattr
	{227, traceOpOP_SETXATTR, traceFormFORM_PATH},    // lsetxattr
	{228, traceOpOP_SETXATTR, traceFormFORM_FD},      // fsetxattr
	{229, traceOpOP_GETXATTR, traceFormFORM_PATH},    // getxattr
	{230, traceOpOP_GETXATTR, traceFormFORM_PATH},    // lgetxattr
	{231, traceOpOP_GETXATTR, traceFormFORM_FD},      // fgetxattr
	{235, traceOpOP_REMOVEXATTR, traceFormFORM_PATH}, // removexattr
	{236, traceOpOP_REMOVEXATTR, traceFormFORM_PATH}, // lremovexattr
	{237, traceOpOP_REMOVEXATTR, traceFormFORM_FD},   // fremovexattr
	{284, traceOpOP_WAITID, 0},                       // waitid
	{295, traceOpOP_OPEN, traceFormFORM_AT},          // openat
	{298, traceOpOP_CHOWN, traceFormFORM_AT},         // fchownat
	{306, traceOpOP_CHMOD, traceFormFORM_AT},         // fchmodat
	{330, traceOpOP_DUP, 0},                          // dup3
	{331, traceOpOP_PIPE, 0},                         // pipe2
	{337, traceOpOP_RECVMMSG, 0},                     // recvmmsg
	{358, traceOpOP_EXEC, traceFormFORM_AT},          // execveat
	{360, traceOpOP_SOCKETPAIR, 0},                   // socketpair
	{361, traceOpOP_BIND, 0},                         // bind
	{362, traceOpOP_CONNECT, 0},                      // connect
	{363, traceOpOP_LISTEN, 0},                       // listen
	{364, traceOpOP_ACCEPT, 0},                       // accept4
	{372, traceOpOP_RECVMSG, 0},                      // recvmsg
	{417, traceOpOP_RECVMMSG, 0},                     // recvmmsg_time64
}

// legacyWaits are old calls that block, each with a newer one whose first arguments mean the same.
var legacyWaits = map[int]int{
	unix.SYS_POLL: unix.SYS_PPOLL, unix.SYS_SELECT: unix.SYS_PSELECT6, unix.SYS_EPOLL_WAIT: unix.SYS_EPOLL_PWAIT,
	unix.SYS_PAUSE: unix.SYS_RT_SIGSUSPEND, unix.SYS_VFORK: unix.SYS_CLONE,
}
