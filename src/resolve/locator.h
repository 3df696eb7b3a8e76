/* The locator: turns addresses into entries of the current names, and remembers the answers. */
#pragma once

#include "samptop/model/names.h"
#include "tasks.h"

/* An instruction in a binary, in a process's JIT code or in the kernel. */
struct place {
	struct place_key {
		uint64_t owner, offset;
	} key;
	struct binary *binary; /* NULL unless `key.offset` is an offset in its file */
	uint64_t offset;       /* for struct location */
	uint32_t version;      /* of the owner, when the place was named */
	uint32_t function;     /* 0 if nothing is mapped there */
	uint32_t location;     /* 0 until a sample lands here: most callers never need one */
	uint32_t rule;         /* for the unwinder; 0 until it is set */
};

struct locator;

struct locator *locator_new(struct tasks *tasks);
void locator_free(struct locator *locator);
/* From now on, answers point into `names`, which must last until the next such call. */
void locator_use_names(struct locator *locator, struct names *names);
/* Makes the next answers take in what binaries and the kernel have learnt since. */
void locator_refresh(struct locator *locator);
size_t locator_bytes(const struct locator *locator);

/* Never NULL, and valid until the next call. `ran` says that the thread is known to have been at
 * the address; an unwinder's guess is not worth a look at /proc. */
struct place *locator_user(struct locator *locator, struct thread *thread, uint64_t address,
			   bool ran);
struct place *locator_kernel(struct locator *locator, uint64_t address);
/* Stands for all code of guests and hypervisors. */
struct place *locator_foreign(struct locator *locator);

uint32_t locator_location(struct locator *locator, struct place *place);
