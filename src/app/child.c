#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "log.h"
#include "samptop/base/thread.h"

enum { TAIL_BYTES = 8192, EXIT_TIMEOUT_MS = 5000, POLL_MS = 10 };

struct child {
	const char *program;
	pid_t pid;
	int status;
	/* A byte lets the child go; it answers with an errno, or by closing at its exec. */
	int start_fd;

	/* With CHILD_OFF_TERMINAL; else -1. */
	int output;
	pthread_t reader;
	char tail[2 * TAIL_BYTES];
	size_t tail_length;
	bool tail_cut;
};

static void leave_terminal(int output)
{
	setsid();
	if (isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(output, fd);
}

_Noreturn static void run_when_released(char **argv, int start_fd)
{
	sigset_t none;
	char go;

	if (read(start_fd, &go, 1) == 1) {
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		execvp(argv[0], argv);
		int cause = errno;

		send(start_fd, &cause, sizeof cause, MSG_NOSIGNAL);
	}
	_exit(127);
}

static void *keep_tail(void *argument)
{
	struct child *child = argument;

	for (ssize_t size; (size = read(child->output, child->tail + child->tail_length,
					sizeof child->tail - child->tail_length)) > 0;) {
		child->tail_length += (size_t)size;
		if (child->tail_length < sizeof child->tail)
			continue;
		memcpy(child->tail, child->tail + TAIL_BYTES, TAIL_BYTES);
		child->tail_length = TAIL_BYTES;
		child->tail_cut = true;
	}
	return NULL;
}

struct child *child_new(char **argv, enum child_output output, struct error *err)
{
	int start_fd[2], kept[2] = { -1, -1 };
	pid_t pid = -1;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, start_fd) == 0 &&
	    (output != CHILD_OFF_TERMINAL ||
	     socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, kept) == 0))
		pid = fork();
	if (pid < 0) {
		error_set(err, "cannot start %s: %s", argv[0], strerror(errno));
		return NULL;
	}
	if (pid == 0) {
		close(start_fd[0]);
		if (output == CHILD_OUTPUT_TO_STDERR)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		if (output == CHILD_OFF_TERMINAL)
			leave_terminal(kept[1]);
		run_when_released(argv, start_fd[1]);
	}
	close(start_fd[1]);
	fd_cleanup(&kept[1]);
	struct child *child = mem_new(1, sizeof *child);

	child->program = argv[0];
	child->pid = pid;
	child->status = -1;
	child->start_fd = start_fd[0];
	child->output = kept[0];
	if (child->output >= 0)
		child->reader = thread_start("samptop-output", keep_tail, child);
	return child;
}

pid_t child_pid(const struct child *child)
{
	return child->pid;
}

bool child_release(struct child *child, struct error *err)
{
	AUTO_CLOSE int start_fd = child->start_fd;
	int cause;

	child->start_fd = -1;
	send(start_fd, "", 1, MSG_NOSIGNAL);
	if (read(start_fd, &cause, sizeof cause) != sizeof cause)
		return true;
	waitpid(child->pid, NULL, 0);
	child->status = 127;
	return error_set(err, "cannot run %s: %s%s", child->program, strerror(cause),
			 cause == ENOENT && !strchr(child->program, '/')
				 ? "; it is not on PATH, so give its path"
				 : "");
}

/* It stays a zombie, so that its totals can be read for the last interval. */
int child_status(struct child *child)
{
	siginfo_t info = { 0 };

	if (child->status < 0 &&
	    waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid)
		child->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
	return child->status;
}

void child_end(struct child *child, struct stop_signal stop)
{
	bool own_session = child->output >= 0;

	if (child->start_fd >= 0 || child_status(child) >= 0)
		return;
	if (own_session || !stop.from_terminal)
		kill(own_session ? -child->pid : child->pid, stop.number ? stop.number : SIGTERM);
	for (int waited_ms = 0; child_status(child) < 0; waited_ms += POLL_MS) {
		if (waited_ms >= EXIT_TIMEOUT_MS) {
			log_message("%s was asked to end, but still runs as pid %d", child->program,
				    child->pid);
			return;
		}
		poll(NULL, 0, POLL_MS);
	}
}

static void print_tail(struct child *child)
{
	const char *start = child->tail, *end = start + child->tail_length;
	const char *newline = memchr(start, '\n', child->tail_length);

	if (child->tail_cut) {
		log_message("the end of the output of %s:", child->program);
		start = newline ? newline + 1 : start;
	}
	fwrite(start, 1, (size_t)(end - start), stdout);
}

void child_free(struct child *child)
{
	if (!child)
		return;
	if (child->start_fd >= 0) {
		close(child->start_fd);
		waitpid(child->pid, NULL, 0);
	} else if (child->status >= 0) {
		waitpid(child->pid, NULL, WNOHANG);
	}
	if (child->output >= 0) {
		/* Its own children may hold the other end open for ever. */
		shutdown(child->output, SHUT_RD);
		pthread_join(child->reader, NULL);
		close(child->output);
		print_tail(child);
	}
	free(child);
}
