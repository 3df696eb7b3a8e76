/* A small CPython in a fake memory, with a thread that runs
 *
 *     Shop.add in /srv/shop.py, line 12, called by way of C from
 *     total in the package demo, line 21, called by
 *     <module> in /srv/shop.py, line 30. */
#pragma once

#include "../../src/runtimes/cpython/layout.h"
#include "fake_memory.h"
#include "samptop/base/strings.h"

enum { FAKE_PYTHON_TID = 77, FAKE_PYTHON_FRAMES = 3 };

struct fake_python {
	struct runtime_file file;
	struct fake_memory *memory;
	struct python_layout layout;
	/* The addresses of what the program exports, and of the objects that tests change. */
	uint64_t version, runtime, code_type, string_type, bytes_type;
	uint64_t gil, thread;
	/* Innermost first. */
	uint64_t frames[FAKE_PYTHON_FRAMES], codes[FAKE_PYTHON_FRAMES];
};

/* `minor` is 11, 12 or 14. */
void fake_python_init(struct fake_python *python, unsigned minor);
void fake_python_deinit(struct fake_python *python);
/* Adds a string of `length` characters, each of `width` bytes. */
uint64_t fake_python_string(struct fake_python *python, const void *units, size_t length,
			    unsigned width);
/* NULL as attach() is. */
struct runtime *fake_python_attach(const struct fake_python *python, struct error *err);
/* "MODULE:FUNCTION:LINE " for each frame, with "| " where a native frame ends; or "not read". For
 * the caller to free. */
char *fake_python_read(struct runtime *runtime, uint32_t tid);
