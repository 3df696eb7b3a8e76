/* libdw's own dwarf_getscopes() searches the whole unit for every address, and overlooks functions
 * in namespaces and classes. So each unit is indexed once, and each function is read once for all
 * its addresses. */
#include "dwarf_inlines.h"

#include <dwarf.h>

#include "dwarf_names.h"
#include "samptop/base/mem.h"
#include "samptop/model/names.h"

/* For one function. Every address takes a pass over its ranges. */
enum { MAX_RANGES = 1 << 18, MAX_NESTING = 2 * NAMES_MAX_INLINE_DEPTH };
#define NO_INSTANCE UINT32_MAX

/* One copy of an inlined function. */
struct instance {
	Dwarf_Die die;
	uint32_t caller, depth;
	/* Its name is NULL until an address needs it. */
	struct dwarf_inline call;
};

struct instance_range {
	uint64_t start, end;
	uint32_t instance;
};

struct dwarf_inlines {
	struct dwarf_scopes *scopes;
	struct dwarf_names names;
	/* The entry of the function that was asked about last, and all that is inlined into it,
	 * callers first. */
	const void *function;
	VEC(struct instance) instances;
	/* The last entry that was read. A forged DW_AT_sibling may lead back to those before it. */
	Dwarf_Off read_up_to;
	VEC(struct instance_range) ranges;
	struct dwarf_inline found[NAMES_MAX_INLINE_DEPTH];
};

static uint32_t add_instance(struct dwarf_inlines *inlines, Dwarf_Die *die, uint32_t caller,
			     uint32_t depth)
{
	uint32_t index = (uint32_t)inlines->instances.count;
	Dwarf_Addr base, start, end;

	vec_push(&inlines->instances, (struct instance){ *die, caller, depth });
	for (ptrdiff_t at = 0; inlines->ranges.count < MAX_RANGES &&
			       (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		vec_push(&inlines->ranges, (struct instance_range){ start, end, index });
	return index;
}

static void read_instances(struct dwarf_inlines *inlines, Dwarf_Die *parent, uint32_t caller,
			   unsigned nesting)
{
	uint32_t depth = caller == NO_INSTANCE ? 0 : inlines->instances.items[caller].depth;
	Dwarf_Die die;

	if (depth == NAMES_MAX_INLINE_DEPTH || nesting == MAX_NESTING ||
	    dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (dwarf_dieoffset(&die) <= inlines->read_up_to)
			return;
		inlines->read_up_to = dwarf_dieoffset(&die);
		if (tag == DW_TAG_inlined_subroutine)
			read_instances(inlines, &die,
				       add_instance(inlines, &die, caller, depth + 1), nesting + 1);
		else if (dwarf_tag_is_block(tag))
			read_instances(inlines, &die, caller, nesting + 1);
	} while (inlines->instances.count < MAX_RANGES && dwarf_siblingof(&die, &die) == 0);
}

static void describe(struct dwarf_inlines *inlines, Dwarf_Die *unit, struct instance *instance)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	instance->call.name = dwarf_names_get(&inlines->names, &instance->die);
	if (dwarf_formudata(dwarf_attr(&instance->die, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_formudata(dwarf_attr(&instance->die, DW_AT_call_line, &attribute), &line) != 0 ||
	    !line || line > INT32_MAX || dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return;
	instance->call.file = dwarf_filesrc(files, file, NULL, NULL);
	instance->call.line = instance->call.file ? (uint32_t)line : 0;
}

/* An instance's ranges need not lie within its caller's, so no search can go down from the top. */
static uint32_t innermost_at(const struct dwarf_inlines *inlines, uint64_t address)
{
	for (size_t i = inlines->ranges.count; i--;) {
		const struct instance_range *range = &inlines->ranges.items[i];

		if (range->start <= address && address < range->end)
			return range->instance;
	}
	return NO_INSTANCE;
}

const struct dwarf_inline *dwarf_inlines_find(struct dwarf_inlines *inlines, Dwarf_Die *unit,
					      uint64_t address, size_t *count)
{
	Dwarf_Die function;

	*count = 0;
	if (!dwarf_scopes_function_at(inlines->scopes, unit, address, &function))
		return inlines->found;
	if (function.addr != inlines->function) {
		inlines->function = function.addr;
		inlines->instances.count = inlines->ranges.count = 0;
		inlines->read_up_to = 0;
		read_instances(inlines, &function, NO_INSTANCE, 0);
	}
	for (uint32_t at = innermost_at(inlines, address); at != NO_INSTANCE; ++*count) {
		struct instance *instance = &inlines->instances.items[at];

		if (!instance->call.name)
			describe(inlines, unit, instance);
		inlines->found[instance->depth - 1] = instance->call;
		at = instance->caller;
	}
	return inlines->found;
}

const char *dwarf_inlines_function(struct dwarf_inlines *inlines, Dwarf_Die *unit, uint64_t address,
				   uint64_t *start, uint64_t *size)
{
	Dwarf_Addr base, end;
	Dwarf_Die function;

	if (!dwarf_scopes_function_at(inlines->scopes, unit, address, &function))
		return NULL;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, start, &end)) > 0;) {
		*size = end - *start;
		/* One with split DWARF, or made up by the compiler, may have no name. */
		if (address - *start < *size)
			return dwarf_diename(&function)
				       ? dwarf_names_get(&inlines->names, &function)
				       : NULL;
	}
	return NULL;
}

struct dwarf_inlines *dwarf_inlines_new(uint64_t code_start)
{
	struct dwarf_inlines *inlines = mem_new(1, sizeof *inlines);

	inlines->scopes = dwarf_scopes_new(code_start);
	dwarf_names_init(&inlines->names, inlines->scopes);
	return inlines;
}

void dwarf_inlines_free(struct dwarf_inlines *inlines)
{
	if (!inlines)
		return;
	dwarf_names_deinit(&inlines->names);
	dwarf_scopes_free(inlines->scopes);
	vec_deinit(&inlines->instances);
	vec_deinit(&inlines->ranges);
	free(inlines);
}
