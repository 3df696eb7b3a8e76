/* Turns addresses into entries of one `struct names`, and remembers the answers. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/unwind/rule_cache.h"
#include "tasks.h"

struct address_cache;

/* Both must outlive it. `functions_only` is as in the resolver's options. */
struct address_cache *address_cache_new(struct task_table *tasks, struct names *names,
					bool functions_only);
void address_cache_free(struct address_cache *cache);
/* Makes the next answers take in what binaries and the kernel have learnt since. */
void address_cache_refresh(struct address_cache *cache);
size_t address_cache_bytes(const struct address_cache *cache);

/* Never NULL, and valid until the next call. `ran` says that the thread is known to have been at
 * the address; an unwinder's guess is not worth a read of the task source. */
struct code_address *address_cache_user(struct address_cache *cache, struct sampled_thread *thread,
					uint64_t address, bool ran);
struct code_address *address_cache_kernel(struct address_cache *cache, uint64_t address);
/* Stands for all code of guests and hypervisors. */
struct code_address *address_cache_foreign(struct address_cache *cache);
