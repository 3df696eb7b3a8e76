/* The commands. Each returns the exit status, and sets `err` if there is something to print. */
#pragma once

#include "options.h"

int cmd_live(struct options *options, struct error *err);
int cmd_replay(struct options *options, struct error *err);
int cmd_batch(struct options *options, struct error *err);
int cmd_record(struct options *options, struct error *err);
int cmd_view(struct options *options, struct error *err);
int cmd_diff(struct options *options, struct error *err);
int cmd_export(struct options *options, struct error *err);
int cmd_list(struct options *options, struct error *err);

struct command {
	const char *word; /* NULL for those that an option selects */
	enum mode mode;
	int (*run)(struct options *options, struct error *err);
	size_t least_arguments, most_arguments;
	const char *synopsis, *summary;
};

/* Ends with an entry that has no `run`. */
extern const struct command command_table[];

/* With `whole`, for `samptop --help`, it begins with the list of all commands. */
void help_print(const struct command *command, bool whole);
/* The view options and the columns. */
void help_print_views(void);
