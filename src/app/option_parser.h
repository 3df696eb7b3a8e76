/* Reads the command line into options. */
#pragma once

#include "options.h"

/* `modes` are those that the command word allows. Deinit the options even after a failure. */
bool options_parse(struct options *options, unsigned modes, char **argv, struct error *err);
