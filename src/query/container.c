#include "container.h"

#include <stdlib.h>
#include <string.h>

#include "samptop/base/strings.h"
#include "samptop/base/text.h"

enum { ID_LENGTH = 64, SHORT_ID_LENGTH = 12 };

/* A folder named prefix, id or name, suffix; somewhere below `within`, if that is set. The first
 * pattern that fits wins. */
static const struct pattern {
	const char *runtime, *prefix, *suffix, *within;
	bool by_id;
} patterns[] = {
	{ "docker", "docker-", ".scope", NULL, true },
	{ "podman", "libpod-", ".scope", NULL, true },
	{ "podman", "libpod-", "", NULL, true },
	{ "k8s", "cri-containerd-", ".scope", NULL, true },
	{ "k8s", "crio-", ".scope", NULL, true },
	{ "k8s", "crio-", "", NULL, true },
	{ "containerd", "nerdctl-", ".scope", NULL, true },
	{ "k8s", "", "", "kubepods", true },
	{ "docker", "", "", "/docker/", true },
	{ "containerd", "", "", NULL, true },
	{ "lxc", "lxc.payload.", "" },
	{ "lxc", "", "", "/lxc/" },
	{ "lxc", "", "", "/lxc.payload/" },
	{ "nspawn", "systemd-nspawn@", ".service" },
	{ "vm", "machine-qemu\\x2d", ".scope" },
	{ "lxc", "machine-lxc\\x2d", ".scope" },
	{ "nspawn", "machine-", ".scope" },
};

/* systemd writes a dash in a unit's name as \x2d. */
static char *join_name(const char *runtime, const char *name)
{
	static const char dash[] = "\\x2d";
	struct strbuf joined = { 0 };

	strbuf_format(&joined, "%s:", runtime);
	while (*name) {
		bool escaped = text_starts_with(name, dash);

		strbuf_append(&joined, escaped ? "-" : name, 1);
		name += escaped ? strlen(dash) : 1;
	}
	return strbuf_take(&joined);
}

/* `above` is the path down to the folder, with its last slash. */
static char *match(const struct pattern *pattern, const char *above, const char *folder)
{
	size_t prefix = strlen(pattern->prefix), fixed = prefix + strlen(pattern->suffix);

	if (strlen(folder) <= fixed || !text_starts_with(folder, pattern->prefix) ||
	    !text_ends_with(folder, pattern->suffix))
		return NULL;
	/* An id proves itself. A name must stand right below its runtime's folder. */
	if (pattern->within && !(pattern->by_id ? strstr(above, pattern->within) != NULL
						: text_ends_with(above, pattern->within)))
		return NULL;
	AUTO_FREE char *name = str_ndup(folder + prefix, strlen(folder) - fixed);

	if (pattern->by_id) {
		if (strlen(name) != ID_LENGTH || strspn(name, "0123456789abcdef") != ID_LENGTH)
			return NULL;
		name[SHORT_ID_LENGTH] = '\0';
	}
	return join_name(pattern->runtime, name);
}

char *container_name(const char *cgroup)
{
	AUTO_FREE char *path = str_dup(cgroup);

	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
		AUTO_FREE char *folder = str_dup(slash + 1);

		slash[1] = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
			char *name = match(&patterns[i], path, folder);

			if (name)
				return name;
		}
	}
	return NULL;
}
