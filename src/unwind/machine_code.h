/* Recognises the few instructions that tell of frames, in the code of a binary. */
#pragma once

#include "samptop/unwind/rule_cache.h"

enum { CALL_NONE = CALL_UNREAD + 1, CALL_INDIRECT = 0 };

/* How far beyond its end the call leads whose last byte this is; or one of the above. Code that
 * cannot be read may be an indirect call. */
int32_t machine_code_call(const struct code_address *code, enum machine machine);

/* Whether this is the system call that returns from a signal handler, or the byte before it. */
bool machine_code_ends_signal(const struct code_address *code, enum machine machine);

enum frame_state {
	FRAME_UNKNOWN,
	/* The function is at a return. */
	FRAME_ABSENT,
	/* It sets up a frame pointer somewhere before. */
	FRAME_SET_UP,
};

enum frame_state machine_code_frame_state(const struct code_address *code, enum machine machine);

/* The bytes that the prologue of an x86-64 function with a frame pointer takes for its variables.
 * False if its prologue cannot be found, or if the frame may have grown beyond that. */
bool machine_code_local_bytes(const struct code_address *code, uint64_t *bytes);
