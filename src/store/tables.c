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
