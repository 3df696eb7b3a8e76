#include "samptop/os/proc_modules.h"

#include <string.h>

#include "samptop/base/file.h"
#include "samptop/base/text.h"

enum { MAX_MODULES_BYTES = 4 << 20 };

/* A line is `name size users dependents state address`. */
void proc_modules_read(struct proc_modules *modules, const char *proc)
{
	AUTO_FREE char *path = str_format("%s/modules", proc);
	AUTO_FREE char *text = file_read(path, MAX_MODULES_BYTES, NULL, NULL);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct proc_module module = { 0 };
		char size[32], address[32];

		if (sscanf(line, "%63s %31s %*s %*s %*s %31s", module.name, size, address) == 3 &&
		    text_to_u64(size, &module.size) && text_to_u64(address, &module.address))
			vec_push(modules, module);
	}
}
