// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// signal_generate runs in the sender, under a lock that the receiver needs in
// order to die. So the sender's record always comes before the exit.
#include "limit.h"
#include "traced.h"

enum { SEND_SIG_NOINFO, SEND_SIG_PRIV };
enum { SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6 };

static __always_inline bool sent_by_kernel(u64 info)
{
	int code;

	if (info <= SEND_SIG_PRIV)
		return info == SEND_SIG_PRIV;
	code = BPF_CORE_READ((struct kernel_siginfo *)info, si_code);
	return code != SI_USER && code != SI_QUEUE && code != SI_TKILL;
}

// Runtimes raise timers, faults and wake-ups by the thousand. Those have no sender worth knowing.
static __always_inline bool is_routine(u32 signal, bool from_kernel, bool from_self)
{
	if (signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH)
		return true;
	if (from_kernel)
		return signal != SIGHUP && signal != SIGINT && signal != SIGQUIT && signal != SIGKILL;
	return from_self && (signal == SIGPIPE || signal == SIGPROF || signal >= SIGRTMIN);
}

SEC("tp_btf/signal_generate")
int on_signal(u64 *ctx)
{
	u32 receiver = ((struct task_struct *)ctx[2])->tgid;
	struct process *process = find(receiver);
	struct signal_record *record;
	struct draft *draft;
	bool from_kernel;

	if (!process)
		return 0;
	from_kernel = sent_by_kernel(to_scalar((void *)ctx[1]));
	if (is_routine(ctx[0], from_kernel, receiver == current_tgid()))
		return 0;
	draft = draft_of(BY_SIGNAL);
	if (!draft)
		return 0;
	record = begin(draft, sizeof(*record));
	record->signal = ctx[0];
	record->from_kernel = from_kernel;
	if (!from_kernel) {
		record->sender = visible_pid(current);
		bpf_probe_read_kernel(record->sender_name, sizeof(record->sender_name), BPF_CORE_READ(current, group_leader)->comm);
	} else if (record->signal == SIGKILL) {
		append_memory_limit(BY_SIGNAL, &record->limit, (void *)to_scalar((void *)ctx[2]));
	}
	emit_draft(draft, RECORD_SIGNAL, &process->id);
	return 0;
}
