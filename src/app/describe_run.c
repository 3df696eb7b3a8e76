#include "describe_run.h"

#include <pwd.h>
#include <sys/utsname.h>

#include "samptop/os/fields.h"

static char *describe_selection(const struct options *options)
{
	const struct target *target = &options->target;
	AUTO(strlist_deinit) struct strlist parts = { 0 };

	if (options->command && !options->all_tasks)
		for (char **word = options->command; *word; word++)
			strlist_add(&parts, *word);
	strlist_extend(&parts, &options->programs);
	for (size_t i = 0; i < options->given_pids; i++)
		strlist_format(&parts, "pid %d", target->pids.items[i]);
	if (target->by_user) {
		const struct passwd *user = getpwuid(target->uid);

		if (user)
			strlist_format(&parts, "user %s", user->pw_name);
		else
			strlist_format(&parts, "uid %u", target->uid);
	}
	if (target->cgroup)
		strlist_format(&parts, "cgroup %s", target->cgroup);
	if (options->cpus) {
		AUTO_FREE char *list = cpuset_format(options->cpus);

		strlist_format(&parts, "CPU %s", list);
	}
	AUTO_FREE char *joined = strlist_join(&parts, " ");
	char *safe = text_safe(joined);

	safe[text_clip(safe, 1024)] = '\0';
	return safe;
}

/* arm64 has only numbers. */
static char *describe_cpu(const struct strlist *cpuinfo)
{
	const char *name = fields_get(cpuinfo, "model name"),
		   *part = fields_get(cpuinfo, "CPU part");

	return *name || !*part ? str_dup(name)
			       : str_format("implementer %s, part %s",
					    fields_get(cpuinfo, "CPU implementer"), part);
}

void describe_run(const struct options *options, const struct kernel *kernel,
		  const struct rights *rights, struct run_info *run)
{
	AUTO(strlist_deinit) struct strlist cpuinfo = { 0 };
	struct utsname system = { 0 };
	struct cpuset online = { 0 };

	fields_read(&cpuinfo, kernel->proc, "cpuinfo");
	uname(&system);
	cpuset_read_online(&online, kernel->sys, NULL);
	*run = (struct run_info){
		.host = text_safe(system.nodename),
		.kernel = text_safe(system.release),
		.arch = text_safe(system.machine),
		.cpu_model = describe_cpu(&cpuinfo),
		.cpu_count = cpuset_count(&online),
		.scope = describe_selection(options),
		.version = str_dup(PACKAGE_VERSION),
		.partial = !rights->whole_cpus,
		.withholds_commands = !(options->saved_extras & SAVE_COMMANDS),
	};
}
