/* Writes and reads arrays of structs field by field, so that like values lie together and
 * compress. */
#pragma once

#include "samptop/model/names.h"
#include "sections.h"

enum { LAYOUT_MAX_FIELDS = 16 };

/* An unsigned member of a struct. */
struct row_field {
	uint8_t offset, size;
	/* Written as the difference from the row before. */
	bool delta;
	/* Whether it is the number of an entry of names, and in which table. */
	bool is_reference;
	enum names_table table;
	/* A section other than the layout's own is left out while its fields are 0 in all rows. */
	enum section_id section;
};

/* For the initializer of a field. */
#define MEMBER(type, name) .offset = offsetof(type, name), .size = sizeof(((type *)0)->name)
#define POINTS_INTO(which) .is_reference = true, .table = (which)

/* The saved members of a struct. */
struct row_layout {
	size_t row_size;
	/* Up to the first of size 0. */
	struct row_field fields[LAYOUT_MAX_FIELDS + 1];
	/* Where the count of rows goes. */
	enum section_id section;
};

#define each_field(field, layout)                                                                  \
	for (const struct row_field *(field) = (layout)->fields; (field)->size; (field)++)

void put_rows(struct body_writer *body, const struct row_layout *layout, const void *rows,
	      size_t count);
/* An array for the caller to free, also on failure, when `count` is 0. Members that are not saved
 * are 0. */
void *get_rows(struct body_reader *body, const struct row_layout *layout, size_t max,
	       size_t *count);

/* The same for one field of each row. */
void put_column(struct strbuf *out, const struct row_field *field, const void *rows,
		size_t row_size, size_t count);
void get_column(struct cursor *cursor, const struct row_field *field, void *rows, size_t row_size,
		size_t count);
bool column_is_zero(const struct row_field *field, const void *rows, size_t row_size, size_t count);

/* The member of a row, for a field that is a reference. */
static inline uint32_t *field_reference(const struct row_field *field, void *row)
{
	return (uint32_t *)((char *)row + field->offset);
}
