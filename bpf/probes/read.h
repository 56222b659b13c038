// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reading a word of kernel memory, which is most of what the probes do. From
// Linux 6.17 that can be one load; before, it takes a helper call. Either way a
// bad address reads as 0, and the result is a plain number to the verifier.
#pragma once
#include "kernel.h"

// With no type, this gives a pointer that may be read at any offset. The verifier inlines it.
extern void *bpf_rdonly_cast(const void *address, u32 type) __ksym __weak;

static __always_inline bool can_load_directly(void)
{
	return bpf_core_enum_value_exists(enum bpf_features, BPF_FEAT_RDONLY_CAST_TO_VOID);
}

static __always_inline void read_word(void *into, u32 size, const void *from)
{
	if (!can_load_directly())
		bpf_probe_read_kernel(into, size, from);
	else if (size == 1)
		*(u8 *)into = *(u8 *)bpf_rdonly_cast(from, 0);
	else if (size == 2)
		*(u16 *)into = *(u16 *)bpf_rdonly_cast(from, 0);
	else if (size == 4)
		*(u32 *)into = *(u32 *)bpf_rdonly_cast(from, 0);
	else
		*(u64 *)into = *(u64 *)bpf_rdonly_cast(from, 0);
}

// Each step of BPF_CORE_READ goes through this.
#undef bpf_core_read
#define bpf_core_read(into, size, from)                                                           \
	({                                                                                        \
		_Static_assert(size == 1 || size == 2 || size == 4 || size == 8, "not a word");    \
		read_word(into, size, (const void *)__builtin_preserve_access_index(from));       \
	})
