/* Finds the column that a spelling like `Estimate[page-faults]:low` names. */
#pragma once

#include "row_totals.h"

bool column_parse(const struct row_data *data, const char *spelling, struct column *column,
		  struct error *err);
