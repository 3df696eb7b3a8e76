#include "option_parser.h"

#include <string.h>

#include "option_lookup.h"

/* Applies the option at `*argv`, and steps to the last word that it used. */
static const struct option_spec *take_option(struct options *options, unsigned modes, char ***argv,
					     struct error *err)
{
	const char *typed = **argv, *value;
	const struct option_spec *option = option_find(option_table, typed, modes, &value, err);

	if (!option)
		return NULL;
	if (option->argument && !value && (*argv)[1] && strcmp((*argv)[1], "--") != 0)
		value = *++*argv;
	if (option->argument && (!value || !*value))
		error_usage(err, "%s needs a value: %s", typed, option->argument);
	else if (!option->argument && value)
		error_usage(err, "%s: this option takes no value", typed);
	else if (option->set(options, option, value, err))
		return option;
	else
		error_wrap(err, "%s", option_spelling(option));
	return NULL;
}

static bool check_combinations(const struct options *options, struct error *err)
{
	const struct target *target = &options->target;

	if (options->command && !(options->mode & MODES_COLLECTING))
		return error_usage(
			err, "'%s' runs no command; to record one, use 'samptop record -- COMMAND'",
			mode_name(options->mode));
	if (options->command && !*options->command)
		return error_usage(err, "a command must follow '--'");
	if (options->mode == MODE_REPORT && options->arguments.count &&
	    options_report_collects(options))
		return error_usage(
			err,
			"-t, -p and COMMAND make a new result, so leave out either them or '%s'; to run that as a command, put -- before it",
			options->arguments.items[0]);
	if (options->brief && (options->layout.columns || !options->table_format->for_people ||
			       options->layout.callers || options->layout.callees))
		return error_usage(
			err,
			"--brief chooses its own rows and columns, so leave out either it or -cl, --format, -callers and -callees");
	if (options->all_tasks &&
	    (target->pids.count || options->programs.count || target->by_user || target->cgroup))
		return error_usage(
			err,
			"-a watches the whole system, so leave out either it or -p, -u and --in-cgroup");
	if (options->range.to.kind == MOMENT_ELAPSED &&
	    options->range.from.elapsed_ns >= options->range.to.elapsed_ns)
		return error_usage(err, "--from must be less than --to");
	if (options->layout.callers && options->layout.callees)
		return error_usage(err, "give either -callers or -callees, not both");
	if (options->repeat && !options->command)
		return error_usage(err, "--repeat runs a command again and again; add -- COMMAND");
	if (options->repeat && options->rotate_ns)
		return error_usage(err,
				   "--repeat saves a result for each run, so leave out --rotate");
	if ((options->repeat || options->shares) && options->output)
		return error_usage(
			err,
			"%s is for an activity's results; name it with --activity instead of -o",
			options->repeat ? "--repeat" : "--share-with");
	if (options->mode == MODE_DIFF && (options->judges || options->brief) &&
	    options->arguments.count > 2)
		return error_usage(
			err,
			"%s compares OLD and NEW; several runs of one go into an activity, with record --repeat",
			options->judges ? "--fail-above" : "--brief");
	if (options->rotate_ns && options->output)
		return error_usage(
			err,
			"--rotate makes a series of results, so it cannot write one file; name the series with --activity instead of -o");
	if ((options->keep_count || options->keep_bytes) && !options->rotate_ns)
		return error_usage(
			err,
			"--keep and --keep-size apply to rotated results; add, for one, --rotate 1h");
	return true;
}

/* `report` takes the options for collecting only if it collects. */
static bool check_report_option(const struct options *options, const struct option_spec *option,
				struct error *err)
{
	bool serves_results = option->detail == offsetof(struct options, debuginfod) ||
			      option->detail == offsetof(struct options, waits);

	if (options->mode != MODE_REPORT || option->section != SECTION_COLLECT || serves_results ||
	    options_report_collects(options))
		return true;
	return error_usage(err, "%s is for a new recording; add -t SECS, -p PID or -- COMMAND",
			   option_spelling(option));
}

bool options_parse(struct options *options, unsigned modes, char **argv, struct error *err)
{
	VEC(const struct option_spec *) used = { 0 };
	bool ok = true;

	*options = (struct options){ .mode = modes & -modes,
				     .table_format = export_table_format("table", NULL),
				     .report_format = export_report_format("text", NULL) };
	for (; ok && *argv && !options->command; argv++) {
		if (strcmp(*argv, "--") == 0) {
			options->command = argv + 1;
		} else if (**argv != '-' || !(*argv)[1]) {
			strlist_add(&options->arguments, *argv);
		} else {
			const struct option_spec *option = take_option(options, modes, &argv, err);

			vec_push(&used, option);
			ok = option;
		}
	}
	/* Only now is it known whether plain `samptop` came with -r or -b. */
	for (size_t i = 0; ok && i < used.count; i++)
		ok = option_check_mode(option_table, used.items[i], options->mode, err) &&
		     check_report_option(options, used.items[i], err);
	vec_deinit(&used);
	return ok && check_combinations(options, err);
}
