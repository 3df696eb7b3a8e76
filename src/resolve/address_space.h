/* An address space: a process's executable mappings. Forked processes share one until either maps
 * something. NULL is the empty space. */
#pragma once

#include "range_tree.h"
#include "samptop/resolve/task_source.h"
#include "samptop/symbols/binary_cache.h"

struct mapping {
	struct address_range range;
	/* An address less this is its offset in the file. */
	uint64_t bias;
	struct binary *binary; /* NULL for anonymous memory */
	/* It is anonymous, or of a file with no name, as compilers map once to write and once to
	 * run. */
	bool may_be_jit;
	/* It was read from the task source, rather than reported when it was made. */
	bool was_read;
	/* It has named a sample. */
	bool used;
	/* It took the place of another file, so a third may take its own. */
	bool replaces;
	/* It took the place of a file's code, and the task source has yet to say whether it is a
	 * copy of that. */
	bool may_be_moved;
};

struct address_space;

struct address_space *address_space_ref(struct address_space *space);
void address_space_unref(struct address_space *space);

/* Adds a mapping in place of whatever it covers. Returns whether that included a mapping that was
 * read and used, other than anonymous memory that stays so. */
bool address_space_map(struct address_space **space, struct binary_cache *binaries,
		       const struct record_map *map);
/* Fills the holes from the task source. What records have told stays, as it is of their time. */
void address_space_fill(struct address_space **space, struct binary_cache *binaries,
			struct task_source *source, struct task_id task);
/* Whether a process that runs at `address` must be the program that had this space: a file is
 * there, at a place that the kernel drew at random. */
bool address_space_identifies(struct address_space *space, uint64_t address);
/* Fills the holes from an earlier space of the same program, but not where files took turns. */
void address_space_restore(struct address_space **space, const struct address_space *earlier);
/* Visits each `struct mapping`, in ascending order. */
void address_space_each(const struct address_space *space, range_visitor *visit, void *context);
/* Whether it has had a mapping that `may_be_jit`. */
bool address_space_may_have_jit(const struct address_space *space);
/* The path of the jitdump that was mapped last, or NULL. */
const char *address_space_jitdump(const struct address_space *space);
/* NULL if nothing is mapped there. Valid until the space changes. */
struct mapping *address_space_find(struct address_space *space, uint64_t address);
