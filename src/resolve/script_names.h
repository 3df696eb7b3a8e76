/* Turns a runtime's frames into functions and locations. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/runtimes/runtime.h"
#include "samptop/unwind/unwinder.h"

/* The location's offset is the frame's line, and has its source line at once. */
struct chain_frame script_names_add(struct names *names, const struct script_frame *frame);
/* Stands for script frames that a sample had, but that could not be read. */
struct chain_frame script_names_not_read(struct names *names, const struct runtime_ops *ops);
