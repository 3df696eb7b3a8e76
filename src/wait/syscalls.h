/* What a blocked thread's system call, or its place in the kernel, says of why it waits. */
#pragma once

#include "samptop/model/waits.h"

/* What else has to be asked. */
enum call_kind {
	CALL_PLAIN,
	/* The first argument is a descriptor, whose type decides. */
	CALL_ON_FD,
	CALL_FUTEX,
	CALL_POLL,
	CALL_ACCEPT,
	CALL_CONNECT,
	CALL_FILE_LOCK,
	/* Only the kernel's function tells. */
	CALL_VAGUE,
};

struct known_call {
	const char *name;
	enum wait_reason reason;
	enum call_kind kind;
};

/* By this machine's own numbers. One that we don't know is CALL_VAGUE, without a name. */
const struct known_call *syscall_find(long number);
/* WAIT_OTHER if the function says nothing. */
enum wait_reason wchan_reason(const char *wchan);
