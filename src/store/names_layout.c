#include "names_layout.h"

/* clang-format off */
const struct row_layout table_layouts[NAMES_TABLE_COUNT] = {
	[NAMES_TASKS] = { sizeof(struct task), {
		{ MEMBER(struct task, pid), .delta = true },
		{ MEMBER(struct task, tid), .delta = true },
		{ MEMBER(struct task, process), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct task, thread), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct task, cgroup), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct task, user), POINTS_INTO(NAMES_STRINGS),
		  .section = SECTION_COMMANDS },
		{ MEMBER(struct task, command), POINTS_INTO(NAMES_STRINGS),
		  .section = SECTION_COMMANDS },
	} },
	[NAMES_MODULES] = { sizeof(struct module), {
		{ MEMBER(struct module, name), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct module, path), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct module, build_id), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct module, advice), POINTS_INTO(NAMES_STRINGS) },
		{ MEMBER(struct module, flags) },
	} },
	[NAMES_FUNCTIONS] = { sizeof(struct function), {
		{ MEMBER(struct function, module), POINTS_INTO(NAMES_MODULES) },
		{ MEMBER(struct function, name), POINTS_INTO(NAMES_STRINGS), .delta = true },
		{ MEMBER(struct function, flags) },
		{ MEMBER(struct function, placeholder), .delta = true,
		  .section = SECTION_PLACEHOLDERS },
	} },
	[NAMES_LOCATIONS] = { sizeof(struct location), {
		{ MEMBER(struct location, function), POINTS_INTO(NAMES_FUNCTIONS), .delta = true },
		{ MEMBER(struct location, offset), .delta = true },
	} },
	[NAMES_STACKS] = { sizeof(struct stack), {
		{ MEMBER(struct stack, caller), POINTS_INTO(NAMES_STACKS), .delta = true },
		{ MEMBER(struct stack, function), POINTS_INTO(NAMES_FUNCTIONS) },
	} },
	[NAMES_DETAILS] = { sizeof(struct detail), {
		{ MEMBER(struct detail, reason), POINTS_INTO(NAMES_STRINGS),
		  .section = SECTION_DETAILS },
		{ MEMBER(struct detail, holder), POINTS_INTO(NAMES_TASKS),
		  .section = SECTION_DETAILS },
		{ MEMBER(struct detail, call), POINTS_INTO(NAMES_STRINGS),
		  .section = SECTION_WAITS },
		{ MEMBER(struct detail, via), POINTS_INTO(NAMES_FUNCTIONS),
		  .section = SECTION_WAITS },
		{ MEMBER(struct detail, holder_state), POINTS_INTO(NAMES_STRINGS),
		  .section = SECTION_WAITS },
		{ MEMBER(struct detail, holder_function), POINTS_INTO(NAMES_FUNCTIONS),
		  .section = SECTION_WAITS },
		{ MEMBER(struct detail, flags), .section = SECTION_WAITS },
	}, SECTION_DETAILS },
};
/* clang-format on */

const struct row_layout line_layout = {
	sizeof(struct line_row),
	{
		{ MEMBER(struct line_row, location), POINTS_INTO(NAMES_LOCATIONS), .delta = true },
		{ MEMBER(struct line_row, file), POINTS_INTO(NAMES_STRINGS), .delta = true },
		{ MEMBER(struct line_row, line), .delta = true },
		{ MEMBER(struct line_row, inlined), .delta = true, .section = SECTION_INLINED },
	},
};

const struct row_layout inlined_call_layout = {
	sizeof(struct inlined_call),
	{
		{ MEMBER(struct inlined_call, caller), .delta = true, .section = SECTION_INLINED },
		{ MEMBER(struct inlined_call, name), POINTS_INTO(NAMES_STRINGS), .delta = true,
		  .section = SECTION_INLINED },
		{ MEMBER(struct inlined_call, file), POINTS_INTO(NAMES_STRINGS), .delta = true,
		  .section = SECTION_INLINED },
		{ MEMBER(struct inlined_call, line), .section = SECTION_INLINED },
	},
	SECTION_INLINED,
};

const struct row_layout call_layout = {
	sizeof(struct saved_call),
	{
		{ MEMBER(struct saved_call, caller_function), POINTS_INTO(NAMES_FUNCTIONS),
		  .delta = true, .section = SECTION_CALLS },
		{ MEMBER(struct saved_call, site), POINTS_INTO(NAMES_LOCATIONS), .delta = true,
		  .section = SECTION_CALLS },
		{ MEMBER(struct saved_call, callee), POINTS_INTO(NAMES_FUNCTIONS),
		  .section = SECTION_CALLS },
	},
	SECTION_CALLS,
};
