// Acts out the lifecycles that Go can't, and prints the pid and the thread that matter.
#define _GNU_SOURCE
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t leader;

static void tell(long pid)
{
	printf("truth: {\"PID\": %ld, \"Thread\": %ld}\n", pid, syscall(SYS_gettid));
	fflush(stdout);
}

static void exec_exit_7(void)
{
	execl("/bin/sh", "sh", "-c", "exit 7", NULL);
	_exit(99);
}

static int follow(long child)
{
	if (!child)
		exec_exit_7();
	tell(child);
	return waitpid(child, NULL, 0) != child;
}

static void *exec_from_here(void *unused)
{
	tell(getpid());
	exec_exit_7();
	return unused;
}

static void *outlive_leader(void *unused)
{
	pthread_join(leader, NULL);
	follow(fork());
	exit(5);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	struct clone_args args = {.exit_signal = SIGCHLD};
	pthread_t side;
	long child;

	leader = pthread_self();
	if (!strcmp(mode, "fork"))
		return follow(fork());
	if (!strcmp(mode, "clone"))
		return follow(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
	if (!strcmp(mode, "clone3"))
		return follow(syscall(SYS_clone3, &args, sizeof(args)));
	if (!strcmp(mode, "vfork")) {
		if (!(child = vfork()))
			exec_exit_7();
		return follow(child);
	}
	if (!strcmp(mode, "side-exec")) {
		pthread_create(&side, NULL, exec_from_here, NULL);
		pthread_join(side, NULL);
	}
	if (!strcmp(mode, "leader-first")) {
		pthread_create(&side, NULL, outlive_leader, NULL);
		syscall(SYS_exit, 0);
	}
	return 98;
}
