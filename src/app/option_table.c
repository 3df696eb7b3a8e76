#include "option_table.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/units.h"
#include "samptop/model/stack_sizes.h"
#include "samptop/store/folder.h"

/* Above this, the timer accounts for ever less of the time. */
#define MAX_HZ 50000
/* A smaller size without a unit was surely meant in megabytes. */
#define MIN_BARE_SIZE 100000

#define SETTER(function)                                                                           \
	static bool function(struct options *options,                                              \
			     const struct option_spec *option __attribute__((unused)),             \
			     const char *value __attribute__((unused)),                            \
			     struct error *err __attribute__((unused)))

#define AT(member) offsetof(struct options, member)

static void *field(struct options *options, const struct option_spec *option)
{
	return (char *)options + option->detail;
}

SETTER(set_flag)
{
	*(bool *)field(options, option) = true;
	return true;
}

SETTER(set_text)
{
	*(const char **)field(options, option) = value;
	return true;
}

SETTER(add_text)
{
	strlist_add(field(options, option), value);
	return true;
}

/* Machine code and sources may be there too. */
SETTER(set_symfs)
{
	options->symfs = value;
	strlist_add(&options->source_dirs, value);
	return true;
}

SETTER(add_names)
{
	struct strlist *list = field(options, option);
	size_t before = list->count;

	strlist_split(list, value, ',');
	return list->count > before || error_usage(err, "'%s' names nothing", value);
}

SETTER(add_key)
{
	options->keys |= (unsigned)option->detail;
	return true;
}

SETTER(set_mode)
{
	if (options->mode != MODE_LIVE && options->mode != option->detail)
		return error_usage(err, "-r and -b do not combine; 'samptop view' prints a result");
	options->mode = (enum app_mode)option->detail;
	return true;
}

static bool parse_count(const char *value, uint64_t most, uint64_t *count, struct error *err)
{
	return (text_to_u64(value, count) && *count >= 1 && *count <= most) ||
	       error_usage(err, "'%s' is not a whole number from 1 to %llu", value,
			   (unsigned long long)most);
}

SETTER(set_count)
{
	return parse_count(value, INT_MAX, field(options, option), err);
}

SETTER(set_limit)
{
	uint64_t limit;

	if (!parse_count(value, INT_MAX, &limit, err))
		return false;
	options->layout.limit = (size_t)limit;
	return true;
}

SETTER(set_counters)
{
	uint64_t counters;

	if (!parse_count(value, PLAN_MAX_EVENTS, &counters, err))
		return false;
	options->counters = (unsigned)counters;
	return true;
}

SETTER(set_moment)
{
	return moment_parse(value, field(options, option), err);
}

SETTER(set_duration)
{
	uint64_t *ns = field(options, option);

	return units_parse_time(value, ns, err) &&
	       (*ns >= 100 * NS_PER_MS ||
		error_usage(err, "'%s' is too short; 0.1 s is the least", value));
}

SETTER(set_size)
{
	uint64_t *bytes = field(options, option);
	double number;

	if (!units_parse_size(value, bytes, err))
		return false;
	if (!*bytes)
		return error_usage(err, "the size must be more than 0");
	return *bytes >= MIN_BARE_SIZE || !text_to_double(value, &number) ||
	       error_usage(
		       err,
		       "%s bytes would keep next to nothing; say %sM for megabytes, or %sB if you mean it",
		       value, value, value);
}

SETTER(set_hz)
{
	return (text_to_double(value, &options->hz) && options->hz >= 1 && options->hz <= MAX_HZ) ||
	       error_usage(err, "'%s' is not a rate from 1 to %d samples a second", value, MAX_HZ);
}

/* As a fraction, or NAN. The sign % may be left out. */
static double parse_percent(const char *value)
{
	AUTO_FREE char *number = str_ndup(value, strlen(value) - text_ends_with(value, "%"));
	double percent;

	return text_to_double(text_trim(number), &percent) ? percent / 100 : NAN;
}

SETTER(set_fail_above)
{
	options->judges = true;
	options->fail_above = parse_percent(value);
	return options->fail_above >= 0 ||
	       error_usage(err, "'%s' is not a percentage of 0 or more, such as 10%%", value);
}

SETTER(set_readers)
{
	const struct group *group = getgrnam(value);
	uint64_t gid = group ? group->gr_gid : 0;

	if (!group && (!text_to_u64(value, &gid) || gid >= UINT32_MAX))
		return error_usage(err, "there is no group '%s'; give a group's name or a gid",
				   value);
	options->shares = true;
	options->readers = (gid_t)gid;
	return true;
}

