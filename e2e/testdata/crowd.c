// Acts out one kind of size. Usage: crowd children|descriptors|chain|jobs N
// At its largest it prints "full", and waits for its input to end.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int checked(int result)
{
	if (result < 0) {
		perror("crowd");
		exit(1);
	}
	return result;
}

static void stay_full(void)
{
	checked(write(STDOUT_FILENO, "full\n", 5));
	while (getchar() != EOF) {
	}
}

// Each child waits on a pipe of its own, as an agent's workers do.
static void children(int count)
{
	char *argv[] = {"cat", NULL};
	posix_spawn_file_actions_t actions;
	int ends[2];

	for (int i = 0; i < count; i++) {
		checked(pipe2(ends, O_CLOEXEC));
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
		errno = posix_spawn(NULL, "/bin/cat", &actions, NULL, argv, NULL);
		checked(-errno);
		posix_spawn_file_actions_destroy(&actions);
		close(ends[0]);
	}
	stay_full();
	closefrom(3);
}

static void descriptors(int count)
{
	int ends[2];

	for (int i = 0; i < count / 2; i++)
		checked(pipe(ends));
	if (!checked(fork()))
		_exit(0);
	wait(NULL);
	stay_full();
	closefrom(3);
}

static void chain(int depth)
{
	while (depth && !checked(fork()))
		depth--;
	if (!depth)
		stay_full();
}

// Each job makes two spans.
static void jobs(int count)
{
	int ends[2];

	for (int i = 0; i < count; i++) {
		checked(pipe(ends));
		if (!checked(fork()))
			_exit(0);
		close(ends[0]);
		close(ends[1]);
		wait(NULL);
	}
	stay_full();
}

int main(int argc, char **argv)
{
	struct rlimit files;
	int size = argc == 3 ? atoi(argv[2]) : 0;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (size <= 0)
		return 2;
	if (!strcmp(argv[1], "children"))
		children(size);
	else if (!strcmp(argv[1], "descriptors"))
		descriptors(size);
	else if (!strcmp(argv[1], "chain"))
		chain(size);
	else
		jobs(size);
	while (wait(NULL) > 0) {
	}
	return 0;
}
