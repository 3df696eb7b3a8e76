#include "catalog.h"

#include "samptop/base/text.h"
#include "samptop/base/vec.h"

void catalog_add(struct catalog *catalog, const char *name, const char *source,
		 const char *description)
{
	vec_push(catalog, (struct catalog_entry){ text_safe(name), text_safe(source),
						  text_safe(description ? description : "") });
}