SETTER(set_wait_budget)
{
	options->wait_budget = parse_percent(value);
	return (options->wait_budget >= 0.001 && options->wait_budget <= 1) ||
	       error_usage(err, "'%s' is not a percentage of one CPU from 0.1 to 100", value);
}

SETTER(add_pids)
{
	AUTO(strlist_deinit) struct strlist pids = { 0 };

	strlist_split(&pids, value, ',');
	vec_each (text, &pids) {
		uint64_t pid;

		if (text_to_u64(*text, &pid) && pid && pid <= INT_MAX)
			vec_push(&options->target.pids, (pid_t)pid);
		else if (**text != '-' && (*text)[strspn(*text, "0123456789 ")])
			strlist_add(&options->programs, *text);
		else
			return error_usage(err, "'%s' is not a pid, nor a program's name", *text);
	}
	return pids.count || error_usage(err, "'%s' names no pid", value);
}

SETTER(set_user)
{
	const struct passwd *user = getpwnam(value);
	uint64_t uid = user ? user->pw_uid : 0;

	if (!user && (!text_to_u64(value, &uid) || uid >= UINT32_MAX))
		return error_usage(err, "there is no user '%s'; give a login name or a uid", value);
	options->target.by_user = true;
	options->target.uid = (uid_t)uid;
	return true;
}

SETTER(set_cpus)
{
	if (!options->cpus)
		options->cpus = mem_new(1, sizeof *options->cpus);
	return (cpuset_parse(options->cpus, value) && cpuset_count(options->cpus)) ||
	       error_usage(err, "'%s' is not a list of CPUs such as 0-3,8", value);
}

SETTER(set_cgroup)
{
	free(options->target.cgroup);
	options->target.cgroup = str_dup(value);
	return true;
}

SETTER(set_activity)
{
	options->activity = value;
	return folder_check_activity(value, err);
}

/* The index of `value` among the words of the option's argument, `a|b|c`; or -1. */
static int choose(const struct option_spec *option, const char *value, struct error *err)
{
	AUTO(strlist_deinit) struct strlist words = { 0 };

	strlist_split(&words, option->argument, '|');
	int index = strlist_find(&words, value);

	if (index < 0)
		error_usage(err, "'%s' is not one of %s", value, option->argument);
	return index;
}

static bool parse_stack_bytes(const char *text, uint32_t *stack_bytes, struct error *err)
{
	uint64_t bytes;

	/* 64K stands for the limit, which is a word less. */
	if (!units_parse_size(text, &bytes, NULL) || bytes < STACK_COPY_LEAST ||
	    bytes > UINT16_MAX + 1)
		return error_usage(
			err,
			"'%s' is not a size from %d to %d bytes; plain dwarf finds it by itself",
			text, STACK_COPY_LEAST, STACK_COPY_MOST);
	*stack_bytes = (uint32_t)MIN(roundup(bytes, 8), STACK_COPY_MOST);
	return true;
}

SETTER(set_stacks)
{
	static const struct option_spec words = { .argument = "none|auto|fp|dwarf" };
	static const enum stack_mode modes[] = { STACKS_NONE, STACKS_FP, STACKS_FP, STACKS_DWARF };
	const char *comma = value ? strchr(value, ',') : NULL;
	AUTO_FREE char *word = value ? str_ndup(value, strcspn(value, ",")) : str_dup("fp");
	int index = choose(&words, word, err);

	if (index < 0)
		return false;
	options->stacks = modes[index];
	options->stack_bytes = 0;
	options->chose_stacks = true;
	options->auto_stacks = strcasecmp(word, "auto") == 0;
	if (comma && options->stacks != STACKS_DWARF)
		return error_usage(err, "only dwarf takes a size, as in dwarf,32768");
	return !comma || parse_stack_bytes(comma + 1, &options->stack_bytes, err);
}

SETTER(set_runtimes)
{
	int index = choose(option, value, err);

	options->runtimes = index ? RUNTIMES_NONE : RUNTIMES_AUTO;
	return index >= 0;
}

SETTER(add_saved_extras)
{
	AUTO(strlist_deinit) struct strlist known = { 0 }, words = { 0 };

	strlist_split(&known, option->argument, ',');
	strlist_split(&words, value, ',');
	vec_each (word, &words) {
		int index = strlist_find(&known, *word);

		if (index < 0)
			return error_usage(err, "'%s' is not one of %s", *word, option->argument);
		options->saved_extras |= 1U << index;
	}
	return words.count || error_usage(err, "'%s' names none of %s", value, option->argument);
}

