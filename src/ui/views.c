#include "views.h"

#include <inttypes.h>
#include <string.h>

#include "samptop/base/ellipsize.h"

enum { LABEL_WIDTH = 28 };

static const char *or_unknown(const char *name)
{
	return name ? name : "[unknown]";
}

static char *number_text(int64_t number)
{
	return number < 0 ? str_dup("-") : str_format("%" PRId64, number);
}

static char *with_thread_count(const char *name, const struct row_info *row, int width)
{
	AUTO_FREE char *mark =
		row->thread_count > 1 ? str_format("*%u", row->thread_count) : str_dup("");
	AUTO_FREE char *folded = ellipsize_middle(or_unknown(name), width - (int)strlen(mark));

	return str_format("%s%s", folded, mark);
}

static char *thread_text(const struct row_info *row, int width)
{
	return with_thread_count(row->thread, row, width);
}

static char *process_text(const struct row_info *row, int width)
{
	return ellipsize_middle(or_unknown(row->process), width);
}

static char *pid_text(const struct row_info *row, int width)
{
	(void)width;
	return number_text(row->pid);
}

static char *tid_text(const struct row_info *row, int width)
{
	(void)width;
	return number_text(row->tid);
}

static char *cpu_text(const struct row_info *row, int width)
{
	(void)width;
	return number_text(row->cpu);
}

static char *module_text(const struct row_info *row, int width)
{
	return ellipsize_middle(or_unknown(row->module), width);
}

static char *cgroup_text(const struct row_info *row, int width)
{
	if (!row->container)
		return ellipsize_start(or_unknown(row->cgroup), width);
	AUTO_FREE char *path =
		ellipsize_start(row->cgroup, width - (int)text_width(row->container) - 2);

	return str_format("%s  %s", row->container, path);
}

char *row_function_text(const struct row_info *row, int width)
{
	const char *name = or_unknown(row->function);
	const char *mark = row->module_flags & MODULE_KERNEL && *name != '[' ? "[k] " : "";
	AUTO_FREE char *folded = ellipsize_function(name, width - (int)strlen(mark));

	return str_format("%s%s", mark, folded);
}

char *row_line_text(const struct row_info *row, int width)
{
	if (!row->file)
		return str_dup("-");
	AUTO_FREE char *text = str_format("%s:%" PRId64, basename(row->file), row->line);

	return ellipsize_start(text, width);
}

static const struct name_column threads = { "Thread", "Thread", 11, 19, 15, thread_text, true };
static const struct name_column thread = { "Thread", "Thread", 15, 19, 0, thread_text };
static const struct name_column process = { "Process", "Process", 15, 24, 0, process_text };
static const struct name_column pid = { "PID", "PID", 7, 7, 0, pid_text };
static const struct name_column tid = { "TID", "TID", 7, 7, 0, tid_text };
static const struct name_column cpu = { "CPU", "CPU", 4, 4, 0, cpu_text };
static const struct name_column module = { "Module", "Module", 14, 32, 13, module_text, true };
static const struct name_column module_alone = { "Module", "Module", 28, 60, 0, module_text };
static const struct name_column function = {
	"Function", "Function", 22, 90, 28, row_function_text
};
static const struct name_column line = { "Line", "File", 16, 36, 18, row_line_text, true };
static const struct name_column cgroup = { "Cgroup", "Cgroup", 30, 120, 40, cgroup_text };
static const struct name_column caller = { "Called by", "Function", 30, 90, 36, row_function_text };
static const struct name_column callee = { "Calls", "Function", 30, 90, 36, row_function_text };
static const struct name_column source = { " Line  Source", NULL, 44, 200, 55, NULL };

static const struct view views[] = {
	{ "overview",
	  BY_THREAD_NAME | BY_FUNCTION,
	  0,
	  { { &threads }, { &function }, { &module, NAME_SPARE } } },
	{ "processes", BY_PROCESS, 't', { { &pid }, { &process } } },
	{ "threads",
	  BY_THREAD,
	  'f',
	  { { &tid }, { &thread }, { &process, NAME_USEFUL }, { &pid, NAME_SPARE } } },
	{ "modules", BY_MODULE, 'f', { { &module_alone } } },
	{ "functions", BY_FUNCTION, 0, { { &function }, { &module, NAME_USEFUL } } },
	{ "lines",
	  BY_LINE | BY_FUNCTION,
	  0,
	  { { &line }, { &function }, { &module, NAME_SPARE } } },
	{ "cpus", BY_CPU, 'o', { { &cpu } } },
	{ "Cgroups", BY_CGROUP, 'p', { { &cgroup } } },
};

const struct view source_view = { "source", BY_LINE | BY_FUNCTION, 0, { { &source } } };
const struct view callers_view = {
	"calls", BY_FUNCTION, 0, { { &caller }, { &module, NAME_SPARE } }
};
const struct view callees_view = {
	"calls", BY_FUNCTION, 0, { { &callee }, { &module, NAME_SPARE } }
};

const struct view *view_at(size_t index)
{
	return index < ARRAY_SIZE(views) ? &views[index] : NULL;
}

const struct view *view_for_key(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (views[i].name[0] == key)
			return &views[i];
	return NULL;
}

const struct view *view_for_keys(unsigned keys)
{
	if (keys & BY_LINE)
		return view_for_key('l');
	if (keys & BY_FUNCTION)
		return view_for_key(keys & (BY_THREAD | BY_THREAD_NAME | BY_PROCESS) ? 'o' : 'f');
	for (size_t i = 1; i < ARRAY_SIZE(views); i++)
		if (views[i].keys & keys)
			return &views[i];
	return &views[0];
}

/* The task, CPU or cgroup that a row is of, or NULL. */
static char *owner_label(const struct row_info *row)
{
	if (row->cpu >= 0)
		return str_format("CPU %" PRId64, row->cpu);
	if (row->thread || row->process)
		return str_dup(row->thread ? row->thread : row->process);
	if (row->container || !row->cgroup)
		return str_dup(row->container);
	return ellipsize_start(row->cgroup, LABEL_WIDTH);
}

char *row_label(const struct row_info *row)
{
	AUTO_FREE char *owner = owner_label(row);

	if (!row->function)
		return owner ? TAKE(owner) : ellipsize_middle(or_unknown(row->module), LABEL_WIDTH);
	AUTO_FREE char *name = row_function_text(row, LABEL_WIDTH);

	return owner ? str_format("%s: %s", owner, name) : TAKE(name);
}

char *row_full_name(const struct row_info *row)
{
	if (row->function)
		return str_dup(row->function);
	if (row->tid >= 0)
		return str_format("%s, thread %" PRId64 " of %s, pid %" PRId64,
				  or_unknown(row->thread), row->tid, or_unknown(row->process),
				  row->pid);
	if (row->pid >= 0)
		return str_format("%s, pid %" PRId64 ", %u thread%s sampled",
				  or_unknown(row->process), row->pid, row->thread_count,
				  row->thread_count == 1 ? "" : "s");
	if (row->module_path || row->cgroup)
		return str_dup(row->module_path ? row->module_path : row->cgroup);
	return row_label(row);
}
