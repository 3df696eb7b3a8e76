/* The task source of a recorded machine. It knows nothing of tasks: the records tell all. */
#pragma once

#include "recording.h"
#include "samptop/resolve/task_source.h"

/* For the caller to free(). `recording` must outlive it. */
struct task_source *recorded_source_new(const struct recording *recording);
