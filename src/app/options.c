/* Reads the command line. As in vtl, long options take one dash or two, and any clear prefix. */
#include "options.h"

#include <string.h>

#include "samptop/base/clock.h"

const char *mode_name(enum mode mode)
{
	static const char *const names[] = {
		"samptop",      "samptop -r",     "samptop -b",   "samptop record", "samptop view",
		"samptop diff", "samptop export", "samptop list", "samptop doctor",
	};

	return names[__builtin_ctz(mode)];
}

static const char *undashed(const char *word)
{
	return word + (word[0] == '-') + (word[0] == '-' && word[1] == '-');
}

static bool is_spelt(const char *spelling, const char *word)
{
	return spelling && strcmp(undashed(spelling), word) == 0;
}

static const struct option *find_exact(const char *word, unsigned modes)
{
	for (const struct option *option = option_table; option->set; option++)
		if ((option->modes & modes) &&
		    (is_spelt(option->brief, word) || is_spelt(option->name, word)))
			return option;
	return NULL;
}

/* Returns one of the options that begin with `word`, and lists the names of all. */
static const struct option *find_prefix(const char *word, unsigned modes, struct strlist *names)
{
	const struct option *found = NULL;

	for (const struct option *option = option_table; option->set; option++) {
		if (!(option->modes & modes) || !option->name ||
		    !text_starts_with(undashed(option->name), word) ||
		    strlist_find(names, option->name) >= 0)
			continue;
		strlist_add(names, option->name);
		found = option;
	}
	return found;
}

static const char *nearest_name(const char *word, unsigned modes)
{
	struct nearest nearest = { .wanted = word };

	for (const struct option *option = option_table; option->set; option++)
		if ((option->modes & modes) && option->name)
			nearest_offer(&nearest, undashed(option->name));
	return nearest.best ? find_exact(nearest.best, modes)->name : NULL;
}

static bool misplaced(const char *typed, const struct option *option, enum mode mode,
		      struct error *err)
{
	AUTO(strlist_deinit) struct strlist homes = { 0 };

	for (unsigned other = 1; other < MODES_ALL; other <<= 1)
		if (option->modes & other)
			strlist_format(&homes, "'%s'", mode_name(other));
	AUTO_FREE char *list = strlist_join(&homes, ", ");

	return error_usage(err, "'%s' has no option %s; it belongs to %s", mode_name(mode), typed,
			   list);
}

/* Finds the option in `typed`, and any value that is joined to it: `--limit=5`, `-F99`. */
static const struct option *find_option(const char *typed, unsigned modes, const char **value,
					struct error *err)
{
	const char *rest = undashed(typed), *equals = strchr(rest, '=');
	AUTO_FREE char *word = str_ndup(rest, equals ? (size_t)(equals - rest) : strlen(rest));
	AUTO(strlist_deinit) struct strlist matches = { 0 };
	const struct option *option = find_exact(word, modes);
	enum mode mode = modes & -modes;

	*value = equals ? equals + 1 : NULL;
	if (option)
		return option;
	/* A lone letter is never a prefix: `-t` must not come to mean `-threads` in one command. */
	if (strlen(word) > 1)
		option = find_prefix(word, modes, &matches);
	if (matches.count == 1)
		return option;
	const char *nearest = strlen(word) > 2 ? nearest_name(word, modes) : NULL;
	const struct option *elsewhere = find_exact(word, MODES_ALL);
	const struct option *letter = find_exact((char[]){ *rest, '\0' }, modes);
	AUTO_FREE char *list = strlist_join(&matches, " or ");

	if (matches.count) {
		error_usage(err, "%s could be %s; type more of it", typed, list);
	} else if (elsewhere) {
		misplaced(typed, elsewhere, mode, err);
	} else if (nearest) {
		error_usage(err, "there is no option %s; did you mean %s?", typed, nearest);
	} else if (letter && letter->argument && rest == typed + 1) {
		*value = rest + 1;
		return letter;
	} else {
		error_usage(err, "there is no option %s; see '%s --help'", typed, mode_name(mode));
	}
	return NULL;
}

/* Applies the option at `*argv`, and steps to the last word that it used. */
static const struct option *take_option(struct options *options, unsigned modes, char ***argv,
					struct error *err)
{
	const char *typed = **argv, *value;
	const struct option *option = find_option(typed, modes, &value, err);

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
	if (options->all_tasks && (target->pids.count || target->by_user || target->cgroup))
		return error_usage(
			err,
			"-a watches the whole system, so leave out either it or -p, -u and --in-cgroup");
	if (options->span.from_ns >= options->span.to_ns)
		return error_usage(err, "--from must be less than --to");
	if (options->layout.callers && options->layout.callees)
		return error_usage(err, "give either -callers or -callees, not both");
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

bool options_parse(struct options *options, unsigned modes, char **argv, struct error *err)
{
	VEC(const struct option *) used = { 0 };
	bool ok = true;

	*options = (struct options){ .mode = modes & -modes,
				     .span = SPAN_ALL,
				     .table_format = export_table_format("table", NULL) };
	for (; ok && *argv && !options->command; argv++) {
		if (strcmp(*argv, "--") == 0) {
			options->command = argv + 1;
		} else if (**argv != '-' || !(*argv)[1]) {
			strlist_add(&options->arguments, *argv);
		} else {
			const struct option *option = take_option(options, modes, &argv, err);

			vec_push(&used, option);
			ok = option;
		}
	}
	/* Only now is it known whether plain `samptop` came with -r or -b. */
	for (size_t i = 0; ok && i < used.count; i++) {
		const char *spelling = option_spelling(used.items[i]);

		if (!find_exact(undashed(spelling), options->mode))
			ok = misplaced(spelling, used.items[i], options->mode, err);
	}
	vec_deinit(&used);
	return ok && check_combinations(options, err);
}

void options_deinit(struct options *options)
{
	strlist_deinit(&options->arguments);
	strlist_deinit(&options->wishes.events);
	strlist_deinit(&options->wishes.groups);
	strlist_deinit(&options->wishes.ratios);
	vec_deinit(&options->target.pids);
	free(options->target.cgroup);
	free(options->cpus);
	strlist_deinit(&options->where);
	strlist_deinit(&options->source_dirs);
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

struct query options_query(const struct options *options, struct span span)
{
	/* -cpu only splits the rows of another view. */
	bool default_rows = !(options->keys & ~(unsigned)BY_CPU);

	return (struct query){ .keys = options->keys | (default_rows ? BY_FUNCTION : 0),
			       .span = span,
			       .kernel = options->kernel,
			       .where = &options->where };
}

struct ui_options options_screen(const struct options *options, int attend_fd)
{
	return (struct ui_options){ .live = options->mode == MODE_LIVE,
				    .window_ns = options->window_ns,
				    .refresh_ns = options_refresh_ns(options),
				    .keys = options->keys,
				    .kernel = options->kernel,
				    .where = &options->where,
				    .source_dirs = &options->source_dirs,
				    .attend_fd = attend_fd };
}
