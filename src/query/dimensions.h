/* Dimensions: the key columns, which tell rows apart. */
#pragma once

#include "idle_threads.h"
#include "samptop/estimate/value.h"
#include "samptop/model/function_name.h"
#include "samptop/query/query.h"

/* Those that code asks for by name. The table may go on past them. */
enum {
	DIM_THREAD,
	DIM_PROCESS,
	DIM_TID,
	DIM_PID,
	DIM_CGROUP,
	DIM_CONTAINER,
	DIM_FILE,
	DIM_LINE,
	DIM_FUNCTION,
	DIM_MODULE,
	DIM_CPU,
	DIM_REASON,
	DIM_HOLDER,
	DIM_DEADLOCK,
	DIM_IDLE,
	DIM_INLINED,
	DIM_ADDRESS,
	DIM_INSTRUCTION,
	DIM_USER_FUNCTION,
	DIM_USER,
	DIM_COMMAND,
	DIM_HOST,
};

/* Several dimensions are a mask with a bit for each. */
enum { MAX_DIMENSIONS = 32 };
#define DIM_BIT(dimension) (1U << (dimension))
#define each_dimension(dimension, mask)                                                            \
	for (unsigned(dimension) = 0; (dimension) < dimension_count; (dimension)++)                \
		if ((mask) >> (dimension)&1)

/* What a dimension's value depends on. Each but the cell is read only once. */
enum dimension_source {
	FROM_RUN,
	FROM_TASK,
	FROM_MODULE,
	FROM_FUNCTION,
	FROM_LOCATION,
	FROM_LINE,
	FROM_INLINED,
	FROM_DETAIL,
	FROM_CELL,
	DIMENSION_SOURCE_COUNT,
};

struct dimension_input {
	const struct run_info *run;
	uint32_t host; /* as in struct interval */
	const struct query *query;
	const struct names *names;
	const struct idle_threads *idle;
	/* The task, module, function, location, frame_line_id(), inlined name or detail. */
	uint32_t id;
	/* Only FROM_CELL. */
	const struct cell *cell;
	uint32_t user_function;
	/* A reader sets this to a text that it made, and the caller frees it. */
	char *made;
	/* A reader sets this if a source line has not been looked up yet. */
	bool lines_pending;
};

#define NUMBER_UNKNOWN UINT32_MAX

struct dimension {
	const char *name, *help;
	enum dimension_source source;
	/* The views whose rows have it, and the option to suggest where it is missing. Whatever
	 * the view, rows have one without `views` once the query's `columns` name it. */
	unsigned views;
	const char *option;
	/* It has one of these. Unknown is NULL or "", or NUMBER_UNKNOWN. */
	const char *(*text)(struct dimension_input *input);
	uint32_t (*number)(struct dimension_input *input);
	/* Whether a condition's value means this text, besides being equal to it. May be NULL. */
	bool (*stands_for)(const char *wanted, const char *text);
	/* Differs from run to run, so comparisons leave it out. */
	bool is_id;
	/* Changes when a program or library is built under another name. */
	bool names_program;
	/* Follows from another one, so it needs no condition to select a row. */
	bool derived;
};

extern const struct dimension dimensions[];
extern const unsigned dimension_count;

/* By name in any letter case, or -1. */
int dimension_find(const char *name);
/* The mask of those that a query's rows have. */
unsigned dimensions_of_query(const struct query *query);
/* Adds Host where the mask has ids or CPUs, and those are of several machines. */
unsigned dimensions_with_host(unsigned mask, const struct timeline *timeline);
unsigned dimensions_from(enum dimension_source source);
/* Those that exist only where waits were collected. */
unsigned dimensions_of_waits(void);
/* Those that every frame of a stack has. */
unsigned dimensions_of_frames(void);
/* Those that tell the parts of a function apart. */
unsigned dimensions_of_places(void);
/* What a value of a dimension, or with -1 of none, is sorted by. */
struct value dimension_rank(int dimension, struct value value);
