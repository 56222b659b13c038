// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A system call's registers. One object serves amd64 and arm64: the running
// kernel's struct pt_regs decides which branches survive loading.
#pragma once
#include "read.h"

enum { X86_TS_COMPAT = 2, ARM64_TIF_32BIT = 1 << 22 };

struct call {
	u64 args[6];
	long ret;
	u64 address; // where it returns to
	bool is_32_bit;
};

#define x86(regs) ((struct pt_regs___x86 *)(regs))
#define arm64(regs) ((struct pt_regs___arm64 *)(regs))

static __always_inline bool on_x86(void)
{
	return bpf_core_field_exists(x86(0)->orig_ax);
}

static __always_inline u32 call_number(void *regs)
{
	if (on_x86())
		return x86(regs)->orig_ax;
	return arm64(regs)->syscallno;
}

static __always_inline u64 user_address(void *regs)
{
	if (on_x86())
		return BPF_CORE_READ(x86(regs), ip);
	return BPF_CORE_READ(arm64(regs), pc);
}

static __always_inline bool in_32_bit_call(void)
{
	if (on_x86())
		return BPF_CORE_READ(current, thread_info.status) & X86_TS_COMPAT;
	return BPF_CORE_READ(current, thread_info.flags) & ARM64_TIF_32BIT;
}

static __always_inline void set_args(struct call *call, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f)
{
	u64 mask = call->is_32_bit ? 0xffffffff : ~0ULL;

	call->args[0] = a & mask, call->args[1] = b & mask, call->args[2] = c & mask;
	call->args[3] = d & mask, call->args[4] = e & mask, call->args[5] = f & mask;
}

static __always_inline void read_args(void *regs, struct call *call)
{
	struct pt_regs___x86 *x = regs;
	struct pt_regs___arm64 *a = regs;

	if (!on_x86()) // the result has overwritten x0
		set_args(call, load(a->orig_x0), load(a->regs[1]), load(a->regs[2]), load(a->regs[3]), load(a->regs[4]), load(a->regs[5]));
	else if (call->is_32_bit)
		set_args(call, load(x->bx), load(x->cx), load(x->dx), load(x->si), load(x->di), load(x->bp));
	else
		set_args(call, load(x->di), load(x->si), load(x->dx), load(x->r10), load(x->r8), load(x->r9));
	call->address = user_address(regs);
}

static __always_inline u32 user_u32(u64 address)
{
	u32 value = 0;

	bpf_probe_read_user(&value, sizeof(value), (void *)address);
	return value;
}

static __always_inline u64 word_size(bool is_32_bit)
{
	return is_32_bit ? 4 : 8;
}

// user_word reads the index-th pointer or long of a structure in user memory.
static __always_inline u64 user_word(u64 address, u64 index, bool is_32_bit)
{
	u64 value = 0;

	bpf_probe_read_user(&value, at_most(word_size(is_32_bit), 8), (void *)address + index * word_size(is_32_bit));
	return value;
}

static __always_inline u32 error_of(long ret)
{
	return ret < 0 ? -ret : 0;
}
