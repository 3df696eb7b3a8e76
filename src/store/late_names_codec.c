#include "late_names_codec.h"

enum { MAX_LATE_NAMES = 1 << 20, MAX_LATE_NAME_BYTES = 64 << 20 };

void put_late_names(struct body_writer *body, const struct late_names *list)
{
	struct strbuf *out = &body->sections[SECTION_MAIN];

	put_number(out, list->count);
	vec_each (late, list) {
		put_number(out, late->placeholder);
		put_text(out, late->name);
	}
}

bool get_late_names(struct body_reader *body, struct late_names *list, size_t *bytes)
{
	struct cursor *cursor = &body->sections[SECTION_MAIN];

	*bytes += body->size;
	if (*bytes > MAX_LATE_NAME_BYTES)
		return false;
	for (size_t left = get_count(cursor, MAX_LATE_NAMES - list->count, 2); left; left--) {
		uint32_t placeholder = (uint32_t)get_number(cursor, UINT32_MAX);
		const char *name = get_text(cursor);

		if (!body_failed(body))
			late_names_add(list, placeholder, name);
	}
	return !body_failed(body);
}