SETTER(set_kernel)
{
	static const enum kernel_mode modes[] = { KERNEL_SHOW, KERNEL_CALLER, KERNEL_HIDE };
	int index = choose(option, value, err);

	if (index >= 0)
		options->kernel = modes[index];
	options->chose_kernel = true;
	return index >= 0;
}

SETTER(set_interpreter)
{
	int index = choose(option, value, err);

	options->interpreter = index ? INTERPRETER_CALLER : INTERPRETER_SHOW;
	options->chose_interpreter = true;
	return index >= 0;
}

SETTER(set_table_format)
{
	options->table_format = export_table_format(value, err);
	options->chose_format = true;
	return options->table_format;
}

SETTER(set_profile_format)
{
	options->profile_format = export_profile_format(value, err);
	return options->profile_format;
}

SETTER(set_report_format)
{
	options->report_format = export_report_format(value, err);
	return options->report_format;
}

enum {
	SCREENS = MODE_LIVE | MODE_REPLAY,
	TABLES = MODE_BATCH | MODE_VIEW | MODE_DIFF,
	ROWS = SCREENS | TABLES | MODE_RECORD,
	SELECTING = SCREENS | TABLES | MODE_EXPORT,
	SAVED = MODE_VIEW | MODE_DIFF | MODE_EXPORT,
	IMPORTING = SAVED | MODE_REPLAY | MODE_IMPORT,
	WRITING = MODE_REPORT | MODE_RECORD | MODE_EXPORT | MODE_IMPORT,
};

#define GENERAL(modes) SECTION_GENERAL, (modes)
#define COLLECT SECTION_COLLECT, MODES_COLLECTING
#define RECORD SECTION_RECORD, MODE_RECORD
#define VIEW(modes) SECTION_VIEW, (modes)

