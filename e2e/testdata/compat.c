// Uses all four families, to be built as a 32-bit program, whose calls have other numbers.
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7000), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0), ends[2], child;

	if (bind(server, (void *)&address, sizeof(address)) || listen(server, 1) ||
	    connect(client, (void *)&address, sizeof(address)) || accept(server, NULL, NULL) < 0 || close(server))
		return 1;
	if (close(creat("file", 0600)) || chmod("file", 0640) || chown("file", 70000, -1) || pipe(ends))
		return 2;
	if (!(child = fork())) {
		dup2(ends[1], 9);
		close(ends[0]);
		close(ends[1]);
		execl("/missing", "missing", NULL);
		execl("/bin/sh", "sh", "-c", "exit 7", NULL);
	}
	printf("truth: {\"PID\": %d}\n", child);
	return wait(NULL) != child;
}
