/* Opens the files in which a process names its JIT code, if they can be trusted to be its own. */
#pragma once

#include "samptop/resolve/task_source.h"

void jit_folder_deinit(struct jit_folder *folder);

/* Each returns a descriptor for reading, and in `path` the name that the process knows it by. Or
 * -1, with why in `refusal` unless there is no such file. Both texts are the caller's to free. */
int jit_folder_open_map(const struct jit_folder *folder, char **path, char **refusal);
int jit_folder_open_dump(const struct jit_folder *folder, const char *mapped, char **path,
			 char **refusal);
