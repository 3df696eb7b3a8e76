/* Abbreviations of options, against what the first release made of them. */
#include "../../src/app/option_lookup.h"
#include "../support/unit.h"
#include "samptop/base/file.h"

#define PLANNED(name, argument, modes)                                                             \
	{                                                                                          \
		NULL, (name), (argument), SECTION_GENERAL, (modes), set_nothing                    \
	}

static bool set_nothing(struct options *options, const struct option_spec *option,
			const char *value, struct error *err)
{
	(void)options, (void)option, (void)value, (void)err;
	return true;
}

/* New options, and released ones that come to more commands. */
static const struct option_spec planned_options[] = {
	PLANNED("--waits", NULL, MODES_ALL),
	PLANNED("--no-waits", NULL, MODES_ALL),
	PLANNED("--inline", NULL, MODES_ALL),
	PLANNED("-asm", NULL, MODES_ALL),
	PLANNED("--interpreter", "show|caller", MODES_ALL),
	PLANNED("--runtimes", "auto|none", MODES_ALL),
	PLANNED("-programs", NULL, MODES_ALL),
	PLANNED("-hosts", NULL, MODES_ALL),
	PLANNED("--save", "WHAT", MODES_ALL),
	PLANNED("--repeat", "N", MODES_ALL),
	PLANNED("--fail-above", "PERCENT", MODES_ALL),
	PLANNED("--brief", NULL, MODES_ALL),
	PLANNED("--symfs", "DIR", MODES_ALL),
	PLANNED("--listen", "ADDR:PORT", MODES_ALL),
	PLANNED("--token-file", "FILE", MODES_ALL),
	PLANNED("--from", "SECS", MODE_REPLAY),
	PLANNED("--to", "SECS", MODE_REPLAY),
	{ NULL },
};

static const struct {
	const char *word;
	unsigned modes;
} commands[] = {
	{ "-", MODES_PLAIN },      { "record", MODE_RECORD }, { "view", MODE_VIEW },
	{ "diff", MODE_DIFF },     { "export", MODE_EXPORT }, { "list", MODE_LIST },
	{ "doctor", MODE_DOCTOR },
};

/* The planned options come first, so that the order of the table cannot be what decides. */
static struct option_spec *table_with_planned_options(void)
{
	VEC(struct option_spec) table = { 0 };

	for (const struct option_spec *option = planned_options; option->set; option++)
		vec_push(&table, *option);
	for (const struct option_spec *option = option_table; option->set; option++)
		vec_push(&table, *option);
	vec_push(&table, (struct option_spec){ NULL });
	return table.items;
}

static const char *long_spelling(const struct option_spec *option)
{
	return !option ? "nothing" : option->name ? option->name : option->short_name;
}

/* What the release accepted for one command: words, and for each its option and manner. */
struct released_words {
	struct strlist words, options, manners;
};

static void released_words_deinit(struct released_words *released)
{
	strlist_deinit(&released->words);
	strlist_deinit(&released->options);
	strlist_deinit(&released->manners);
}

static void read_released_words(const char *command, struct released_words *released)
{
	const char *source = getenv("SAMPTOP_SOURCE");
	AUTO_FREE char *path =
		str_format("%s/tests/fixtures/abbreviations.txt", source ? source : ".");
	AUTO_FREE char *text = file_read(path, 1 << 20, NULL, NULL);

	assert_non_null(text);
	for (char *rest = text; rest;) {
		AUTO(strlist_deinit) struct strlist fields = { 0 };

		strlist_split(&fields, strsep(&rest, "\n"), ' ');
		for (size_t i = 3; i < fields.count && strcmp(fields.items[0], command) == 0; i++) {
			strlist_add(&released->words, fields.items[i]);
			strlist_add(&released->options, fields.items[1]);
			strlist_add(&released->manners, fields.items[2]);
		}
	}
	assert_true(released->words.count > 0);
}

