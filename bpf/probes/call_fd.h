// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The calls that create, copy, pass and close descriptors.
#pragma once
#include "path.h"
#include "regs.h"
#include "table.h"

enum { F_DUPFD = 0, F_SETFD = 2, F_DUPFD_CLOEXEC = 1030, FD_CLOEXEC = 1, CLOSE_RANGE_CLOEXEC = 4 };
enum { SOL_SOCKET = 1, SCM_RIGHTS = 1, SCM_MAX_FD = 253, MAX_CONTROLS = 4, MAX_MESSAGES = 64 };

// report_pair serves pipe and socketpair, which both leave two descriptors in an array.
static __always_inline void report_pair(u64 array)
{
	report_fd(user_u32(array), HOW_CREATE);
	report_fd(user_u32(array + sizeof(u32)), HOW_CREATE);
}

// A vfork child's fork record omits close-on-exec descriptors, so clearing that flag must be reported. The exec
// record would be too late: the parent resumes before it is sent, and may close its own copy.
static __always_inline void handle_fcntl(u32 fd, u32 command, u32 flags, u32 ret)
{
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		report_fd(ret, HOW_DUP);
	else if (command == F_SETFD && !(flags & FD_CLOEXEC))
		report_fd(fd, HOW_INHERIT);
}

// By now another thread may have reused the descriptor number and reported that. So the close record is
// reserved in the ring first, and discarded if the number is in use again.
static __noinline void handle_close(struct process *process, u32 fd)
{
	struct descriptor successor = {};
	struct fd_record *record;

	if (!is_marked(process, fd))
		return;
	mark(process, fd, false);
	// A child that closes a large table one by one must not crowd other processes' forks and exits out of the ring.
	record = fd >= MARKED_FDS && is_ring_fuller_than(6) ? NULL : bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	if (!record) {
		count_loss(LOSS_RING_FULL);
		return;
	}
	if (is_wanted(file_at(fd), &successor)) {
		mark(process, fd, true);
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return;
	}
	*record = (struct fd_record){.descriptor = {.fd = fd, .how = HOW_CLOSE}};
	stamp(&record->header, RECORD_FD, &process->id);
	bpf_ringbuf_submit(record, wakeup_flags());
}

static __noinline void handle_close_range(struct process *process, struct call *call)
{
	struct close_range_record record = {.first = call->args[0], .last = call->args[1]};

	if (!call->ret && !(call->args[2] & CLOSE_RANGE_CLOEXEC))
		emit(&record.header, sizeof(record), RECORD_CLOSE_RANGE, &process->id);
}

// An open can yield a FIFO or, through /dev/fd, a pipe.
static __noinline void handle_open(struct process *process, u32 fd)
{
	struct descriptor descriptor = {.fd = fd, .how = HOW_OPEN};
	struct file *file = file_at(fd);
	struct fd_record *record;
	struct draft *draft;

	if (!is_wanted(file, &descriptor))
		return;
	draft = draft_of(BY_CALL);
	if (!draft)
		return;
	mark(process, fd, true);
	descriptor.close_on_exec = closes_on_exec(current, fd);
	record = begin(draft, sizeof(*record));
	record->descriptor = descriptor;
	if (descriptor.kind == FD_FIFO)
		append_file(BY_CALL, file);
	emit_draft(draft, RECORD_FD, &process->id);
}

GLOBAL int report_rights(u64 fds, u64 count)
{
	for (u32 i = 0; i < SCM_MAX_FD && i < count; i++)
		report_fd(user_u32(fds + i * sizeof(u32)), HOW_RECEIVE);
	return 0;
}

// report_message reports the descriptors that came with a struct msghdr.
GLOBAL int report_message(u64 message, u32 is_32_bit)
{
	enum { MSG_CONTROL = 4, MSG_CONTROLLEN = 5 };
	u64 word = word_size(is_32_bit), header = word + 2 * sizeof(u32);
	u64 control = user_word(message, MSG_CONTROL, is_32_bit);
	u64 end = control + user_word(message, MSG_CONTROLLEN, is_32_bit);

	for (int i = 0; i < MAX_CONTROLS && control + header <= end; i++) {
		u64 length = user_word(control, 0, is_32_bit);

		if (length < header)
			break;
		if (user_u32(control + word) == SOL_SOCKET && user_u32(control + word + sizeof(u32)) == SCM_RIGHTS)
			report_rights(control + header, (length - header) / sizeof(u32));
		control += (length + word - 1) & -word;
	}
	return 0;
}

GLOBAL int report_messages(u64 vector, long count, u32 is_32_bit)
{
	enum { MMSGHDR_WORDS = 8 };

	for (int i = 0; i < MAX_MESSAGES && i < count; i++)
		report_message(vector + i * MMSGHDR_WORDS * word_size(is_32_bit), is_32_bit);
	return 0;
}

static __noinline void handle_out_of_fds(struct process *process, long ret)
{
	struct out_of_fds_record record = {.header.err = -ret};

	record.limit = BPF_CORE_READ(current, signal, rlim[RLIMIT_NOFILE].rlim_cur);
	stamp(&record.header, RECORD_OUT_OF_FDS, &process->id);
	// Wake the reader now, so that it inspects the descriptor table while that is still full.
	send(&record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}
