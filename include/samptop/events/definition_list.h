/* Groups or ratios, and how much of each works on this machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A group or a ratio, as `list` shows it. */
struct listed_definition {
	char *name;
	/* What a group collects here, or a ratio's formula. */
	char *contents;
	/* The ratios that a group shows here. */
	char *ratios;
	char *help;
	double warn_above; /* NAN: no threshold */
	bool usable;
	/* What it lacks here and why, or NULL. */
	char *problem;
	/* The problem is a mistake in the user's file. */
	bool mistaken;
};

struct definition_list {
	struct listed_definition *items;
	size_t count, capacity;
};
