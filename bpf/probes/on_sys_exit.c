// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// sys_exit fires for every system call on the host, so it rejects by number
// before it does anything else. A return has both the arguments and the
// result, and the kernel has just paged in whatever they point to.
#include "call.h"

enum { MAX_CALLS = 512, MAX_SOCKETCALLS = 32 };

// User space fills these in for the architecture and the families that are wanted.
const volatile struct { struct handler native, compat; } handlers[MAX_CALLS];
const volatile u8 socketcall_ops[MAX_SOCKETCALLS];

// i386 programs make their socket calls through one, with the arguments in an array.
static __always_inline enum op unpack_socketcall(struct call *call)
{
	u64 which = at_most(call->args[0], MAX_SOCKETCALLS - 1), array = call->args[1];

	for (int i = 0; i < 4; i++)
		call->args[i] = user_u32(array + i * sizeof(u32));
	return socketcall_ops[which];
}

SEC("tp_btf/sys_exit")
int on_sys_exit(u64 *ctx)
{
	void *regs = (void *)ctx[0];
	long ret = ctx[1];
	u64 number = at_most(call_number(regs), MAX_CALLS - 1);
	bool out_of_fds = ret == -EMFILE || ret == -ENFILE;
	const volatile struct handler *handler;
	struct process *process;
	struct call call;
	enum op op;

	if (!handlers[number].native.op && !handlers[number].compat.op && !out_of_fds)
		return 0;
	process = find(current_tgid());
	if (!process)
		return 0;
	if (out_of_fds)
		handle_out_of_fds(process, ret);

	call.is_32_bit = in_32_bit_call();
	handler = call.is_32_bit ? &handlers[number].compat : &handlers[number].native;
	op = handler->op;
	if (op == OP_NONE)
		return 0;
	call.ret = ret;
	read_args(regs, &call);
	if (op == OP_SOCKETCALL)
		op = unpack_socketcall(&call);
	handle_call(process, op, handler->form, &call);
	return 0;
}
