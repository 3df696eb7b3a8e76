/* --help, from the tables of commands, options, columns and keys. */
#pragma once

#include "commands.h"

/* `all` is NULL or, for `samptop --help`, every command and then an entry that has no `run`. */
void help_print(const struct subcommand *command, const struct subcommand *all);
/* The view options and the columns. */
void help_print_views(void);
