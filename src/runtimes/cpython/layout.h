/* Where one build of CPython keeps what a reader needs. */
#pragma once

#include "samptop/runtimes/runtime.h"

/* The same in every known version: how objects, types, strings and bytes begin. */
enum {
	PY_OBJECT_TYPE = 8,
	PY_OBJECT_SIZE = 16,
	PY_TYPE_NAME = 24,
	PY_TYPE_BASIC_SIZE = 32,
	PY_STRING_STATE = 32,
	PY_BYTES_DATA = 32,
	/* And the GIL. */
	PY_GIL_HOLDER = 8,
	PY_GIL_LOCKED = 16,
	PY_GIL_SIZE = 200,
};

/* No member of a code object, nor the text of a string, begins later. */
enum { PY_MAX_HEADER = 256 };

/* Offsets, by CPython's names for the members. One that a version lacks is 0. */
struct python_layout {
	uint32_t minor;
	struct {
		uint32_t interpreters_head, gil;
	} runtime;
	struct {
		uint32_t next, threads_head, gil;
	} interpreter;
	/* With `cframe`, `current_frame` is a member of what that points to. */
	struct {
		uint32_t next, native_thread_id, cframe, current_frame, cframe_previous;
	} thread;
	struct {
		uint32_t code, previous, instruction, owner, is_entry;
	} frame;
	struct {
		uint32_t filename, qualname, linetable, firstlineno, version, code_adaptive;
	} code;
	/* The sizes of PyASCIIObject and PyCompactUnicodeObject. */
	uint32_t ascii_size, unicode_size;
};

/* Takes the value of Py_Version, and the address of _PyRuntime. Fails for an unknown version or
 * build. */
bool python_layout_find(struct python_layout *layout, uint32_t version,
			const struct process_memory *memory, uint64_t runtime, struct error *err);
