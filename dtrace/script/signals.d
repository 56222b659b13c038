
/* Signals. One that is sent outside these calls is the kernel's, whichever process is on the CPU. */
{{- $senders := "kill sigqueue thr_kill* pdkill procctl"}}
self int sending;

{{calls "entry" $senders}}
{
	self->sending = 1;
}

{{calls "return" $senders}}
{
	self->sending = 0;
}

/* SIGURG, SIGCHLD, SIGPROF and SIGTHR are a runtime's own chatter. */
proc:::signal-send
/followed[((struct proc *)arg1)->p_pid] && (int)arg2 != 16 && (int)arg2 != 20 && (int)arg2 != 27 && (int)arg2 != 32/
{
	printf("signal\t%d\t%d\t0\tnumber=%d\tsender=%d\tname=%S\n", timestamp, ((struct proc *)arg1)->p_pid,
	    (int)arg2, self->sending ? pid : 0, execname);
}

/* Waits. With WNOWAIT (8) one takes nothing. An idtype of 0 is P_PID, and errno 10 is ECHILD. */
syscall:freebsd:wait4:entry
/followed[pid] && !(arg2 & 8)/
{
	self->in_call = 1;
	self->first = (int)arg0;
}

syscall:freebsd:wait6:entry
/followed[pid] && !(arg3 & 8)/
{
	self->in_call = 1;
	self->first = (int)arg0 == 0 ? (int)arg1 : -1;
}
{{$waits := calls "return" "wait4 wait6"}}
{{$waits}}
/self->in_call && ((int)arg0 > 0 || errno == 10)/
{
	printf("wait\t%d\t%d\t%d\twanted=%d\tgot=%d\terrno=%d\n", timestamp, pid, tid, self->first, (int)arg0, errno);
}
{{template "forget" $waits -}}
