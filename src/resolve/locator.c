/* Two caches stand before the symbol tables. The first is by address in one view of a process, and
 * lasts an interval. The second is by offset in a binary, so that it serves every process that
 * maps the binary, and lasts as long as the names. */
#include "locator.h"

#include <string.h>

#include "samptop/base/mem.h"

enum { RECENT_BITS = 11, RECENT_MODULES = 64 };

/* A program with more than a few hot places has very many, and growing by steps copies them all. */
enum { FEW_PLACES = 2048, MANY_PLACES = 32768 };

/* An owner is the address of a binary, or one of these, or a process's view with OWNER_JIT. */
enum { OWNER_NONE, OWNER_KERNEL, OWNER_FOREIGN };
#define OWNER_JIT (UINT64_C(1) << 63)
#define KERNEL_VIEW UINT64_MAX

struct recent {
	uint64_t view, address;
	uint32_t place, round;
};

struct locator {
	struct tasks *tasks;
	struct names *names;
	struct keyset places;
	/* References that keep an owner's address from being used again for another binary. */
	struct keyset binaries;
	/* Only entries of this round count. */
	struct recent recent[1 << RECENT_BITS];
	uint32_t round;
	uint32_t recent_modules[RECENT_MODULES];
};

static struct place *place_at(const struct locator *locator, uint32_t index)
{
	return keyset_item(&locator->places, index);
}

/* Finds or adds a place, and says whether it is yet to be named. */
static uint32_t get_place(struct locator *locator, struct place_key key, uint32_t version,
			  bool *stale)
{
	if (locator->places.count == FEW_PLACES)
		keyset_reserve(&locator->places, MANY_PLACES);
	uint32_t index = keyset_add(&locator->places, &key, stale);
	struct place *place = place_at(locator, index);

	*stale |= place->version != version;
	if (*stale)
		*place = (struct place){ .key = key, .version = version };
	return index;
}

static bool is_string(const struct names *names, uint32_t id, const char *text)
{
	return strcmp(names_string(names, id), text ? text : "") == 0;
}

