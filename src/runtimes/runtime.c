#include "runtimes.h"

static const struct runtime_ops *const runtimes[] = {
	&cpython_ops,
};

const struct runtime_ops *runtime_recognise(const struct runtime_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->recognise(file))
			return runtimes[i];
	return NULL;
}
