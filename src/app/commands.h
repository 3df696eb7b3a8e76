/* The commands. Each returns the exit status, and sets `err` if there is something to print. */
#pragma once

#include "options.h"

int cmd_live(struct options *options, struct error *err);
int cmd_replay(struct options *options, struct error *err);
int cmd_batch(struct options *options, struct error *err);
int cmd_record(struct options *options, struct error *err);
int cmd_report(struct options *options, struct error *err);
int cmd_view(struct options *options, struct error *err);
int cmd_diff(struct options *options, struct error *err);
int cmd_export(struct options *options, struct error *err);
int cmd_import(struct options *options, struct error *err);
int cmd_serve(struct options *options, struct error *err);
int cmd_list(struct options *options, struct error *err);
int cmd_doctor(struct options *options, struct error *err);
int cmd_selftest(struct options *options, struct error *err);

struct subcommand {
	const char *word; /* NULL for those that an option selects */
	enum app_mode mode;
	int (*run)(struct options *options, struct error *err);
	size_t least_arguments, most_arguments;
	const char *synopsis, *summary;
};
