#include "samptop/present/views.h"

/* clang-format off */
#define FUNCTION { "Function", 22, 90, 28, .text = row_function_text }
#define MODULE(how_much) { "Module", 14, 32, 13, how_much, .modest = true }
#define INLINED { "Inlined", 18, 90, 24, .optional = true, .text = row_inlined_text }
#define CALL(title) { title, 30, 90, 36, .spelling = "Function", .text = row_frame_text }

static const struct table_view views[] = {
	{ "overview", BY_THREAD_NAME | BY_FUNCTION, 0,
	  { { "Thread", 11, 19, 15, .modest = true, .text = row_thread_text }, FUNCTION, INLINED,
	    MODULE(NAME_SPARE) } },
	{ "processes", BY_PROCESS, 't', { { "PID", 7, 7 }, { "Process", 15, 24 } } },
	{ "threads", BY_THREAD, 'f',
	  { { "TID", 7, 7 }, { "Thread", 15, 19, .text = row_thread_text },
	    { "Process", 15, 24, 0, NAME_USEFUL }, { "PID", 7, 7, 0, NAME_SPARE } } },
	{ "modules", BY_MODULE, 'f', { { "Module", 28, 60 } } },
	{ "functions", BY_FUNCTION, 0, { FUNCTION, INLINED, MODULE(NAME_USEFUL) } },
	{ "lines", BY_LINE | BY_FUNCTION, 0,
	  { { "Line", 16, 36, 18, .modest = true, .spelling = "File", .text = row_line_text },
	    FUNCTION, INLINED, MODULE(NAME_SPARE) } },
	{ "cpus", BY_CPU, 'o', { { "CPU", 4, 4 } } },
	{ "Cgroups", BY_CGROUP, 'p', { { "Cgroup", 30, 120, 40, .text = row_cgroup_text } } },
};

const struct name_column reason_column =
	{ "Reason", 9, 9, .modest = true, .text = row_reason_text };
const struct name_column holder_column = { "Holder", 8, 15, .text = row_holder_text };

const struct table_view source_view =
	{ "source", BY_LINE | BY_FUNCTION, 0, { { " Line  Source", 44, 200, 55, .blank = true } } };
const struct table_view assembly_view = { "assembly", BY_INSTRUCTION | BY_FUNCTION, 0,
	{ { "Instructions", 50, 200, 60, .blank = true } } };
static const struct table_view instructions_view = { "instructions",
	BY_INSTRUCTION | BY_LINE | BY_FUNCTION, 0,
	{ { "Address", 9, 18, .modest = true }, { "Instruction", 24, 60, 28 }, FUNCTION } };
const struct table_view callers_view =
	{ "calls", BY_FUNCTION | BY_INLINED, 0, { CALL("Called by"), MODULE(NAME_SPARE) } };
const struct table_view callees_view =
	{ "calls", BY_FUNCTION | BY_INLINED, 0, { CALL("Calls"), MODULE(NAME_SPARE) } };
const struct table_view flame_view = { "flame graph", BY_FUNCTION };
const struct table_view inverted_flame_view = { "inverted flame graph", BY_FUNCTION };
const struct table_view tree_view =
	{ "call tree", BY_FUNCTION, 0, { { "Function > callees", 44, 200, 55, .blank = true } } };
const struct table_view inverted_tree_view =
	{ "inverted call tree", BY_FUNCTION, 0, { { "Function < callers", 44, 200, 55, .blank = true } } };
/* clang-format on */

const struct table_view *view_at(size_t index)
{
	return index < ARRAY_SIZE(views) ? &views[index] : NULL;
}

const struct table_view *view_for_key(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (views[i].name[0] == key)
			return &views[i];
	return NULL;
}

const struct table_view *view_for_keys(unsigned keys)
{
	if (keys & BY_INSTRUCTION)
		return &instructions_view;
	if (keys & BY_LINE)
		return view_for_key('l');
	if (keys & (BY_FUNCTION | BY_INLINED))
		return view_for_key(keys & (BY_THREAD | BY_THREAD_NAME | BY_PROCESS) ? 'o' : 'f');
	for (size_t i = 1; i < ARRAY_SIZE(views); i++)
		if (views[i].keys & keys)
			return &views[i];
	return &views[0];
}
