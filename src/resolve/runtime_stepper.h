/* Names and steps through the frames that a runtime keeps on the native stack. */
#pragma once

#include "script_names.h"
#include "tasks.h"

/* Serves one `struct names`, which must outlive it. */
struct runtime_stepper;

struct runtime_stepper *runtime_stepper_new(struct script_names *names, struct task_source *source);
void runtime_stepper_free(struct runtime_stepper *stepper);

/* Whether the process runs a runtime with such frames, be it ready to be read or not. */
bool runtime_stepper_serves(const struct process *process);
/* Whether the address is in code that its runtime has generated. */
bool runtime_stepper_owns(const struct process *process, uint64_t address);

/* For a thread of the process that was stopped at `time_ns`. Valid until the next call. */
struct frame_stepper runtime_stepper_for(struct runtime_stepper *stepper,
					 const struct process *process, uint64_t time_ns);
/* The innermost frame of a sample, at an address that the runtime owns. */
struct code_address runtime_stepper_code(struct runtime_stepper *stepper,
					 const struct process *process,
					 const struct record_sample *sample, uint64_t address);
