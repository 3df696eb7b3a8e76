#include "help.h"

#include "option_table.h"
#include "print.h"
#include "samptop/ui/ui.h"

enum { HELP_COLUMN = 29 };

static const char *const section_titles[] = {
	[SECTION_GENERAL] = "Options",
	[SECTION_COLLECT] = "COLLECT",
	[SECTION_RECORD] = "Recording",
	[SECTION_VIEW] = "VIEW",
};

static void print_entry(const char *term, const char *help)
{
	AUTO_FREE char *indented = str_format("  %s", term);

	print_definition(indented, HELP_COLUMN, help);
}

static void print_section(enum option_section section, unsigned modes)
{
	bool titled = false;

	for (const struct option_spec *option = option_table; option->set; option++) {
		if (option->section != section || !(option->modes & modes))
			continue;
		if (!titled)
			printf("\n%s:\n", section_titles[section]);
		titled = true;
		AUTO(strbuf_deinit) struct strbuf term = { 0 };

		strbuf_add(&term, option_spelling(option));
		if (option->short_name && option->name)
			strbuf_format(&term, ", %s", option->name);
		if (option->argument)
			strbuf_format(&term, " %s", option->argument);
		print_entry(term.data, option->help);
	}
}

static void print_columns(void)
{
	struct column_help column;

	puts("\nColumns:");
	for (size_t i = 0; column_help_at(i, &column); i++)
		print_entry(column.name, column.help);
}

static void print_keys(void)
{
	const char *keys, *help;

	puts("\nKeys:");
	for (size_t i = 0; ui_key_help(i, &keys, &help); i++) {
		AUTO_FREE char *term = str_format("  %s", keys);

		print_entry(term, help);
	}
}

static void print_synopsis(const char *lead, const struct subcommand *command)
{
	printf("%s%s%s%s\n", lead, mode_name(command->mode), *command->synopsis ? " " : "",
	       command->synopsis);
}

void help_print(const struct subcommand *command, const struct subcommand *all)
{
	if (all) {
		puts("samptop: a live, top-like sampling monitor\n\nUsage:");
		for (const struct subcommand *each = all; each->run; each++) {
			print_synopsis("  ", each);
			printf("      %s\n", each->summary);
		}
		puts("\nRESULT is a file, or a name such as a0::r0; left out, it is the newest.");
	} else {
		print_synopsis("Usage: ", command);
		puts(command->summary);
	}
	for (size_t section = 0; section < ARRAY_SIZE(section_titles); section++)
		print_section(section, command->mode);
	if (command->mode & (MODE_BATCH | MODE_VIEW | MODE_DIFF))
		print_columns();
	if (command->mode == MODE_REPLAY)
		print_keys();
	if (all)
		puts("\nFor more, see 'samptop view --help' and the like, or 'man samptop'.");
}

void help_print_views(void)
{
	puts("Usage: samptop view [RESULT] [VIEW]");
	print_section(SECTION_VIEW, MODE_VIEW);
	print_columns();
}
