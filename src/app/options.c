#include "options.h"

#include <string.h>

#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/run/output_file.h"

const char *mode_name(enum app_mode mode)
{
	static const char *const names[] = {
		"samptop",        "samptop -r",       "samptop -b",     "samptop record",
		"samptop view",   "samptop diff",     "samptop export", "samptop list",
		"samptop doctor", "samptop selftest", "samptop import", "samptop report",
		"samptop serve",
	};

	return names[__builtin_ctz(mode)];
}

void event_spec_deinit(struct event_spec *spec)
{
	strlist_deinit(&spec->events);
	strlist_deinit(&spec->groups);
	strlist_deinit(&spec->ratios);
}

void options_deinit(struct options *options)
{
	strlist_deinit(&options->arguments);
	event_spec_deinit(&options->event_spec);
	vec_deinit(&options->target.pids);
	strlist_deinit(&options->programs);
	free(options->target.cgroup);
	free(options->cpus);
	strlist_deinit(&options->where);
	strlist_deinit(&options->source_dirs);
}

bool options_check_debuginfod(const struct options *options, struct error *err)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (options->debuginfod && !binary_cache_can_fetch())
		return error_set(
			err,
			"--debuginfod needs libdebuginfod; install libdebuginfod1 (Debian) or elfutils-debuginfod-client (Fedora)");
	if (options->debuginfod && (!servers || !*servers))
		return error_usage(
			err,
			"--debuginfod needs a server; set DEBUGINFOD_URLS to your distribution's (sudo drops it, so say 'sudo DEBUGINFOD_URLS=... samptop')");
	return true;
}

bool options_need_lines(const struct options *options)
{
	return options->keys & (BY_LINE | BY_INLINED | BY_INSTRUCTION) ||
	       query_conditions_need_lines(&options->where);
}

const char *options_activity(const struct options *options)
{
	return options->activity ? options->activity : "a0";
}

bool options_report_collects(const struct options *options)
{
	return options->duration_ns || options->command || options->target.pids.count;
}

bool options_write_to_stdout(const struct options *options)
{
	return options->output && output_file_descriptor(options->output) == STDOUT_FILENO;
}

bool options_check_binary_output(const struct options *options, struct error *err)
{
	return !options_write_to_stdout(options) || !isatty(STDOUT_FILENO) ||
	       error_usage(
		       err,
		       "a result is not text, so it cannot go to a terminal; add >FILE or a pipe, and leave out ssh's -t");
}

bool options_read_runtimes(const struct options *options)
{
	if (options->runtimes != RUNTIMES_DEFAULT)
		return options->runtimes == RUNTIMES_AUTO;
	return options->mode & (MODE_LIVE | MODE_REPORT) || options->command ||
	       options->target.pids.count;
}

bool options_is_brief(const struct options *options)
{
	const struct table_layout *layout = &options->layout;

	bool can_be = options->mode == MODE_BATCH ||
		      (options->mode == MODE_DIFF && options->arguments.count == 2 &&
		       !layout->sort && !layout->reverse && !options->event_spec.ratios.count);

	return options->brief ||
	       (can_be && (isatty(STDOUT_FILENO) || options->judges) && !options->chose_format &&
		!layout->columns && !layout->callers && !layout->callees &&
		!options->supported_columns && !(options->keys & BY_INSTRUCTION));
}

uint64_t options_window_ns(const struct options *options)
{
	return options->window_ns ? options->window_ns : 5 * NS_PER_S;
}

uint64_t options_refresh_ns(const struct options *options)
{
	return options->refresh_ns ? options->refresh_ns : NS_PER_S;
}

struct span options_window(const struct options *options, struct timeline *timeline)
{
	uint64_t end_ns = timeline->ops->extent(timeline).to_ns;
	uint64_t length_ns = options_window_ns(options);

	return (struct span){ end_ns > length_ns ? end_ns - length_ns : 0, end_ns };
}

static bool shows_screens_table(const struct options *options)
{
	return options->mode & (MODE_LIVE | MODE_REPLAY) || options_is_brief(options);
}

static enum kernel_mode kernel_mode(const struct options *options)
{
	return !options->chose_kernel && shows_screens_table(options) ? KERNEL_CALLER
								      : options->kernel;
}

static enum interpreter_mode interpreter_mode(const struct options *options)
{
	if (options->chose_interpreter)
		return options->interpreter;
	return shows_screens_table(options) || options->mode == MODE_REPORT ? INTERPRETER_CALLER
									    : INTERPRETER_SHOW;
}

struct query options_query(const struct options *options, struct span span)
{
	/* -cpu only splits the rows of another view. */
	bool default_rows = !(options->keys & ~(unsigned)BY_CPU);

	return (struct query){ .keys = options->keys | (default_rows ? BY_FUNCTION : 0) |
				       (options->waits ? BY_REASON : 0),
			       .time = options->waits ? TIME_WAITING : TIME_RUNNING,
			       .span = span,
			       .interpreter = interpreter_mode(options),
			       .kernel = kernel_mode(options),
			       .disassembler = code_library_disassembler(options->code),
			       .where = &options->where };
}

struct table_layout options_layout(const struct options *options)
{
	struct table_layout layout = options->layout;

	layout.plain_numbers = !options->table_format->for_people;
	layout.hex_ids = options->mode == MODE_VIEW && options->table_format->for_people;
	return layout;
}

struct ui_options options_screen(const struct options *options, int attend_fd)
{
	return (struct ui_options){ .live = options->mode == MODE_LIVE,
				    .chose_events = options->event_spec.events.count,
				    .auto_stacks = options->auto_stacks,
				    .window_ns = options->window_ns,
				    .from_start = options->range.from.kind != MOMENT_NONE,
				    .refresh_ns = options_refresh_ns(options),
				    .keys = options->keys,
				    .time = options->waits ? TIME_WAITING : TIME_RUNNING,
				    .kernel = kernel_mode(options),
				    .where = &options->where,
				    .source_dirs = &options->source_dirs,
				    .disassembler = code_library_disassembler(options->code),
				    .interpreter = interpreter_mode(options),
				    .attend_fd = attend_fd };
}
