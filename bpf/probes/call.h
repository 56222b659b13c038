// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The common entry point for every traced system call, whether sys_exit or fexit caught it.
#pragma once
#include "call_acl.h"
#include "call_error.h"
#include "call_fd.h"
#include "call_process.h"
#include "call_socket.h"
#include "job_marks.h"
#include "ld_so.h"

enum op {
	OP_NONE,
	OP_PIPE, OP_SOCKETPAIR, OP_DUP, OP_FCNTL, OP_CLOSE, OP_CLOSE_RANGE,
	OP_OPEN, OP_GETFD, OP_RECVMSG, OP_RECVMMSG,
	OP_BIND, OP_LISTEN, OP_ACCEPT, OP_CONNECT,
	OP_EXEC, OP_WAIT4, OP_WAITID, OP_PRCTL,
	OP_SETXATTR, OP_REMOVEXATTR, OP_GETXATTR, OP_CHMOD, OP_CHOWN,
	OP_SOCKETCALL,
};
#define ACL_ACTION(op) ((op) - OP_SETXATTR)
_Static_assert(ACL_ACTION(OP_REMOVEXATTR) == ACL_REMOVE && ACL_ACTION(OP_GETXATTR) == ACL_GET &&
	       ACL_ACTION(OP_CHMOD) == ACL_CHMOD && ACL_ACTION(OP_CHOWN) == ACL_CHOWN, "the two enums have one order");

// How a call names its file.
enum form {
	FORM_PATH,     // (path, ...)
	FORM_FD,       // (fd, ...)
	FORM_AT,       // (fd, path, ...)
	FORM_XATTR_AT, // (fd, path, flags, name, struct xattr_args *)
};

struct handler {
	u8 op, form;
};

// handle_path_call splits the arguments into the file and the rest.
static __noinline void handle_path_call(struct process *process, enum op op, enum form form, struct call *call)
{
	bool at = form == FORM_AT || form == FORM_XATTR_AT;
	s32 fd = form == FORM_PATH ? AT_FDCWD : call->args[0];
	u64 name = form == FORM_PATH ? call->args[0] : at ? call->args[1] : 0;
	u64 *rest = call->args;

	if (form == FORM_XATTR_AT) {
		rest[0] = call->args[3];
		rest[1] = user_word(call->args[4], 0, false);
		rest[2] = user_u32(call->args[4] + sizeof(u64));
	} else if (at) {
		rest[0] = call->args[2], rest[1] = call->args[3];
	} else {
		rest[0] = call->args[1], rest[1] = call->args[2], rest[2] = call->args[3];
	}
	if (op == OP_EXEC)
		handle_failed_exec(process, call, fd, name, rest);
	else
		handle_acl(process, ACL_ACTION(op), call->ret, fd, name, rest);
}

static __always_inline void handle_call(struct process *process, enum op op, enum form form, struct call *call)
{
	u64 *args = call->args;
	long ret = call->ret;

	switch (op) {
	case OP_PIPE:
	case OP_SOCKETPAIR:
		if (!ret)
			report_pair(op == OP_PIPE ? args[0] : args[3]);
		break;
	case OP_FCNTL:
		if (ret >= 0)
			handle_fcntl(args[0], args[1], args[2], ret);
		break;
	case OP_DUP:
	case OP_GETFD:
		if (ret >= 0)
			report_fd(ret, op == OP_DUP ? HOW_DUP : HOW_RECEIVE);
		break;
	case OP_CLOSE:
		if (ret != -EBADF) // any other error has still closed it
			handle_close(process, args[0]);
		break;
	case OP_CLOSE_RANGE:
		handle_close_range(process, call);
		break;
	case OP_OPEN:
		if (in_loader(process, call->address))
			note_loader_open(form == FORM_AT ? load(args[1]) : load(args[0]), ret);
		if (ret >= 0) {
			u32 flags = form == FORM_AT ? load(args[2]) : load(args[1]);

			count_open(flags);
			handle_open(process, ret);
			if (flags & O_CREAT)
				report_created(ret);
		}
		break;
	case OP_RECVMSG:
	case OP_RECVMMSG:
		if (ret >= 0)
			report_messages(args[1], op == OP_RECVMSG ? 1 : ret, call->is_32_bit);
		break;
	case OP_BIND:
		handle_bind(process, call);
		break;
	case OP_LISTEN:
		if (ret)
			handle_failed_listen(process, call);
		else
			report_fd(args[0], HOW_CREATE);
		break;
	case OP_ACCEPT:
		handle_accept(process, call);
		break;
	case OP_CONNECT:
		handle_connect(process, call);
		break;
	case OP_WAIT4:
		handle_wait4(process, call);
		break;
	case OP_WAITID:
		handle_waitid(process, call);
		break;
	case OP_PRCTL:
		if (!ret && args[0] == PR_SET_NAME)
			report_title(BY_CALL);
		break;
	case OP_EXEC:
		if (!ret) {
			drop_log();
			note_entry(process, call->address);
			break;
		}
		__attribute__((fallthrough));
	case OP_SETXATTR ... OP_CHOWN:
		handle_path_call(process, op, form, call);
		break;
	default:
		break;
	}
}
