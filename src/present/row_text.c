#include "samptop/present/row_text.h"

#include <inttypes.h>
#include <string.h>

#include "samptop/base/ellipsize.h"

enum { LABEL_WIDTH = 28 };

static const char *or_unknown(const char *name)
{
	return name ? name : "[unknown]";
}

static char *counted_name(const char *name, unsigned count, int width)
{
	AUTO_FREE char *mark = count > 1 ? str_format("*%u", count) : str_dup("");
	AUTO_FREE char *shortened = ellipsize_middle(or_unknown(name), width - (int)strlen(mark));

	return str_format("%s%s", shortened, mark);
}

char *row_thread_text(const struct row_info *row, int width)
{
	return counted_name(row->thread, row->thread_count, width);
}

char *row_program_text(const struct row_info *row, int width)
{
	return counted_name(row->process, row->idle ? 0 : row->thread_count, width);
}

const char *command_without_folder(const char *command)
{
	const char *slash = memrchr(command, '/', strcspn(command, " "));

	return slash ? slash + 1 : command;
}

char *row_command_text(const struct row_info *row, int width)
{
	const char *command = row->command ? row->command : "";

	if ((int)text_width(command) > width)
		command = command_without_folder(command);
	return ellipsize_end(command, width);
}

char *row_reason_text(const struct row_info *row, int width)
{
	const char *reason = row->reason ? row->reason : row->idle ? "" : "running";

	return ellipsize_middle(row->deadlock ? "deadlock" : reason, width);
}

char *row_holder_text(const struct row_info *row, int width)
{
	return ellipsize_middle(row->holder ? row->holder : "", width);
}

char *row_cgroup_text(const struct row_info *row, int width)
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

	if (row->function_flags & FUNCTION_INLINED)
		mark = "[i] ";
	AUTO_FREE char *shortened = ellipsize_function(name, width - (int)strlen(mark));

	return str_format("%s%s", mark, shortened);
}

char *row_inlined_text(const struct row_info *row, int width)
{
	return ellipsize_function(row->inlined ? row->inlined : "", width);
}

char *row_frame_text(const struct row_info *row, int width)
{
	if (!row->inlined)
		return row_function_text(row, width);
	return row_function_text(
		&(struct row_info){ .function = row->inlined, .function_flags = FUNCTION_INLINED },
		width);
}

char *row_line_text(const struct row_info *row, int width)
{
	if (!row->file)
		return str_dup("-");
	AUTO_FREE char *text = str_format("%s:%" PRId64, basename(row->file), row->line);

	return ellipsize_start(text, width);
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

	if (row->idle)
		return str_dup("idle threads");
	if (!row->function && !owner && !row->module && row->host)
		return ellipsize_middle(row->host, LABEL_WIDTH);
	if (!row->function)
		return owner ? TAKE(owner) : ellipsize_middle(or_unknown(row->module), LABEL_WIDTH);
	AUTO_FREE char *name = row->inlined ? row_inlined_text(row, LABEL_WIDTH)
					    : row_function_text(row, LABEL_WIDTH);

	return owner ? str_format("%s: %s", owner, name) : TAKE(name);
}

char *row_full_name(const struct row_info *row)
{
	if (row->idle)
		return str_format("%u idle thread%s: Enter shows where", row->thread_count,
				  row->thread_count == 1 ? "" : "s");
	if (row->inlined)
		return str_dup(row->inlined);
	if (row->function)
		return str_dup(row->function);
	AUTO_FREE char *host = row->host ? str_format(" on %s", row->host) : str_dup("");

	if (row->tid >= 0)
		return str_format("%s, thread %" PRId64 " of %s, pid %" PRId64 "%s",
				  or_unknown(row->thread), row->tid, or_unknown(row->process),
				  row->pid, host);
	if (row->pid >= 0)
		return str_format("%s, pid %" PRId64 "%s, %u thread%s sampled",
				  or_unknown(row->process), row->pid, host, row->thread_count,
				  row->thread_count == 1 ? "" : "s");
	if (row->process && row->thread_count && !row->thread)
		return str_format("%s, %u process%s sampled", row->process, row->thread_count,
				  row->thread_count == 1 ? "" : "es");
	if (row->module_path || row->cgroup)
		return str_dup(row->module_path ? row->module_path : row->cgroup);
	return row_label(row);
}
