/* Entries go by offset in a binary, so that they serve every process that maps it. Before them
 * stands a small table by address in one generation of a process, which saves the search for the
 * mapping. */
#include "address_cache.h"

#include <errno.h>
#include <string.h>

#include "samptop/base/mem.h"
#include "samptop/base/text.h"

enum { RECENT_BITS = 11, RECENT_MODULES = 64 };

/* What an entry's offset is in. From OWNER_JIT on, that plus a `jit_serial`. */
enum {
	OWNER_NONE,
	OWNER_BINARY,
	/* A runtime's own file, in a process that is read and in one that is not. */
	OWNER_RUNTIME,
	OWNER_UNREAD_RUNTIME,
	OWNER_KERNEL,
	OWNER_FOREIGN,
	OWNER_JIT,
};
/* The index of the entry for addresses where nothing is mapped. */
enum { ENTRY_UNMAPPED };
#define KERNEL_GENERATION UINT64_MAX

/* The key ends before the code's `function`. */
struct address_entry {
	uint64_t owner;
	/* Has a reference to its binary, whose address therefore stays unique. */
	struct code_address code;
	/* Of the owner, when the code was named. */
	uint32_t version;
};

struct recent_address {
	uint64_t generation, address;
	uint32_t entry;
};

struct address_cache {
	struct task_table *tasks;
	struct names *names;
	bool functions_only;
	struct keyset entries;
	struct recent_address recent[1 << RECENT_BITS];
	uint32_t recent_modules[RECENT_MODULES];
};

static struct address_entry *entry_at(const struct address_cache *cache, uint32_t index)
{
	return keyset_item(&cache->entries, index);
}

/* Finds or adds an entry, and says whether it is yet to be named. */
static uint32_t get_entry(struct address_cache *cache, struct address_entry wanted,
			  bool *needs_name)
{
	uint32_t index = keyset_add(&cache->entries, &wanted, needs_name);
	struct address_entry *entry = entry_at(cache, index);

	if (*needs_name && wanted.code.binary)
		binary_ref(wanted.code.binary);
	*needs_name |= entry->version != wanted.version;
	if (*needs_name) {
		entry->version = wanted.version;
		entry->code.rule = RULE_NONE;
		entry->code.call_distance = CALL_UNREAD;
	}
	return index;
}

static bool is_string(const struct names *names, uint32_t id, const char *text)
{
	return strcmp(names_string(names, id), text ? text : "") == 0;
}

/* New addresses come from a few modules, which are cheaper to compare than to look up. */
static uint32_t add_module(struct address_cache *cache, const struct address_entry *entry,
			   const struct module_info *info)
{
	struct names *names = cache->names;
	uint64_t owner = entry->owner + (uintptr_t)entry->code.binary;
	uint32_t *id = &cache->recent_modules[hash_bytes(&owner, sizeof owner) % RECENT_MODULES];
	const struct module *known = names_module(names, *id);

	if (known->binary == info->binary && known->flags == info->flags &&
	    is_string(names, known->name, info->name) &&
	    is_string(names, known->path, info->path) &&
	    is_string(names, known->build_id, info->build_id) &&
	    is_string(names, known->advice, info->advice))
		return *id;
	struct module module = {
		.name = names_add_string(names, info->name),
		.path = names_add_string(names, info->path),
		.build_id = names_add_string(names, info->build_id),
		.advice = names_add_string(names, info->advice),
		.flags = info->flags,
		.binary = info->binary,
	};

	*id = names_add_module(names, &module);
	return *id;
}

static void name_entry(struct address_cache *cache, uint32_t index, const struct symbol *symbol,
		       uint32_t flags)
{
	struct address_entry *entry = entry_at(cache, index);
	struct function function = { add_module(cache, entry, &symbol->module),
				     names_add_string(cache->names, symbol->name),
				     flags | (symbol->unnamed ? FUNCTION_UNNAMED : 0),
				     .placeholder = symbol->placeholder };
	struct location location = { cache->functions_only ? 0 : symbol->offset,
				     names_add_function(cache->names, &function) };

	entry->code.function = location.function;
	/* A binary is named again once its debug file has come. An equal location from before that
	 * may have been found to have no line. */
	entry->code.location = entry->code.binary && !cache->functions_only
				       ? names_append(cache->names, NAMES_LOCATIONS, &location, 1)
				       : names_add_location(cache->names, &location);
}

static void name_in_runtime(struct address_cache *cache, uint32_t index, struct symbol *symbol,
			    const struct process_runtime *runtime)
{
	if (runtime->problem)
		symbol->module.advice = runtime->problem;
	name_entry(cache, index, symbol, FUNCTION_INTERPRETER);
}

static uint32_t find_in_binary(struct address_cache *cache, const struct sampled_thread *thread,
			       const struct mapping *mapping, uint64_t address)
{
	struct code_address code = { address - mapping->bias, mapping->binary };
	struct symbol symbol;
	bool needs_name;

	binary_load(code.binary,
		    &(struct binary_user){ thread->process->pid, thread->tid, mapping->range.start,
					   mapping->range.end, thread->process->parent_pid });
	const struct process_runtime *runtime = &thread->process->runtime;
	uint64_t owner = runtime->binary != code.binary ? OWNER_BINARY
			 : runtime->problem             ? OWNER_UNREAD_RUNTIME
							: OWNER_RUNTIME;
	struct address_entry wanted = { owner, code, binary_version(code.binary) };
	uint32_t index = get_entry(cache, wanted, &needs_name);

	if (needs_name) {
		binary_symbol(code.binary, code.offset, &symbol);
		if (owner == OWNER_BINARY)
			name_entry(cache, index, &symbol, 0);
		else
			name_in_runtime(cache, index, &symbol, runtime);
	}
	return index;
}

