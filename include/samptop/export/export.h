/* Writes tables and profiles in other programs' formats. The caller checks the stream for write
 * errors when it closes it. */
#pragma once

#include <stdio.h>

#include "samptop/findings/diagnosis.h"
#include "samptop/present/table.h"
#include "samptop/query/query.h"

struct table_format {
	const char *name; /* table, csv, json */
	bool for_people;
	void (*write)(FILE *out, const struct table *table);
};

/* By name in any letter case; else wrong usage, with the names that exist. */
const struct table_format *export_table_format(const char *name, struct error *err);

struct assembly_outcome {
	bool is_empty;
	/* What a reader should know of the numbers, for the caller to free; or NULL. */
	char *note;
};

/* Writes the instructions of a query's hot functions, as text. The query needs its disassembler,
 * and its keys are not used. `source_dirs` may be NULL. */
bool export_assembly(FILE *out, struct timeline *timeline, const struct query *query,
		     const struct strlist *source_dirs, struct assembly_outcome *outcome,
		     struct error *err);

/* For `samptop report`. */
struct report_format {
	const char *name; /* text, json */
	bool (*write)(FILE *out, const struct diagnosis *diagnosis, struct error *err);
};

const struct report_format *export_report_format(const char *name, struct error *err);

struct profile_format {
	const char *name; /* folded, pprof */
	bool binary;
	/* `event` is the one to write, or to show first; NULL for the reference. */
	bool (*write)(FILE *out, struct timeline *timeline, const struct query *query,
		      const char *event, struct error *err);
};

const struct profile_format *export_profile_format(const char *name, struct error *err);

/* The format pprof, in less memory: traces are added up over `piece_ns` at a time, and so may
 * repeat. Readers add up the rest. */
bool export_pprof(FILE *out, struct timeline *timeline, const struct query *query,
		  const char *event, uint64_t piece_ns, struct error *err);
