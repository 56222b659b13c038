// Does to its descriptors and children what a test tells it to. Orders come
// over a named datagram socket, which is neither a pipe nor a socket pair.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { CONTROL = 500 };
// In the order of model_linux_test.go.
enum op { PIPE, PAIR, DUP, DUP_ONTO, DUP_ABOVE, SET_CLOEXEC, CLOSE, CLOSE_RANGE, OPEN_OTHER, SEND, FORK, SPAWN, EXEC, EXIT, RECEIVE };

struct order {
	int op, a, b, cloexec;
};

// The test goes by the number 0.
static struct sockaddr_un address_of(int pid)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%d.sock", pid);
	return address;
}

static void listen_for_orders(void)
{
	struct sockaddr_un own = address_of(getpid());
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	unlink(own.sun_path);
	if (bind(fd, (void *)&own, sizeof(own)) || dup3(fd, CONTROL, O_CLOEXEC) < 0 || close(fd))
		abort();
}

// transfer sends an order to a process, or takes one, with room for a descriptor.
static ssize_t transfer(struct order *order, int to, int fd)
{
	struct sockaddr_un address = address_of(to);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} rights = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
	struct iovec body = {order, sizeof(*order)};
	struct msghdr message = {&address, sizeof(address), &body, 1, &rights, sizeof(rights)};

	*(int *)CMSG_DATA(&rights.header) = fd;
	return to ? sendmsg(CONTROL, &message, 0) : recvmsg(CONTROL, &message, 0);
}

// obey returns whether the answer is this process's to give. Calls that fail are part of the test.
static int obey(struct order o, char **argv)
{
	int ends[2], flags = o.cloexec ? O_CLOEXEC : 0;
	posix_spawn_file_actions_t actions;

	switch (o.op) {
	case PIPE: pipe2(ends, flags); break;
	case PAIR: socketpair(AF_UNIX, SOCK_STREAM | flags, 0, ends); break;
	case DUP: dup(o.a); break;
	case DUP_ONTO: o.cloexec ? dup3(o.a, o.b, flags) : dup2(o.a, o.b); break;
	case DUP_ABOVE: fcntl(o.a, o.cloexec ? F_DUPFD_CLOEXEC : F_DUPFD, o.b); break;
	case SET_CLOEXEC: fcntl(o.a, F_SETFD, o.cloexec); break;
	case CLOSE: close(o.a); break;
	case CLOSE_RANGE: syscall(SYS_close_range, o.a, o.b, o.cloexec ? CLOSE_RANGE_CLOEXEC : 0); break;
	case OPEN_OTHER: open("/dev/null", O_RDONLY | flags); break;
	case SEND: return transfer(&(struct order){RECEIVE}, o.b, o.a) < 0;
	case FORK:
		if (fork())
			return 0;
		listen_for_orders();
		break;
	case SPAWN:
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, o.a, o.b);
		return posix_spawn(NULL, argv[0], &actions, NULL, argv, environ);
	case EXEC: execv(argv[0], argv); abort();
	case EXIT: _exit(0);
	}
	return 1;
}

int main(int argc, char **argv)
{
	struct sockaddr_un test = address_of(0);
	struct order order = {RECEIVE};

	signal(SIGCHLD, SIG_IGN);
	listen_for_orders();
	do {
		if (obey(order, argv))
			sendto(CONTROL, &(int){getpid()}, sizeof(int), 0, (void *)&test, sizeof(test));
	} while (transfer(&order, 0, -1) > 0);
	return 1;
}
