package bpf

// This architecture has none of the old calls.
var (
	legacyCalls []call
	legacyWaits map[int]int
)

// compatCalls are 32-bit Arm's.
var compatCalls = []call{
	{5, traceOpOP_OPEN, traceFormFORM_PATH},          // open
	{6, traceOpOP_CLOSE, 0},                          // close
	{8, traceOpOP_OPEN, traceFormFORM_PATH},          // creat
	{11, traceOpOP_EXEC, traceFormFORM_PATH},         // execve
	{15, traceOpOP_CHMOD, traceFormFORM_PATH},        // chmod
	{41, traceOpOP_DUP, 0},                           // dup
	{42, traceOpOP_PIPE, 0},                          // pipe
	{55, traceOpOP_FCNTL, 0},                         // fcntl
	{63, traceOpOP_DUP, 0},                           // dup2
	{94, traceOpOP_CHMOD, traceFormFORM_FD},          // fchmod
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
	{280, traceOpOP_WAITID, 0},                       // waitid
	{282, traceOpOP_BIND, 0},                         // bind
	{283, traceOpOP_CONNECT, 0},                      // connect
	{284, traceOpOP_LISTEN, 0},                       // listen
	{285, traceOpOP_ACCEPT, 0},                       // accept
	{288, traceOpOP_SOCKETPAIR, 0},                   // socketpair
	{297, traceOpOP_RECVMSG, 0},                      // recvmsg
	{322, traceOpOP_OPEN, traceFormFORM_AT},          // openat
	{325, traceOpOP_CHOWN, traceFormFORM_AT},         // fchownat
	{333, traceOpOP_CHMOD, traceFormFORM_AT},         // fchmodat
	{358, traceOpOP_DUP, 0},                          // dup3
	{359, traceOpOP_PIPE, 0},                         // pipe2
	{365, traceOpOP_RECVMMSG, 0},                     // recvmmsg
	{366, traceOpOP_ACCEPT, 0},                       // accept4
	{387, traceOpOP_EXEC, traceFormFORM_AT},          // execveat
	{417, traceOpOP_RECVMMSG, 0},                     // recvmmsg_time64
}
