#include "tables.h"

const struct shape table_shapes[NAMES_TABLE_COUNT] = {
	[NAMES_TASKS] = { sizeof(struct task),
			  5,
			  { FIELD(struct task, pid, true, -1), FIELD(struct task, tid, true, -1),
			    FIELD(struct task, process, false, NAMES_STRINGS),
			    FIELD(struct task, thread, false, NAMES_STRINGS),
			    FIELD(struct task, cgroup, false, NAMES_STRINGS) } },
	[NAMES_MODULES] = { sizeof(struct module),
			    5,
			    { FIELD(struct module, name, false, NAMES_STRINGS),
			      FIELD(struct module, path, false, NAMES_STRINGS),
			      FIELD(struct module, build_id, false, NAMES_STRINGS),
			      FIELD(struct module, advice, false, NAMES_STRINGS),
			      FIELD(struct module, flags, false, -1) } },
	[NAMES_FUNCTIONS] = { sizeof(struct function),
			      3,
			      { FIELD(struct function, module, false, NAMES_MODULES),
				FIELD(struct function, name, true, NAMES_STRINGS),
				FIELD(struct function, flags, false, -1) } },
	[NAMES_LOCATIONS] = { sizeof(struct location),
			      2,
			      { FIELD(struct location, function, true, NAMES_FUNCTIONS),
				FIELD(struct location, offset, true, -1) } },
	[NAMES_STACKS] = { sizeof(struct stack),
			   2,
			   { FIELD(struct stack, caller, true, NAMES_STACKS),
			     FIELD(struct stack, function, false, NAMES_FUNCTIONS) } },
};

const struct shape line_shape = {
	sizeof(struct line_row),
	3,
	{ FIELD(struct line_row, location, true, NAMES_LOCATIONS),
	  FIELD(struct line_row, file, true, NAMES_STRINGS),
	  FIELD(struct line_row, line, true, -1) },
};

const void *table_row(const struct names *names, enum names_table table, uint32_t id)
{
	switch (table) {
	case NAMES_TASKS:
		return names_task(names, id);
	case NAMES_MODULES:
		return names_module(names, id);
	case NAMES_FUNCTIONS:
		return names_function(names, id);
	case NAMES_LOCATIONS:
		return names_location(names, id);
	case NAMES_STACKS:
		return names_stack(names, id);
	default:
		return names_string(names, id);
	}
}

void table_add_row(struct names *names, enum names_table table, const void *row)
{
	switch (table) {
	case NAMES_TASKS:
		names_add_task(names, row);
		break;
	case NAMES_MODULES:
		names_add_module(names, row);
		break;
	case NAMES_FUNCTIONS:
		names_add_function(names, row);
		break;
	case NAMES_LOCATIONS:
		names_add_location(names, row);
		break;
	case NAMES_STACKS:
		names_add_stack(names, row);
		break;
	default:
		names_add_string(names, row);
	}
}
