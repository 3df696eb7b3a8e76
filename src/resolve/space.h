/* An address space: a process's executable mappings. Forked processes share one until either maps
 * something. NULL is the empty space. */
#pragma once

#include "samptop/os/procfs.h"
#include "samptop/symbols/binary.h"

struct mapping {
	uint64_t start, end, file_offset;
	struct binary *binary; /* NULL for anonymous memory */
	bool may_be_jit;
	/* It was read from /proc, rather than reported when it was made; and has named a sample. */
	bool from_proc, used;
};

struct space;

struct space *space_ref(struct space *space);
void space_unref(struct space *space);

/* Adds a mapping in place of whatever it covers. Returns whether that included a mapping from
 * /proc that has named samples, other than anonymous memory that stays so. */
bool space_map(struct space **space, struct binary_cache *binaries, const struct record_map *map);
/* Fills the holes from /proc. What records have told stays, as it is of the records' time. */
void space_fill(struct space **space, struct binary_cache *binaries, struct proc_task task);
/* NULL if nothing is mapped there. Valid until the space changes. */
struct mapping *space_find(struct space *space, uint64_t address);
