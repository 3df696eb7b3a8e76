#include "option_lookup.h"

#include <string.h>

/* The long options that each release brought to each command, oldest release first. An
 * abbreviation that was clear among them keeps its meaning, whatever the table gains. A new option
 * needs no entry until it is released, and an entry never changes. */
static const struct {
	unsigned release, modes;
	const char *names;
} released_options[] = {
	{ 1, MODES_PLAIN,
	  "replay batch count delay window source-dir activity config help version event group "
	  "ratio freq counters all pid user on-cpus in-cgroup call-graph snapshot-when "
	  "snapshot-gap no-lines debuginfod processes threads modules functions lines cgroups cpu "
	  "callers callees column-layout supported-columns where sort reverse limit kernel format" },
	{ 1, MODE_RECORD,
	  "window output force activity config help version event group ratio freq counters all "
	  "pid user on-cpus in-cgroup call-graph snapshot-when snapshot-gap no-lines debuginfod "
	  "time rotate keep keep-size processes threads modules functions lines cgroups cpu where "
	  "kernel" },
	{ 1, MODE_VIEW | MODE_DIFF,
	  "activity config help version processes threads modules functions lines cgroups cpu "
	  "column-layout supported-columns where sort reverse limit from to kernel ratio format" },
	{ 1, MODE_VIEW, "callers callees" },
	{ 1, MODE_DIFF, "per-second" },
	{ 1, MODE_EXPORT, "event format output force activity help version where from to kernel" },
	{ 1, MODE_LIST, "names activity config help version format" },
	{ 1, MODE_DOCTOR, "config help version" },
};

/* The name that `word` stood for in the first release that had any beginning so; or NULL. */
static char *expand_released(const char *word, unsigned modes)
{
	AUTO(strlist_deinit) struct strlist matches = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(released_options); i++) {
		AUTO(strlist_deinit) struct strlist names = { 0 };

		if (matches.count && released_options[i].release != released_options[i - 1].release)
			break;
		if (released_options[i].modes & modes)
			strlist_split(&names, released_options[i].names, ' ');
		vec_each (name, &names)
			if (text_starts_with(*name, word) && strlist_find(&matches, *name) < 0)
				strlist_add(&matches, *name);
	}
	return matches.count == 1 && strlen(word) > 1 ? str_dup(matches.items[0]) : NULL;
}

static const char *undashed(const char *word)
{
	return word + (word[0] == '-') + (word[0] == '-' && word[1] == '-');
}

static bool is_released(const char *name, unsigned modes)
{
	AUTO_FREE char *released = expand_released(undashed(name), modes);

	return released;
}

static bool is_spelt(const char *spelling, const char *word)
{
	return spelling && strcmp(undashed(spelling), word) == 0;
}

static const struct option_spec *find_exact(const struct option_spec *table, const char *word,
					    unsigned modes)
{
	for (const struct option_spec *option = table; option->set; option++)
		if ((option->modes & modes) &&
		    (is_spelt(option->short_name, word) || is_spelt(option->name, word)))
			return option;
	return NULL;
}

/* Returns one of the options that begin with `word`, and lists the names of all. */
static const struct option_spec *find_prefix(const struct option_spec *table, const char *word,
					     unsigned modes, struct strlist *names)
{
	const struct option_spec *found = NULL;

	for (const struct option_spec *option = table; option->set; option++) {
		if (!(option->modes & modes) || !option->name ||
		    !text_starts_with(undashed(option->name), word) ||
		    strlist_find(names, option->name) >= 0)
			continue;
		strlist_add(names, option->name);
		found = option;
	}
	return found;
}

static const char *nearest_name(const struct option_spec *table, const char *word, unsigned modes)
{
	struct nearest nearest = { .wanted = word };

	for (const struct option_spec *option = table; option->set; option++)
		if ((option->modes & modes) && option->name)
			nearest_offer(&nearest, undashed(option->name));
	return nearest.best ? find_exact(table, nearest.best, modes)->name : NULL;
}

static bool wrong_command(const char *typed, const struct option_spec *option, enum app_mode mode,
			  struct error *err)
{
	AUTO(strlist_deinit) struct strlist commands = { 0 };

	for (unsigned other = 1; other < MODES_ALL; other <<= 1)
		if (option->modes & other)
			strlist_format(&commands, "'%s'", mode_name(other));
	AUTO_FREE char *list = strlist_join(&commands, ", ");

	return error_usage(err, "'%s' has no option %s; it belongs to %s", mode_name(mode), typed,
			   list);
}

const struct option_spec *option_find(const struct option_spec *table, const char *typed,
				      unsigned modes, const char **value, struct error *err)
{
	const char *rest = undashed(typed), *equals = strchr(rest, '=');
	AUTO_FREE char *word = str_ndup(rest, equals ? (size_t)(equals - rest) : strlen(rest));
	AUTO(strlist_deinit) struct strlist matches = { 0 };
	AUTO_FREE char *released = expand_released(word, modes);
	const struct option_spec *option = find_exact(table, released ? released : word, modes);
	enum app_mode mode = modes & -modes;

	*value = equals ? equals + 1 : NULL;
	if (option)
		return option;
	/* A lone letter is never a prefix: `-t` must not come to mean `-threads` in one command. */
	if (strlen(word) > 1)
		option = find_prefix(table, word, modes, &matches);
	if (matches.count == 1)
		return option;
	const char *nearest = strlen(word) > 2 ? nearest_name(table, word, modes) : NULL;
	const struct option_spec *elsewhere = find_exact(table, word, MODES_ALL);
	const struct option_spec *letter = find_exact(table, (char[]){ *rest, '\0' }, modes);
	/* `-osave` names a file, and goes on doing so when there comes an option that looks alike.
	 */
	bool joined = letter && letter->argument && rest == typed + 1;
	AUTO_FREE char *list = strlist_join(&matches, " or ");

	if (matches.count) {
		error_usage(err, "%s could be %s; type more of it", typed, list);
	} else if (elsewhere) {
		wrong_command(typed, elsewhere, mode, err);
	} else if (nearest && (!joined || is_released(nearest, modes))) {
		error_usage(err, "there is no option %s; did you mean %s?", typed, nearest);
	} else if (joined) {
		*value = rest + 1;
		return letter;
	} else {
		error_usage(err, "there is no option %s; see '%s --help'", typed, mode_name(mode));
	}
	return NULL;
}

bool option_check_mode(const struct option_spec *table, const struct option_spec *option,
		       enum app_mode mode, struct error *err)
{
	const char *spelling = option_spelling(option);

	return find_exact(table, undashed(spelling), mode) ||
	       wrong_command(spelling, option, mode, err);
}
