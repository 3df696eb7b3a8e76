/* How sockets came about, from the tables in /proc/PID/net. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/os/procfs.h"

enum socket_role { SOCKET_UNKNOWN, SOCKET_LISTENING, SOCKET_ACCEPTED, SOCKET_OPENED };

/* The TCP and Unix sockets of one network namespace, at one moment. */
struct socket_table {
	struct keyset sockets, listening_ports;
};

/* Takes the kernel some milliseconds. */
void socket_table_init(struct socket_table *table, struct proc_task task);
/* Also for a zeroed one. */
void socket_table_deinit(struct socket_table *table);
enum socket_role socket_table_role(const struct socket_table *table, uint32_t inode);