const struct option_spec option_table[] = {
	{ "-r", "--replay", NULL, GENERAL(MODES_PLAIN), set_mode, MODE_REPLAY,
	  "Replay a result; without one, the newest" },
	{ "-b", "--batch", NULL, GENERAL(MODES_PLAIN), set_mode, MODE_BATCH,
	  "Print tables instead of showing the screen" },
	{ "-n", "--count", "COUNT", GENERAL(MODE_BATCH), set_count, AT(count),
	  "With -b, stop after this many tables" },
	{ "-d", "--delay", "SECS", GENERAL(MODE_LIVE | MODE_BATCH), set_duration, AT(refresh_ns),
	  "Time between refreshes (1)" },
	{ "-w", "--window", "SECS", GENERAL(MODES_PLAIN | MODE_RECORD), set_duration, AT(window_ns),
	  "Time that a table adds up (5)" },
	{ NULL, "--source-dir", "DIR", GENERAL(SCREENS | TABLES | MODE_REPORT), add_text,
	  AT(source_dirs), "Look for sources and binaries here too; may repeat" },
	{ "-e", "--event", "EVENT", GENERAL(MODE_EXPORT), add_text, AT(event_spec.events),
	  "The event to write, or to show first" },
	{ NULL, "--format", "folded|pprof", GENERAL(MODE_EXPORT), set_profile_format, 0,
	  "What to write" },
	{ NULL, "--format", "text|json|html", GENERAL(MODE_REPORT), set_report_format, 0,
	  "What to write (text)" },
	{ "-t", "--time", "SECS", GENERAL(MODE_REPORT), set_duration, AT(duration_ns),
	  "Watch for this time, then report" },
	{ "-o", "--output", "FILE", GENERAL(WRITING), set_text, AT(output), "Write this file" },
	{ NULL, "--force", NULL, GENERAL(WRITING), set_flag, AT(force),
	  "Let -o replace a file that exists" },
	{ NULL, "--symfs", "DIR", GENERAL(IMPORTING | MODE_REPORT), set_symfs, 0,
	  "For a perf.data: a copy of its machine's root" },
	{ NULL, "--debuginfod", NULL, GENERAL(IMPORTING), set_flag, AT(debuginfod),
	  "For a perf.data: fetch files from $DEBUGINFOD_URLS" },
	{ NULL, "--no-lines", NULL, GENERAL(MODE_IMPORT), set_flag, AT(no_lines),
	  "Save no source lines, which spares reading DWARF" },
	{ NULL, "--names", NULL, GENERAL(MODE_LIST), set_flag, AT(names_only),
	  "Print names alone, one to a line" },
	{ "-t", "--time", "SECS", GENERAL(MODE_SELFTEST), set_duration, AT(duration_ns),
	  "The longest time for each kind of core (15)" },
	{ NULL, "--format", "table|csv|json", GENERAL(MODE_SELFTEST), set_table_format, 0,
	  "How to print (table)" },
	{ NULL, "--listen", "ADDR:PORT", GENERAL(MODE_SERVE), set_text, AT(listen),
	  "Where to answer (127.0.0.1:9746)" },
	{ NULL, "--token-file", "FILE", GENERAL(MODE_SERVE), set_text, AT(token_file),
	  "The secret that every request must bring" },
	{ NULL, "--activity", "NAME", GENERAL(MODES_ALL & ~(MODE_DOCTOR | MODE_SELFTEST)),
	  set_activity, 0, "The series of results to use (a0)" },
	{ NULL, "--config", "FILE",
	  GENERAL(MODES_ALL & ~(MODE_EXPORT | MODE_SELFTEST | MODE_SERVE)), set_text, AT(config),
	  "Read groups and ratios from this file" },
	{ "-h", "--help", NULL, GENERAL(MODES_ALL), set_flag, AT(help), "Print this help" },
	{ "-V", "--version", NULL, GENERAL(MODES_ALL), set_flag, AT(version), "Print the version" },

	{ "-e", "--event", "EVENT[:sa=N],...", COLLECT, add_text, AT(event_spec.events),
	  "Events; see 'samptop list events'" },
	{ NULL, "--group", "NAME,...", COLLECT, add_names, AT(event_spec.groups),
	  "Groups of events; see 'samptop list groups'" },
	{ NULL, "--ratio", "NAME[=FORMULA]", COLLECT, add_text, AT(event_spec.ratios),
	  "Collect what this ratio needs, or define it" },
	{ "-F", "--freq", "HZ", COLLECT, set_hz, 0, "Samples per second per busy CPU, per event" },
	{ NULL, "--counters", "N", COLLECT, set_counters, 0,
	  "At most N events besides the reference at once" },
	{ "-a", "--all", NULL, COLLECT, set_flag, AT(all_tasks),
	  "Watch the whole system, also with COMMAND" },
	{ "-p", "--pid", "PID|NAME,...", COLLECT, add_pids, 0,
	  "Watch these processes and their children" },
	{ "-u", "--user", "USER", COLLECT, set_user, 0, "Watch this user's processes" },
	{ "-C", "--on-cpus", "CPUS", COLLECT, set_cpus, 0, "Watch these CPUs, such as 0-3,8" },
	{ NULL, "--in-cgroup", "PATH", COLLECT, set_cgroup, 0,
	  "Watch this cgroup and those below it" },
	{ "-g", NULL, NULL, COLLECT, set_stacks, 0, "Collect call stacks from frame pointers" },
	{ NULL, "--call-graph", "none|auto|fp|dwarf[,BYTES]", COLLECT, set_stacks, 0,
	  "Call stacks; dwarf needs no frame pointers" },
	{ NULL, "--runtimes", "auto|none", COLLECT, set_runtimes, 0,
	  "Read Python's and Java's memory, for their names" },
	{ NULL, "--waits", NULL, COLLECT, set_flag, AT(waits),
	  "Collect and show where threads wait, and why" },
	{ NULL, "--wait-budget", "PERCENT", COLLECT, set_wait_budget, 0,
	  "The share of a CPU that waits may cost (2)" },
	{ NULL, "--snapshot-when", "'COL>VALUE'", COLLECT, set_text, AT(snapshot_when),
	  "Save the window when a row passes this value" },
	{ NULL, "--snapshot-gap", "SECS", COLLECT, set_duration, AT(snapshot_gap_ns),
	  "The least time between such snapshots (60)" },
	{ NULL, "--no-lines", NULL, COLLECT, set_flag, AT(no_lines),
	  "Save no source lines, which spares reading DWARF" },
	{ NULL, "--save", "code,commands", COLLECT, add_saved_extras, 0,
	  "Also save machine code, or users and command lines" },
	{ NULL, "--debuginfod", NULL, COLLECT, set_flag, AT(debuginfod),
	  "Fetch missing debug files from $DEBUGINFOD_URLS" },

	{ "-t", "--time", "SECS", RECORD, set_duration, AT(duration_ns), "Stop after this time" },
	{ NULL, "--repeat", "N", RECORD, set_count, AT(repeat),
	  "Run COMMAND N times, with a result for each" },
	{ NULL, "--share-with", "GROUP", RECORD, set_readers, 0,
	  "Let this group read the results" },
	{ NULL, "--rotate", "SECS", RECORD, set_duration, AT(rotate_ns),
	  "Start a new result at this age, such as 1h" },
	{ NULL, "--keep", "N", RECORD, set_count, AT(keep_count),
	  "Keep only the newest N rotated results" },
	{ NULL, "--keep-size", "BYTES", RECORD, set_size, AT(keep_bytes),
	  "Keep rotated results within this size, such as 2G" },

	{ NULL, "-programs", NULL, VIEW(ROWS), add_key, BY_PROGRAM,
	  "A row for all processes of one name" },
	{ NULL, "-processes", NULL, VIEW(ROWS), add_key, BY_PROCESS, "A row per process" },
	{ NULL, "-threads", NULL, VIEW(ROWS), add_key, BY_THREAD, "A row per thread" },
	{ NULL, "-modules", NULL, VIEW(ROWS), add_key, BY_MODULE,
	  "A row per executable or library" },
	{ NULL, "-functions", NULL, VIEW(ROWS), add_key, BY_FUNCTION,
	  "A row per function (the default)" },
	{ NULL, "-lines", NULL, VIEW(ROWS), add_key, BY_LINE, "A row per source line" },
	{ NULL, "-asm", NULL, VIEW(ROWS), add_key, BY_INSTRUCTION | BY_LINE,
	  "A row per instruction; as plain text, a listing" },
	{ NULL, "-cgroups", NULL, VIEW(ROWS), add_key, BY_CGROUP, "A row per cgroup or container" },
	{ NULL, "-hosts", NULL, VIEW(MODE_REPLAY | MODE_VIEW | MODE_DIFF), add_key, BY_HOST,
	  "A row per machine" },
	{ NULL, "-cpu", NULL, VIEW(ROWS), add_key, BY_CPU, "Split rows by CPU" },
	{ NULL, "--inline", NULL, VIEW(ROWS), add_key, BY_INLINED,
	  "Split rows by the function that was inlined there" },
	{ NULL, "--waits", NULL, VIEW(MODE_REPLAY | SAVED), set_flag, AT(waits),
	  "Show waiting time, split by Reason" },
	{ NULL, "-callers", "FUNCTION", VIEW(MODE_BATCH | MODE_VIEW), set_text, AT(layout.callers),
	  "A row per caller of this function" },
	{ NULL, "-callees", "FUNCTION", VIEW(MODE_BATCH | MODE_VIEW), set_text, AT(layout.callees),
	  "A row per function that this one calls" },
	{ "-cl", "-column-layout", "COL[:FORMAT],...", VIEW(TABLES), set_text, AT(layout.columns),
	  "Exactly these columns, in this order" },
	{ "-sc", "-supported-columns", NULL, VIEW(TABLES), set_flag, AT(supported_columns),
	  "Print the columns that this view has" },
	{ NULL, "--where", "COL=VALUE", VIEW(SELECTING | MODE_RECORD | MODE_REPORT), add_text,
	  AT(where), "Select rows; may repeat" },
	{ NULL, "--sort", "COL", VIEW(TABLES), set_text, AT(layout.sort), "Sort by this column" },
	{ NULL, "--reverse", NULL, VIEW(TABLES), set_flag, AT(layout.reverse),
	  "Sort the other way round" },
	{ NULL, "--limit", "N", VIEW(TABLES), set_limit, 0, "Print only the first N rows" },
	{ NULL, "--from", "TIME", VIEW(MODE_REPLAY | SAVED | MODE_REPORT), set_moment,
	  AT(range.from), "Begin at 03:10, at a date, or so many seconds in" },
	{ NULL, "--to", "TIME", VIEW(MODE_REPLAY | SAVED | MODE_REPORT), set_moment, AT(range.to),
	  "End there" },
	{ NULL, "--kernel", "show|caller|hide", VIEW(SELECTING | MODE_RECORD), set_kernel, 0,
	  "Kernel samples: own rows, their caller's, or none" },
	{ NULL, "--interpreter", "show|caller", VIEW(SELECTING | MODE_REPORT), set_interpreter, 0,
	  "Python's and the JVM's own functions: rows, or not" },
	{ NULL, "--ratio", "NAME=FORMULA", VIEW(MODE_REPLAY | MODE_VIEW | MODE_DIFF), add_text,
	  AT(event_spec.ratios), "One more column, from collected events" },
	{ NULL, "--brief", NULL, VIEW(MODE_BATCH | MODE_DIFF), set_flag, AT(brief),
	  "The screen's table; the default on a terminal" },
	{ NULL, "--fail-above", "PERCENT", VIEW(MODE_DIFF), set_fail_above, 0,
	  "Exit with 3 if NEW is slower by more than this" },
	{ NULL, "--per-second", NULL, VIEW(MODE_DIFF), set_flag, AT(layout.per_second),
	  "Compare counts per second" },
	{ NULL, "--format", "table|csv|json", VIEW(TABLES | MODE_LIST), set_table_format, 0,
	  "How to print (table)" },
	{ NULL },
};
