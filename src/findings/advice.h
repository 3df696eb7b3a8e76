/* What to try, by the name of what a function spends its time in. The names may be NULL. */
#pragma once

/* A library's function, or the thread of a runtime. */
const char *advice_on_callee(const char *name);
/* A system call, or what else enters the kernel. */
const char *advice_on_kernel(const char *call);
/* The system call that waits for a disk. */
const char *advice_on_disk(const char *call);