/* Code in a file may be a compiler's too, unless that is an ELF file. */
static bool is_jit_code(const struct mapping *mapping)
{
	int failure = mapping->binary ? binary_failure(mapping->binary) : ENOENT;

	return failure == ENOEXEC || (failure && mapping->may_be_jit);
}

static struct code_address *find_in_jit(struct address_cache *cache,
					const struct sampled_thread *thread,
					const struct mapping *mapping, uint64_t address)
{
	uint32_t version = tasks_update_jit_code(cache->tasks, thread);
	struct jit_code *jit = thread->process->jit;
	struct address_entry wanted = { OWNER_JIT + thread->process->jit_serial,
					{ address },
					version };
	struct symbol symbol;
	bool needs_name;
	uint32_t index = get_entry(cache, wanted, &needs_name);

	if (needs_name) {
		jit_code_symbol(jit, address, &symbol);
		if (symbol.unnamed && mapping->binary)
			binary_symbol(mapping->binary, address - mapping->bias, &symbol);
		if (symbol.unnamed)
			symbol.placeholder =
				jit_code_placeholder(jit, address, &cache->tasks->last_placeholder);
		const struct process_runtime *runtime = &thread->process->runtime;
		AUTO_FREE char *advice = NULL;

		if (symbol.module.advice && runtime->problem && runtime->ops->step)
			symbol.module.advice = advice =
				str_format("%s (%s)", symbol.module.advice, runtime->problem);
		bool is_stub = process_runtime_has_scripts(runtime) &&
			       text_starts_with(symbol.name, runtime->ops->perf_map_stubs);

		name_entry(cache, index, &symbol, is_stub ? FUNCTION_INTERPRETER : 0);
	}
	return &entry_at(cache, index)->code;
}

static struct recent_address *recent_slot(struct address_cache *cache, uint64_t generation,
					  uint64_t address)
{
	uint64_t hash = (address + (generation << 20)) * UINT64_C(0x9e3779b97f4a7c15);

	return &cache->recent[hash >> (64 - RECENT_BITS)];
}

struct code_address *address_cache_user(struct address_cache *cache, struct sampled_thread *thread,
					uint64_t address, bool ran)
{
	const struct process *process = thread->process;
	struct recent_address *recent = recent_slot(cache, process->generation, address);

	if (recent->address == address && recent->generation == process->generation)
		return &entry_at(cache, recent->entry)->code;
	struct mapping *mapping = ran || !process->has_space
					  ? tasks_find_mapping(cache->tasks, thread, address)
					  : address_space_find(process->space, address);

	if (!mapping)
		return &entry_at(cache, ENTRY_UNMAPPED)->code;
	mapping->used = true;
	uint32_t index =
		mapping->binary ? find_in_binary(cache, thread, mapping, address) : ENTRY_UNMAPPED;

	/* JIT code changes with no record to tell of it, so it is never among the recent. */
	if (is_jit_code(mapping))
		return find_in_jit(cache, thread, mapping, address);
	*recent = (struct recent_address){ process->generation, address, index };
	return &entry_at(cache, index)->code;
}

struct code_address *address_cache_kernel(struct address_cache *cache, uint64_t address)
{
	struct recent_address *recent = recent_slot(cache, KERNEL_GENERATION, address);

	if (recent->address == address && recent->generation == KERNEL_GENERATION)
		return &entry_at(cache, recent->entry)->code;
	struct kernel_symbolizer *kernel = binary_cache_kernel(cache->tasks->binaries);
	struct address_entry wanted = { OWNER_KERNEL,
					{ address },
					kernel_symbolizer_version(kernel) };
	struct symbol symbol;
	bool needs_name;
	uint32_t index = get_entry(cache, wanted, &needs_name);

	if (needs_name) {
		kernel_symbolizer_find(kernel, address, &symbol);
		name_entry(cache, index, &symbol, 0);
	}
	*recent = (struct recent_address){ KERNEL_GENERATION, address, index };
	return &entry_at(cache, index)->code;
}

struct code_address *address_cache_foreign(struct address_cache *cache)
{
	bool needs_name;
	uint32_t index = get_entry(cache, (struct address_entry){ OWNER_FOREIGN }, &needs_name);

	if (needs_name)
		name_entry(cache, index,
			   &(struct symbol){ { .name = "[guest]" }, "[guest]", .unnamed = true },
			   0);
	return &entry_at(cache, index)->code;
}

void address_cache_refresh(struct address_cache *cache)
{
	memset(cache->recent, 0, sizeof cache->recent);
}

size_t address_cache_bytes(const struct address_cache *cache)
{
	return cache->entries.count * sizeof(struct address_entry);
}

struct address_cache *address_cache_new(struct task_table *tasks, struct names *names,
					bool functions_only)
{
	struct address_cache *cache = mem_new(1, sizeof *cache);
	bool needs_name;

	cache->tasks = tasks;
	cache->names = names;
	cache->functions_only = functions_only;
	keyset_init(&cache->entries, offsetof(struct address_entry, code.function),
		    sizeof(struct address_entry));
	get_entry(cache, (struct address_entry){ OWNER_NONE }, &needs_name);
	return cache;
}

void address_cache_free(struct address_cache *cache)
{
	for (uint32_t i = 0; i < cache->entries.count; i++)
		binary_unref(entry_at(cache, i)->code.binary);
	keyset_deinit(&cache->entries);
	free(cache);
}
