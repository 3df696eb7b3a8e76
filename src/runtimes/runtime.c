#include "runtimes.h"

static const struct runtime_ops *const runtimes[] = {
	&cpython_ops,
	&hotspot_ops,
};

bool runtime_is_stepped(const char *file_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->step && (strcmp(file_name, runtimes[i]->program) == 0 ||
					  strcmp(file_name, runtimes[i]->library) == 0))
			return true;
	return false;
}

const struct runtime_ops *runtime_recognise(const struct runtime_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->recognise(file))
			return runtimes[i];
	return NULL;
}
