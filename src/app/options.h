/* The command line, parsed, and what follows from it. */
#pragma once

#include "samptop/events/registry.h"
#include "samptop/export/export.h"
#include "samptop/model/target.h"
#include "samptop/os/cpuset.h"
#include "samptop/present/table_layout.h"
#include "samptop/query/time_range.h"
#include "samptop/symbols/code_library.h"
#include "samptop/ui/ui.h"

enum app_mode {
	MODE_LIVE = 1 << 0,
	MODE_REPLAY = 1 << 1,
	MODE_BATCH = 1 << 2,
	MODE_RECORD = 1 << 3,
	MODE_VIEW = 1 << 4,
	MODE_DIFF = 1 << 5,
	MODE_EXPORT = 1 << 6,
	MODE_LIST = 1 << 7,
	MODE_DOCTOR = 1 << 8,
	MODE_SELFTEST = 1 << 9,
	MODE_IMPORT = 1 << 10,
	MODE_REPORT = 1 << 11,
	MODE_SERVE = 1 << 12,
};

enum {
	/* Those that `samptop` has without a command word. */
	MODES_PLAIN = MODE_LIVE | MODE_REPLAY | MODE_BATCH,
	MODES_COLLECTING = MODE_LIVE | MODE_BATCH | MODE_RECORD | MODE_REPORT,
	MODES_ALL = (MODE_SERVE << 1) - 1,
};

enum runtimes_choice { RUNTIMES_DEFAULT, RUNTIMES_AUTO, RUNTIMES_NONE };

/* What a result holds only under --save, in the order of that option's words. */
enum saved_extra { SAVE_CODE = 1 << 0, SAVE_COMMANDS = 1 << 1 };

/* Plain strings point into argv. */
struct options {
	enum app_mode mode;
	bool help, version;
	struct strlist arguments;
	char **command; /* after `--`; NULL if there is none */
	const char *config, *activity, *symfs;
	uint64_t refresh_ns, window_ns; /* 0: the default */
	uint64_t count;                 /* of tables; 0 for no end */

	struct event_spec event_spec;
	double hz;
	unsigned counters;
	enum stack_mode stacks;
	uint32_t stack_bytes; /* of a DWARF stack's copy; 0 for what is needed */
	bool chose_stacks, auto_stacks;
	enum runtimes_choice runtimes;
	bool waits;
	double wait_budget; /* a share of one CPU; 0 for the default */
	struct target target;
	/* The names among -p's. target_check() adds their processes after the pids that were given.
	 */
	struct strlist programs;
	size_t given_pids;
	struct cpuset *cpus;
	const char *snapshot_when;
	uint64_t snapshot_gap_ns;
	unsigned saved_extras;
	bool all_tasks, debuginfod, no_lines;

	bool force;
	const char *output;
	uint64_t duration_ns, rotate_ns, keep_count, keep_bytes, repeat;
	bool shares;
	gid_t readers;
	const char *listen, *token_file;

	unsigned keys;
	enum kernel_mode kernel;
	enum interpreter_mode interpreter;
	bool chose_kernel, chose_interpreter;
	bool brief, chose_format;
	bool judges;
	double fail_above; /* a fraction */
	struct time_range range;
	struct strlist where, source_dirs;
	struct table_layout layout;
	/* Borrowed: where instructions come from. A command may put its own in. */
	struct code_library *code;
	bool supported_columns, names_only;
	const struct table_format *table_format;
	const struct profile_format *profile_format;
	const struct report_format *report_format;
};

void options_deinit(struct options *options);
void event_spec_deinit(struct event_spec *spec);

/* "samptop -b", "samptop view". */
const char *mode_name(enum app_mode mode);

/* Fails if --debuginfod was given, and cannot work. */
bool options_check_debuginfod(const struct options *options, struct error *err);
/* Whether the table that they describe needs source lines, or the inlined calls that come with
 * them. */
bool options_need_lines(const struct options *options);
/* The activity to save in. */
const char *options_activity(const struct options *options);
/* Whether `report` is to make a recording of its own. */
bool options_report_collects(const struct options *options);
/* Whether -o names our own standard output. */
bool options_write_to_stdout(const struct options *options);
/* For a command that writes a result: fails if that would go to the terminal. */
bool options_check_binary_output(const struct options *options, struct error *err);
bool options_read_runtimes(const struct options *options);
/* Whether to print the screen's table, and not that of `view`. */
bool options_is_brief(const struct options *options);
uint64_t options_window_ns(const struct options *options);
uint64_t options_refresh_ns(const struct options *options);
/* The window that ends with the timeline's newest interval. */
struct span options_window(const struct options *options, struct timeline *timeline);
/* The query that the VIEW options describe, less any ratios. */
struct query options_query(const struct options *options, struct span span);
/* The layout that they describe. */
struct table_layout options_layout(const struct options *options);
/* What the screen begins with. */
struct ui_options options_screen(const struct options *options, int attend_fd);
