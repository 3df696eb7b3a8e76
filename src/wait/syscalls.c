#include "syscalls.h"

#include <string.h>
#include <sys/syscall.h>

#define CALL(name, ...) [SYS_##name] = { #name, __VA_ARGS__ }
#define ON_FD(name) CALL(name, WAIT_OTHER, CALL_ON_FD)
#define VAGUE(name) CALL(name, WAIT_OTHER, CALL_VAGUE)

/* Newer than some headers, and the same on every machine. */
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* clang-format off */
static const struct known_call calls[] = {
	ON_FD(read), ON_FD(readv), ON_FD(pread64), ON_FD(preadv), ON_FD(preadv2),
	ON_FD(write), ON_FD(writev), ON_FD(pwrite64), ON_FD(pwritev), ON_FD(pwritev2),
	ON_FD(recvfrom), ON_FD(recvmsg), ON_FD(recvmmsg),
	ON_FD(sendto), ON_FD(sendmsg), ON_FD(sendmmsg),
	CALL(accept, WAIT_NETWORK, CALL_ACCEPT), CALL(accept4, WAIT_NETWORK, CALL_ACCEPT),
	CALL(connect, WAIT_NETWORK, CALL_CONNECT),
	CALL(futex, WAIT_CONDITION, CALL_FUTEX),
	CALL(flock, WAIT_LOCK, CALL_FILE_LOCK), CALL(fcntl, WAIT_LOCK, CALL_FILE_LOCK),
	CALL(fsync, WAIT_DISK), CALL(fdatasync, WAIT_DISK), CALL(sync, WAIT_DISK),
	CALL(syncfs, WAIT_DISK), CALL(msync, WAIT_DISK), CALL(sync_file_range, WAIT_DISK),
	CALL(fallocate, WAIT_DISK), CALL(ftruncate, WAIT_DISK), CALL(copy_file_range, WAIT_DISK),
	CALL(getdents64, WAIT_DISK), CALL(unlinkat, WAIT_DISK), CALL(mkdirat, WAIT_DISK),
	CALL(renameat2, WAIT_DISK), CALL(newfstatat, WAIT_DISK), CALL(statx, WAIT_DISK),
	CALL(io_submit, WAIT_DISK), CALL(io_getevents, WAIT_DISK), CALL(readahead, WAIT_DISK),
	CALL(ppoll, WAIT_POLL, CALL_POLL), CALL(pselect6, WAIT_POLL), CALL(epoll_pwait, WAIT_POLL),
	CALL(epoll_pwait2, WAIT_POLL), CALL(io_uring_enter, WAIT_POLL),
	CALL(nanosleep, WAIT_SLEEP), CALL(clock_nanosleep, WAIT_SLEEP),
	CALL(rt_sigsuspend, WAIT_SLEEP), CALL(rt_sigtimedwait, WAIT_SLEEP),
	CALL(wait4, WAIT_CHILD), CALL(waitid, WAIT_CHILD),
	CALL(semop, WAIT_CONDITION), CALL(semtimedop, WAIT_CONDITION),
	CALL(msgrcv, WAIT_PIPE), CALL(msgsnd, WAIT_PIPE),
	CALL(mq_timedreceive, WAIT_PIPE), CALL(mq_timedsend, WAIT_PIPE),
	VAGUE(openat), VAGUE(close), VAGUE(ioctl), VAGUE(sendfile), VAGUE(splice), VAGUE(clone),
	VAGUE(clone3), VAGUE(execve), VAGUE(mmap), VAGUE(munmap), VAGUE(mprotect), VAGUE(madvise),
	VAGUE(restart_syscall),
#ifdef SYS_epoll_wait
	CALL(poll, WAIT_POLL, CALL_POLL), CALL(select, WAIT_POLL), CALL(epoll_wait, WAIT_POLL),
	CALL(pause, WAIT_SLEEP), CALL(vfork, WAIT_CHILD), CALL(rename, WAIT_DISK),
	CALL(unlink, WAIT_DISK), CALL(mkdir, WAIT_DISK), VAGUE(open),
#endif
};

/* By a part of the name. The first that matches counts. */
static const struct {
	const char *part;
	enum wait_reason reason;
} wchans[] = {
	{ "signal_stop", WAIT_STOPPED }, { "ptrace_stop", WAIT_STOPPED },
	{ "freezer", WAIT_STOPPED }, { "refrigerator", WAIT_STOPPED },
	{ "get_signal", WAIT_STOPPED }, { "jobctl", WAIT_STOPPED },
	{ "nanosleep", WAIT_SLEEP }, { "sigsuspend", WAIT_SLEEP }, { "sigtimedwait", WAIT_SLEEP },
	{ "sys_pause", WAIT_SLEEP },
	{ "poll", WAIT_POLL }, { "select", WAIT_POLL },
	{ "pipe", WAIT_PIPE }, { "fifo", WAIT_PIPE }, { "wait_for_partner", WAIT_PIPE },
	{ "do_wait", WAIT_CHILD }, { "vfork", WAIT_CHILD }, { "kernel_clone", WAIT_CHILD },
	{ "lock_inode_wait", WAIT_LOCK }, { "setlk", WAIT_LOCK }, { "lock_file_wait", WAIT_LOCK },
	{ "rwsem", WAIT_LOCK }, { "mutex_lock", WAIT_LOCK }, { "mmap_lock", WAIT_LOCK },
	{ "inet_", WAIT_NETWORK }, { "unix_", WAIT_NETWORK }, { "sk_wait", WAIT_NETWORK },
	{ "sk_stream", WAIT_NETWORK }, { "skb_wait", WAIT_NETWORK }, { "sock_", WAIT_NETWORK },
	{ "folio_wait", WAIT_DISK }, { "page_bit", WAIT_DISK }, { "io_schedule", WAIT_DISK },
	{ "jbd2", WAIT_DISK }, { "dirty_pages", WAIT_DISK }, { "bio_wait", WAIT_DISK },
	{ "blk_", WAIT_DISK }, { "on_buffer", WAIT_DISK }, { "xlog", WAIT_DISK },
	{ "rq_qos", WAIT_DISK }, { "iomap_dio", WAIT_DISK },
};
/* clang-format on */

const struct known_call *syscall_find(long number)
{
	static const struct known_call unknown = { NULL, WAIT_OTHER, CALL_VAGUE };

	return number >= 0 && (size_t)number < ARRAY_SIZE(calls) && calls[number].name
		       ? &calls[number]
		       : &unknown;
}

enum wait_reason wchan_reason(const char *wchan)
{
	for (size_t i = 0; i < ARRAY_SIZE(wchans); i++)
		if (strstr(wchan, wchans[i].part))
			return wchans[i].reason;
	return WAIT_OTHER;
}
