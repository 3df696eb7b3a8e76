#include "samptop/present/table.h"

#include <stdlib.h>

void table_free(struct table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->column_count; i++) {
		free(table->columns[i].spelling);
		free(table->columns[i].header);
	}
	free(table->columns);
	free(table->note);
	table->destroy(table);
}
