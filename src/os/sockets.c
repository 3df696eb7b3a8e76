#include "samptop/os/sockets.h"

#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include "samptop/base/mem.h"
#include "samptop/os/thread_state.h"

enum { MAX_WORDS = 10, MAX_SOCKETS = 200000 };
/* Columns of the tables, and the flag of a Unix socket that listens. */
enum { TCP_LOCAL = 1, TCP_STATE = 3, TCP_INODE = 9 };
enum { UNIX_FLAGS = 3, UNIX_TYPE = 4, UNIX_INODE = 6, UNIX_PATH = 7, UNIX_LISTENS = 0x10000 };

struct listed_socket {
	uint32_t inode;
	uint32_t port; /* 0 for a Unix socket */
	enum socket_role role;
};

static void add(struct socket_table *table, const char *inode, uint32_t port, enum socket_role role)
{
	struct listed_socket socket = { (uint32_t)strtoul(inode, NULL, 10), port, role };
	uint32_t index = keyset_add(&table->sockets, &socket, NULL);

	*(struct listed_socket *)keyset_item(&table->sockets, index) = socket;
}

static void add_tcp(struct socket_table *table, char *const *words)
{
	const char *colon = words[TCP_INODE] ? strchr(words[TCP_LOCAL], ':') : NULL;

	if (!colon)
		return;
	uint32_t port = (uint32_t)strtoul(colon + 1, NULL, 16);
	bool listens = strtoul(words[TCP_STATE], NULL, 16) == TCP_LISTEN;

	if (listens)
		keyset_add(&table->listening_ports, &port, NULL);
	add(table, words[TCP_INODE], port, listens ? SOCKET_LISTENING : SOCKET_OPENED);
}

/* One that was accepted shows the path of its listener. */
static void add_unix(struct socket_table *table, char *const *words)
{
	if (!words[UNIX_INODE] || strtoul(words[UNIX_TYPE], NULL, 16) == SOCK_DGRAM)
		return;
	enum socket_role role = words[UNIX_PATH] ? SOCKET_ACCEPTED : SOCKET_OPENED;

	add(table, words[UNIX_INODE], 0,
	    strtoul(words[UNIX_FLAGS], NULL, 16) & UNIX_LISTENS ? SOCKET_LISTENING : role);
}

static void read_table(struct socket_table *table, struct proc_task task, const char *name,
		       void (*add_line)(struct socket_table *, char *const *))
{
	int fd = thread_state_open(task, name);
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (stream && table->sockets.count < MAX_SOCKETS &&
	       getline(&line, &capacity, stream) > 0) {
		char *words[MAX_WORDS], *rest;

		for (size_t i = 0; i < MAX_WORDS; i++)
			words[i] = strtok_r(i ? NULL : line, " \n", &rest);
		add_line(table, words);
	}
}

void socket_table_init(struct socket_table *table, struct proc_task task)
{
	keyset_init(&table->sockets, sizeof(uint32_t), sizeof(struct listed_socket));
	keyset_init(&table->listening_ports, sizeof(uint32_t), sizeof(uint32_t));
	read_table(table, task, "net/tcp", add_tcp);
	read_table(table, task, "net/tcp6", add_tcp);
	read_table(table, task, "net/unix", add_unix);
}

void socket_table_deinit(struct socket_table *table)
{
	keyset_deinit(&table->sockets);
	keyset_deinit(&table->listening_ports);
}

static const struct listed_socket *find(const struct socket_table *table, uint32_t inode)
{
	uint32_t index = table->sockets.count ? keyset_find(&table->sockets, &inode) : KEYSET_NONE;

	return index == KEYSET_NONE ? NULL : keyset_item(&table->sockets, index);
}

static bool is_unnamed_unix(const struct listed_socket *socket)
{
	return socket && !socket->port && socket->role == SOCKET_OPENED;
}

enum socket_role socket_table_role(const struct socket_table *table, uint32_t inode)
{
	const struct listed_socket *socket = find(table, inode);

	/* The ends of a socketpair(), neither of which is a client, are numbered in a row. */
	if (!socket || (is_unnamed_unix(socket) && (is_unnamed_unix(find(table, inode - 1)) ||
						    is_unnamed_unix(find(table, inode + 1)))))
		return SOCKET_UNKNOWN;
	if (socket->role == SOCKET_OPENED && socket->port &&
	    keyset_find(&table->listening_ports, &socket->port) != KEYSET_NONE)
		return SOCKET_ACCEPTED;
	return socket->role;
}