/* New places come in runs from a few modules, which are cheaper to compare than to look up. */
static uint32_t add_module(struct locator *locator, uint64_t owner, const struct module_info *info)
{
	struct names *names = locator->names;
	uint32_t *id = &locator->recent_modules[hash_bytes(&owner, sizeof owner) % RECENT_MODULES];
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

static void name_place(struct locator *locator, uint32_t index, const struct symbol *symbol)
{
	struct names *names = locator->names;
	struct place *place = place_at(locator, index);
	struct symbol_cache_slot own = { 0 }, *note = symbol->note ? symbol->note : &own;
	uint32_t serial = (uint32_t)names_serial(names);
	uint32_t module = add_module(locator, place->key.owner, &symbol->module);

	if (note->names != serial || note->module != module) {
		struct function function = { module, names_add_string(names, symbol->name),
					     symbol->unnamed ? FUNCTION_UNNAMED : 0 };

		*note = (struct symbol_cache_slot){ serial, module,
						    names_add_function(names, &function) };
	}
	place->function = note->function;
	place->offset = symbol->offset;
}

static uint32_t locate_in_binary(struct locator *locator, const struct thread *thread,
				 const struct mapping *mapping, uint64_t address)
{
	struct binary *binary = mapping->binary;
	struct place_key key = { (uintptr_t)binary,
				 address - mapping->start + mapping->file_offset };
	struct symbol symbol;
	bool stale, added;

	binary_load(binary,
		    &(struct binary_user){ thread->process->pid, thread->tid, mapping->start,
					   mapping->end, thread->process->parent_pid });
	binary_prefetch(binary, key.offset);
	uint32_t index = get_place(locator, key, binary_version(binary), &stale);

	if (!stale)
		return index;
	keyset_add(&locator->binaries, &binary, &added);
	place_at(locator, index)->binary = added ? binary_ref(binary) : binary;
	binary_symbol(binary, key.offset, &symbol);
	name_place(locator, index, &symbol);
	return index;
}

static uint32_t locate_in_jit(struct locator *locator, const struct thread *thread,
			      uint64_t address)
{
	struct process *process = thread->process;

	if (!process->perf_map) {
		process->perf_map = perf_map_new();
		process->perf_map_view = ++locator->tasks->last_view;
	}
	struct perf_map *map = process->perf_map;
	uint32_t version = perf_map_update(map, tasks_proc(locator->tasks, thread), process->name);
	struct place_key key = { OWNER_JIT | process->perf_map_view, address };
	bool stale;
	uint32_t index = get_place(locator, key, version, &stale);

	if (!stale)
		return index;
	uint64_t start = address;
	AUTO_FREE char *name = perf_map_find(map, address, &start);

	name_place(locator, index,
		   &(struct symbol){ .module = { .name = "[jit]",
						 .path = perf_map_path(map),
						 .advice = perf_map_advice(map),
						 .flags = MODULE_JIT },
				     .name = name ? name : "[jit]",
				     .unnamed = !name,
				     .offset = address - start });
	return index;
}

static struct recent *recent_slot(struct locator *locator, uint64_t view, uint64_t address)
{
	uint64_t hash = (address + (view << 20)) * UINT64_C(0x9e3779b97f4a7c15);

	return &locator->recent[hash >> (64 - RECENT_BITS)];
}

static bool is_recent(const struct locator *locator, const struct recent *recent, uint64_t view,
		      uint64_t address)
{
	return recent->address == address && recent->view == view &&
	       recent->round == locator->round;
}

static bool is_named(const struct locator *locator, const struct place *place)
{
	return !(names_function(locator->names, place->function)->flags & FUNCTION_UNNAMED);
}

struct place *locator_user(struct locator *locator, struct thread *thread, uint64_t address,
			   bool ran)
{
	const struct process *process = thread->process;
	struct recent *recent = recent_slot(locator, process->view, address);

	if (is_recent(locator, recent, process->view, address))
		return place_at(locator, recent->place);
	struct mapping *mapping = ran || !process->has_space
					  ? tasks_find_mapping(locator->tasks, thread, address)
					  : space_find(process->space, address);

	if (!mapping)
		return place_at(locator, 0);
	mapping->used = true;
	/* JIT code changes with no record to tell of it, so it stays out of the first cache. */
	if (mapping->may_be_jit) {
		uint32_t index = locate_in_jit(locator, thread, address);

		if (!mapping->binary || is_named(locator, place_at(locator, index)))
			return place_at(locator, index);
	}
	if (!mapping->binary)
		return place_at(locator, 0);
	*recent = (struct recent){ process->view, address,
				   locate_in_binary(locator, thread, mapping, address),
				   locator->round };
	return place_at(locator, recent->place);
}

struct place *locator_kernel(struct locator *locator, uint64_t address)
{
	struct recent *recent = recent_slot(locator, KERNEL_VIEW, address);

	if (is_recent(locator, recent, KERNEL_VIEW, address))
		return place_at(locator, recent->place);
	struct binary_cache *binaries = locator->tasks->binaries;
	struct symbol symbol;
	bool stale;
	uint32_t index = get_place(locator, (struct place_key){ OWNER_KERNEL, address },
				   binary_cache_kernel_version(binaries), &stale);

	if (stale) {
		binary_cache_kernel_symbol(binaries, address, &symbol);
		name_place(locator, index, &symbol);
	}
	*recent = (struct recent){ KERNEL_VIEW, address, index, locator->round };
	return place_at(locator, index);
}

struct place *locator_foreign(struct locator *locator)
{
	bool stale;
	uint32_t index = get_place(locator, (struct place_key){ OWNER_FOREIGN }, 0, &stale);

	if (stale)
		name_place(locator, index,
			   &(struct symbol){ { .name = "[guest]" }, "[guest]", .unnamed = true });
	return place_at(locator, index);
}

uint32_t locator_location(struct locator *locator, struct place *place)
{
	if (place->location || !place->function)
		return place->location;
	/* Made-up names stand for many places, and JIT code is named again as its map grows. */
	bool unique =
		place->binary || (place->key.owner == OWNER_KERNEL && is_named(locator, place));
	struct location location = { place->offset, place->function };

	place->location = unique ? names_append(locator->names, NAMES_LOCATIONS, &location, 1)
				 : names_add_location(locator->names, &location);
	return place->location;
}

void locator_refresh(struct locator *locator)
{
	locator->round++;
}

static void drop_places(struct locator *locator)
{
	for (uint32_t i = 0; i < locator->binaries.count; i++)
		binary_unref(*(struct binary **)keyset_item(&locator->binaries, i));
	keyset_deinit(&locator->binaries);
	keyset_deinit(&locator->places);
}

void locator_use_names(struct locator *locator, struct names *names)
{
	drop_places(locator);
	locator_refresh(locator);
	locator->names = names;
	memset(locator->recent_modules, 0, sizeof locator->recent_modules);
	keyset_add(&locator->places, &(struct place_key){ OWNER_NONE }, NULL);
}

size_t locator_bytes(const struct locator *locator)
{
	return locator->places.count * sizeof(struct place);
}

struct locator *locator_new(struct tasks *tasks)
{
	struct locator *locator = mem_new(1, sizeof *locator);

	locator->tasks = tasks;
	keyset_init(&locator->places, sizeof(struct place_key), sizeof(struct place));
	keyset_init(&locator->binaries, sizeof(struct binary *), sizeof(struct binary *));
	return locator;
}

void locator_free(struct locator *locator)
{
	if (!locator)
		return;
	drop_places(locator);
	free(locator);
}