static void check_released_words(const struct option_spec *table)
{
	for (size_t c = 0; c < ARRAY_SIZE(commands); c++) {
		AUTO(released_words_deinit) struct released_words released = { 0 };

		read_released_words(commands[c].word, &released);
		for (size_t i = 0; i < released.words.count; i++) {
			const char *word = released.words.items[i], *value;
			const char *found = long_spelling(
				option_find(table, word, commands[c].modes, &value, NULL));

			if (strcmp(found, released.options.items[i]) != 0)
				fail_msg("%s %s meant %s, and now means %s", commands[c].word, word,
					 released.options.items[i], found);
			assert_string_equal(value ? "joined" : "alone", released.manners.items[i]);
		}
	}
}

static void released_abbreviations_keep_their_meaning(void **state)
{
	(void)state;
	check_released_words(option_table);
}

static void they_keep_it_when_new_options_begin_alike(void **state)
{
	AUTO_FREE struct option_spec *table = table_with_planned_options();

	(void)state;
	check_released_words(table);
}

static void check_prefixes(const char *name, unsigned modes, const struct released_words *released)
{
	for (int length = 1; name[length - 1]; length++) {
		for (int dashes = 1; dashes <= 2; dashes++) {
			AUTO_FREE char *word = str_format("%.*s%.*s", dashes, "--", length, name);
			const char *value, *found = long_spelling(option_find(option_table, word,
									      modes, &value, NULL));

			if (strlist_find(&released->words, word) < 0 &&
			    strlist_find(&released->options, found) >= 0)
				fail_msg("%s was refused, and now means %s", word, found);
		}
	}
}

static void a_prefix_that_was_unclear_picks_no_released_option(void **state)
{
	(void)state;
	for (size_t c = 0; c < ARRAY_SIZE(commands); c++) {
		AUTO(released_words_deinit) struct released_words released = { 0 };

		read_released_words(commands[c].word, &released);
		vec_each (name, &released.words)
			if (strlist_find(&released.options, *name) >= 0)
				check_prefixes(*name + strspn(*name, "-"), commands[c].modes,
					       &released);
	}
}

/* This fails for a new option whose whole name is a released abbreviation. */
static void every_option_is_found_by_its_own_names(void **state)
{
	AUTO_FREE struct option_spec *table = table_with_planned_options();
	const char *value;

	(void)state;
	for (const struct option_spec *option = table; option->set; option++) {
		const char *names[] = { long_spelling(option), option_spelling(option) };

		for (size_t c = 0; c < ARRAY_SIZE(commands); c++)
			for (size_t i = 0; i < 2 && option->modes & commands[c].modes; i++)
				assert_string_equal(
					long_spelling(option_find(table, names[i],
								  commands[c].modes, &value, NULL)),
					names[0]);
	}
}

static void new_options_can_be_abbreviated_too(void **state)
{
	AUTO_FREE struct option_spec *table = table_with_planned_options();
	const char *value;
	struct error err;

	(void)state;
	assert_string_equal(long_spelling(option_find(table, "-inl", MODE_RECORD, &value, NULL)),
			    "--inline");
	assert_null(option_find(table, "--in", MODE_VIEW, &value, &err));
	assert_contains(err.text, "--inline or --interpreter");
}

static void a_joined_value_stays_one_beside_a_new_option_that_looks_alike(void **state)
{
	AUTO_FREE struct option_spec *table = table_with_planned_options();
	const char *value;

	(void)state;
	assert_string_equal(long_spelling(option_find(table, "-osave", MODE_RECORD, &value, NULL)),
			    "--output");
	assert_string_equal(value, "save");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(released_abbreviations_keep_their_meaning),
		cmocka_unit_test(they_keep_it_when_new_options_begin_alike),
		cmocka_unit_test(a_prefix_that_was_unclear_picks_no_released_option),
		cmocka_unit_test(every_option_is_found_by_its_own_names),
		cmocka_unit_test(new_options_can_be_abbreviated_too),
		cmocka_unit_test(a_joined_value_stays_one_beside_a_new_option_that_looks_alike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
