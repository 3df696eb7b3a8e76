#include "tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "catalog.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

static bool is_readable(const char *folder)
{
	DIR *dir = opendir(folder);

	return dir && closedir(dir) == 0;
}

char *tracefs_find(const struct processor *processor, enum event_status *status, struct error *err)
{
	const char *sys = processor->kernel->sys;
	AUTO_FREE char *own = str_format("%s/kernel/tracing/events", sys);
	AUTO_FREE char *in_debugfs = str_format("%s/kernel/debug/tracing/events", sys);

	*status = STATUS_OK;
	if (is_readable(own))
		return TAKE(own);
	bool denied = errno == EACCES;

	if (is_readable(in_debugfs))
		return TAKE(in_debugfs);
	*status = denied ? STATUS_FORBIDDEN : STATUS_ABSENT;
	if (denied)
		error_set(err, "tracefs is closed to this user; run samptop with sudo");
	else
		error_set(err,
			  "tracefs is not mounted; mount it with\n"
			  "  sudo mount -t tracefs tracefs %s/kernel/tracing",
			  sys);
	return NULL;
}

bool tracefs_claims(const char *name)
{
	static const char *const prefixes[] = {
		"block:",  "filemap:", "irq:",  "kmem:", "net:",      "raw_syscalls:", "sched:",
		"signal:", "sock:",    "task:", "tcp:",  "syscalls:", "timer:",        "vmscan:",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

/* The path of the entry of `folder` that has this name in any letter case, or NULL. */
static char *find_entry(const char *folder, const char *name)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	sysfs_glob(folder, "*", &names);
	int index = strlist_find(&names, name);

	return index < 0 ? NULL : str_format("%s/%s", folder, names.items[index]);
}

enum event_status tracefs_encode(const struct processor *processor, const char *name,
				 struct event *event, struct error *err)
{
	const char *colon = strchr(name, ':');
	enum event_status status = STATUS_UNKNOWN;
	AUTO_FREE char *events = colon ? tracefs_find(processor, &status, err) : NULL;

	if (!events)
		return status;
	AUTO_FREE char *prefix = str_ndup(name, (size_t)(colon - name));
	AUTO_FREE char *subsystem = find_entry(events, prefix);
	AUTO_FREE char *folder = subsystem ? find_entry(subsystem, colon + 1) : NULL;

	if (!folder)
		return STATUS_UNKNOWN;
	AUTO_FREE char *path = str_format("%s/id", folder);
	AUTO_FREE char *id = file_read(path, TEXT_NUMBER_SIZE, NULL, err);
	struct event_encoding encoding = { .type = PERF_TYPE_TRACEPOINT };

	if (!id)
		return errno == EACCES ? STATUS_FORBIDDEN : STATUS_UNKNOWN;
	if (!text_to_u64(text_trim(id), &encoding.config))
		return STATUS_UNKNOWN;
	processor_add_encoding(processor, encoding, event);
	return STATUS_OK;
}

void tracefs_list(const struct processor *processor, struct catalog *catalog)
{
	enum event_status status;
	AUTO_FREE char *events = tracefs_find(processor, &status, NULL);
	AUTO(strlist_deinit) struct strlist paths = { 0 };

	if (events)
		sysfs_glob(events, "*/*/id", &paths);
	vec_each (path, &paths) {
		*strrchr(*path, '/') = '\0';
		*strchr(*path, '/') = ':';
		catalog_add(catalog, *path, "tracepoint", "");
	}
}
