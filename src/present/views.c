#include "samptop/present/views.h"

#include <strings.h>

static const char *const owner_names[] = { "User", "Command" };
const struct strlist owner_columns = { (char **)owner_names, ARRAY_SIZE(owner_names) };

/* clang-format off */
#define THREAD(...) { "Thread", 11, 24, 15, .text = row_thread_text, __VA_ARGS__ }
#define FUNCTION(...) { "Function", 22, 90, 37, .text = row_function_text, __VA_ARGS__ }
#define LINE(...) { "Line", 16, 36, 18, .spelling = "File", .text = row_line_text, __VA_ARGS__ }
#define CGROUP(...) { "Cgroup", 30, 120, 40, .text = row_cgroup_text, __VA_ARGS__ }
#define MODULE(how_much) { "Module", 14, 32, 13, how_much, .optional = true }
#define INLINED { "Inlined", 18, 90, 24, .optional = true, .text = row_inlined_text }
#define CALL(title) { title, 30, 90, 37, .spelling = "Function", .text = row_frame_text }

static const struct table_view views[] = {
	{ "overview", BY_THREAD_NAME | BY_FUNCTION, 0,
	  { THREAD(), FUNCTION(), INLINED, MODULE(NAME_USEFUL) }, 'o' },
	{ "programs", BY_PROGRAM, 'p',
	  { { "Program", 20, 40, .spelling = "Process", .text = row_program_text } }, 'r' },
	{ "processes", BY_PROCESS, 't',
	  { { "PID", 7, 7 }, { "User", 8, 16, 0, NAME_NEEDED, .optional = true },
	    { "Process", 15, 24 }, { "Command", 24, 120, 35, NAME_NEEDED, .optional = true,
				     .text = row_command_text } }, 'p', &owner_columns },
	{ "threads", BY_THREAD, 'f',
	  { { "TID", 7, 7 }, { "Thread", 15, 24 }, { "Process", 15, 24, 0, NAME_USEFUL },
	    { "PID", 7, 7, 0, NAME_SPARE } }, 't' },
	{ "modules", BY_MODULE, 'f', { { "Module", 28, 60 } }, 'm' },
	{ "functions", BY_FUNCTION, 0, { FUNCTION(), INLINED, MODULE(NAME_USEFUL) }, 'f' },
	{ "lines", BY_LINE | BY_FUNCTION, 0,
	  { LINE(), FUNCTION(), INLINED, MODULE(NAME_SPARE) }, 'l' },
	{ "cpus", BY_CPU, 'o', { { "CPU", 4, 4 } }, 'c' },
	{ "Cgroups", BY_CGROUP, 'p', { CGROUP() }, 'C' },
};

const struct table_view kernel_view = { "in the kernel", BY_FUNCTION, 0, { FUNCTION() } };
const struct table_view any_keys_view = { "rows", 0, 0,
	{ { "CPU", 4, 4, .optional = true }, CGROUP(.optional = true),
	  { "PID", 7, 7, .optional = true }, { "Process", 10, 24, .optional = true },
	  { "TID", 7, 7, .optional = true }, THREAD(.optional = true), LINE(.optional = true),
	  FUNCTION(.optional = true), INLINED, MODULE(NAME_NEEDED) } };

const struct name_column reason_column =
	{ "Reason", 9, 9, .optional = true, .text = row_reason_text };
const struct name_column holder_column =
	{ "Holder", 8, 15, 0, NAME_NEEDED, .optional = true, .text = row_holder_text };

const struct table_view source_view =
	{ "source", BY_LINE | BY_FUNCTION, 0, { { " Line  Source", 44, 200, 55, .blank = true } } };
const struct table_view assembly_view = { "assembly", BY_INSTRUCTION | BY_FUNCTION, 0,
	{ { "Instructions", 50, 200, 60, .blank = true } } };
static const struct table_view instructions_view = { "instructions",
	BY_INSTRUCTION | BY_LINE | BY_FUNCTION, 0,
	{ { "Address", 9, 18 }, { "Instruction", 24, 60, 28 }, FUNCTION() } };
static const struct table_view hosts_view = { "hosts", BY_HOST, 'p', { { "Host", 20, 64 } } };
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
		if (views[i].key == key)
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
		return view_for_key(
			keys & (BY_THREAD | BY_THREAD_NAME | BY_PROCESS | BY_PROGRAM) ? 'o' : 'f');
	for (size_t i = 1; i < ARRAY_SIZE(views); i++)
		if (views[i].keys & keys)
			return &views[i];
	return keys & BY_HOST ? &hosts_view : &views[0];
}

bool table_view_has_name(const struct table_view *view, const char *title)
{
	for (size_t i = 0; i < VIEW_MAX_NAMES && view->names[i].title; i++)
		if (strcasecmp(view->names[i].title, title) == 0)
			return true;
	return false;
}
