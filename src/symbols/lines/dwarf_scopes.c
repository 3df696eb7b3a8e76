#include "dwarf_scopes.h"

#include <sys/param.h>

#include "../elf/address_ranges.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"

/* The ranges are those of the whole file, whose functions may all point to one long list. */
enum { MAX_NESTING = 64, MAX_RANGES = 8 << 20 };
#define NO_SCOPE UINT32_MAX

/* Its members are the entries between the two offsets. */
struct scope {
	Dwarf_Off start, end;
	uint32_t parent;
};

struct unit_index {
	Dwarf_CU *unit;
	/* In the order of their offsets. */
	VEC(struct scope) scopes;
	/* A range's value is its function's scope. */
	struct address_ranges functions;
};

struct dwarf_scopes {
	uint64_t code_start;
	struct keyset units;
	size_t range_count;
};

static bool is_scope(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void add_code(struct dwarf_scopes *scopes, struct unit_index *index, Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; scopes->range_count < MAX_RANGES &&
			       (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;
	     scopes->range_count++)
		address_ranges_add(&index->functions, start, end - start, RANGE_PLAIN,
				   (uint32_t)index->scopes.count);
}

/* The children of `parent` lie in the scope `around`, and end at the offset `end`. Holding them to
 * that reads no entry twice, wherever a forged DW_AT_sibling points. */
static void add_members(struct dwarf_scopes *scopes, struct unit_index *index, Dwarf_Die *parent,
			uint32_t around, Dwarf_Off end, unsigned nesting)
{
	Dwarf_Die die, next;

	for (bool more = nesting < MAX_NESTING && dwarf_child(parent, &next) == 0; more;) {
		die = next;
		if (dwarf_dieoffset(&die) >= end)
			return;
		more = dwarf_siblingof(&next, &next) == 0;
		int tag = dwarf_tag(&die);
		struct scope scope = { dwarf_dieoffset(&die),
				       more ? MIN(dwarf_dieoffset(&next), end) : end, around };

		if (is_scope(tag)) {
			if (tag == DW_TAG_subprogram)
				add_code(scopes, index, &die);
			vec_push(&index->scopes, scope);
			add_members(scopes, index, &die, (uint32_t)index->scopes.count - 1,
				    scope.end, nesting + 1);
		} else if (dwarf_tag_is_block(tag)) {
			add_members(scopes, index, &die, around, scope.end, nesting + 1);
		}
	}
}

static const struct unit_index *index_of(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
	bool added;
	uint32_t number = keyset_add(&scopes->units, &die->cu, &added);
	struct unit_index *index = keyset_item(&scopes->units, number);
	Dwarf_Die unit;

	if (added && dwarf_diecu(die, &unit, NULL, NULL)) {
		index->functions.base = scopes->code_start;
		add_members(scopes, index, &unit, NO_SCOPE, UINT64_MAX, 0);
		address_ranges_sort(&index->functions);
	}
	return index;
}

static bool entry_of(const struct unit_index *index, uint32_t scope, Dwarf_Die *die)
{
	return dwarf_offdie(dwarf_cu_getdwarf(index->unit), index->scopes.items[scope].start, die);
}

bool dwarf_scopes_function_at(struct dwarf_scopes *scopes, Dwarf_Die *unit, uint64_t address,
			      Dwarf_Die *function)
{
	const struct unit_index *index = index_of(scopes, unit);
	const struct code_range *range = address_ranges_find(&index->functions, address);

	return range && entry_of(index, range->value, function);
}

bool dwarf_scopes_around(struct dwarf_scopes *scopes, Dwarf_Die *die, Dwarf_Die *scope)
{
	const struct unit_index *index = index_of(scopes, die);
	Dwarf_Off offset = dwarf_dieoffset(die);
	uint32_t low = 0, high = (uint32_t)index->scopes.count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (index->scopes.items[middle].start < offset)
			low = middle + 1;
		else
			high = middle;
	}
	uint32_t at = low ? low - 1 : NO_SCOPE;

	while (at != NO_SCOPE && index->scopes.items[at].end <= offset)
		at = index->scopes.items[at].parent;
	return at != NO_SCOPE && entry_of(index, at, scope);
}

struct dwarf_scopes *dwarf_scopes_new(uint64_t code_start)
{
	struct dwarf_scopes *scopes = mem_new(1, sizeof *scopes);

	scopes->code_start = code_start;
	keyset_init(&scopes->units, sizeof(Dwarf_CU *), sizeof(struct unit_index));
	return scopes;
}

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
	for (uint32_t i = 0; i < scopes->units.count; i++) {
		struct unit_index *index = keyset_item(&scopes->units, i);

		vec_deinit(&index->scopes);
		address_ranges_deinit(&index->functions);
	}
	keyset_deinit(&scopes->units);
	free(scopes);
}
