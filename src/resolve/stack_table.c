/* Once a frame is new, so are all that it calls. So most stacks directly follow their caller's in
 * the names, and are found there. Only the others take memory in an index. */
#include "stack_table.h"

#include <string.h>
#include <sys/param.h>

struct stack_branch {
	struct stack stack;
	uint32_t id;
};

static uint32_t find_or_add(struct stack_table *table, struct stack stack)
{
	uint32_t next = stack.caller + 1;

	if (next == names_count(table->names, NAMES_STACKS))
		return names_append(table->names, NAMES_STACKS, &stack, 1);
	if (memcmp(names_stack(table->names, next), &stack, sizeof stack) == 0)
		return next;
	bool added;
	uint32_t index = keyset_add(&table->branches, &stack, &added);
	struct stack_branch *branch = keyset_item(&table->branches, index);

	if (added)
		branch->id = names_append(table->names, NAMES_STACKS, &stack, 1);
	return branch->id;
}

static uint32_t cut_off_root(struct stack_table *table)
{
	struct function marker = { .name = names_add_string(table->names, "[cut off]"),
				   .flags = FUNCTION_CUT_OFF };

	return find_or_add(table,
			   (struct stack){ .function = names_add_function(table->names, &marker) });
}

uint32_t stack_table_add(struct stack_table *table, const struct chain_frame *frames, size_t count,
			 bool whole)
{
	uint32_t stack = whole ? 0 : cut_off_root(table), call_site = 0;

	for (size_t i = whole ? count : MIN(count, NAMES_MAX_STACK_DEPTH - 1); i-- > 0;) {
		stack = find_or_add(table, (struct stack){ stack, frames[i].function, call_site });
		call_site = frames[i].location;
	}
	return stack;
}

void stack_table_init(struct stack_table *table, struct names *names)
{
	*table = (struct stack_table){ .names = names };
	keyset_init(&table->branches, sizeof(struct stack), sizeof(struct stack_branch));
}

void stack_table_deinit(struct stack_table *table)
{
	keyset_deinit(&table->branches);
}

size_t stack_table_bytes(const struct stack_table *table)
{
	return table->branches.count * sizeof(struct stack_branch);
}
