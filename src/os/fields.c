#include "samptop/os/fields.h"

#include <string.h>

#include "samptop/base/text.h"
#include "samptop/base/vec.h"

void fields_read(struct strlist *fields, const char *folder, const char *file)
{
	AUTO_FREE char *path = str_format("%s/%s", folder, file);
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (stream && getline(&line, &size, stream) > 0 && strchr(line, ':')) {
		char *value = line;

		vec_push(fields, text_safe(text_trim(strsep(&value, ":"))));
		vec_push(fields, text_safe(text_trim(value)));
	}
}

const char *fields_get(const struct strlist *fields, const char *name)
{
	for (size_t i = 0; i < fields->count; i += 2)
		if (strcmp(fields->items[i], name) == 0)
			return fields->items[i + 1];
	return "";
}
