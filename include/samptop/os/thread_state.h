/* What /proc says of where a thread is blocked, cheaply enough to ask a hundred times a second. */
#pragma once

#include "samptop/os/procfs.h"

enum { SYSCALL_ARGUMENTS = 6, WCHAN_SIZE = 64, FD_TARGET_SIZE = 64 };

struct thread_syscall {
	/* -1 if the thread is in none, as during a page fault. */
	long number;
	uint64_t arguments[SYSCALL_ARGUMENTS];
	uint64_t sp, pc;
};

enum thread_answer { THREAD_RUNNABLE, THREAD_BLOCKED, THREAD_UNREADABLE };

/* A descriptor of one of the thread's own files, which stays that thread's; or -1 with errno set.
 */
int thread_state_open(struct proc_task task, const char *name);
/* From the open file `syscall`, which takes the right to attach. */
enum thread_answer thread_state_syscall(int fd, struct thread_syscall *call);
/* The kernel function in which it sleeps; "" if that is unknown. */
void thread_state_wchan(struct proc_task task, char name[WCHAN_SIZE]);
/* The beginning of what a descriptor stands for, such as `socket:[123]`; "" if that is unknown.
 * It never touches the file itself, which could hang. */
void thread_state_fd_target(struct proc_task task, int fd, char target[FD_TARGET_SIZE]);
/* The inode of a descriptor's file, or 0. */
uint64_t thread_state_fd_inode(struct proc_task task, int fd);
/* The inode of its namespace of a kind such as "pid", or 0. */
uint64_t thread_state_namespace(struct proc_task task, const char *kind);
/* From /proc/loadavg, open: the id that was last given to a new task, or 0. */
uint32_t thread_state_last_id(int loadavg_fd);
