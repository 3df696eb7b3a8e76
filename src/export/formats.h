/* The writers behind export.h. */
#pragma once

#include <stdio.h>

#include "samptop/findings/diagnosis.h"
#include "samptop/present/table.h"
#include "samptop/query/query.h"

void write_text_table(FILE *out, const struct table *table);
void write_csv(FILE *out, const struct table *table);
void write_json(FILE *out, const struct table *table);

bool write_diagnosis_text(FILE *out, const struct diagnosis *diagnosis, struct error *err);
bool write_diagnosis_json(FILE *out, const struct diagnosis *diagnosis, struct error *err);
bool write_diagnosis_html(FILE *out, const struct diagnosis *diagnosis, struct error *err);

bool write_folded(FILE *out, struct timeline *timeline, const struct query *query,
		  const char *event, struct error *err);
bool write_pprof(FILE *out, struct timeline *timeline, const struct query *query, const char *event,
		 struct error *err);
