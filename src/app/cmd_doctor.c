/* `samptop doctor`: what works on this machine for this user, and the remedy for what does not. */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "commands.h"
#include "samptop/base/text.h"
#include "samptop/events/registry.h"
#include "samptop/os/procfs.h"
#include "samptop/sample/sampler.h"
#include "samptop/serve/server.h"
#include "samptop/store/folder.h"
#include "samptop/wait/poller.h"

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

enum check_grade { FINE, LIMITED, BROKEN };

enum { TEXT_COLUMN = 22 };

struct doctor {
	struct kernel kernel;
	struct rights rights;
	bool may_sample;
	struct error refusal;
	struct registry *registry;
	struct error config_problem;
	struct machine_info machine;
	unsigned cpus;
	uint64_t capabilities;
	unsigned broken;
};

static void doctor_deinit(struct doctor *doctor)
{
	machine_info_deinit(&doctor->machine);
	registry_free(doctor->registry);
}

/* The first line is the finding; any others are its remedy. */
PRINTF_LIKE(4, 5)
static void report(struct doctor *doctor, enum check_grade grade, const char *topic,
		   const char *format, ...)
{
	static const char *const marks[] = { "ok", "limit", "FAIL" };
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	int column = printf("%-6s%s", marks[grade], topic);

	for (char *rest = text; rest; column = 0) {
		AUTO_FREE char *line = text_safe(strsep(&rest, "\n"));

		printf("%*s%s\n", TEXT_COLUMN - column, "", line);
	}
	doctor->broken += grade == BROKEN;
}

static bool capable(const struct doctor *doctor, int capability)
{
	return doctor->capabilities >> capability & 1;
}

static uint64_t read_capabilities(const struct kernel *kernel)
{
	struct proc_status status;

	return procfs_own_status(kernel->proc, &status) ? status.capabilities : 0;
}

static void check_disassembler(struct doctor *doctor)
{
	struct error err;

	if (code_library_check(&err))
		report(doctor, FINE, "instructions", "can be shown, with a and -asm");
	else
		report(doctor, LIMITED, "instructions", "cannot be shown\n%s.", err.text);
}

static void check_server(struct doctor *doctor)
{
	struct error err;

	if (server_check(&err))
		report(doctor, FINE, "serve", "can answer Prometheus and pprof");
	else
		report(doctor, LIMITED, "serve", "cannot start\n%s.", err.text);
}

static void check_cpu(struct doctor *doctor)
{
	const struct machine_info *machine = &doctor->machine;
	struct utsname system = { 0 };

	uname(&system);
	report(doctor, FINE, "system", "Linux %s on %s, %u CPUs online", system.release,
	       system.machine, doctor->cpus);
	report(doctor, FINE, "CPU", "%s%s%s (%s)", machine->model, *machine->model ? ", " : "",
	       machine->id, *machine->families ? machine->families : "generic groups only");
	if (!machine->pfm_name)
		report(doctor, LIMITED, "libpfm4",
		       "missing, so vendors' event names are unknown\n"
		       "Install libpfm4 (Debian, Ubuntu) or libpfm (Fedora).");
	else if (!*machine->pfm_name)
		report(doctor, LIMITED, "libpfm4",
		       "does not know this CPU\n"
		       "Groups, generic, sysfs and raw events work without it.\n"
		       "For the vendor's names, install a newer libpfm4.");
	else
		report(doctor, FINE, "libpfm4", "%s", machine->pfm_name);
}

/* Appends, once each, why events of a group would be unknown. Returns whether some are precise. */
static bool try_group(struct doctor *doctor, const char *group, struct strlist *problems)
{
	struct sampler_options options = { &doctor->kernel, doctor->rights };
	struct event_spec spec = { 0 };
	bool precise = false;

	strlist_add(&spec.groups, group);
	struct plan *request = registry_plan(doctor->registry, &spec, &doctor->rights, NULL);
	struct plan *plan = request ? sampler_try_plan(&options, request, NULL) : NULL;

	for (size_t i = 0; plan && i < plan->events.count; i++) {
		const struct event *event = &plan->events.items[i];
		AUTO_FREE char *text =
			event->problem ? str_format("%s %s", event->name, event->problem) : NULL;

		precise |= event->flags & EVENT_PRECISE;
		if (text && strlist_find(problems, text) < 0)
			strlist_add(problems, text);
	}
	plan_unref(plan);
	plan_unref(request);
	strlist_deinit(&spec.groups);
	return precise;
}

static void check_events(struct doctor *doctor)
{
	AUTO(strlist_deinit) struct strlist groups = { 0 }, problems = { 0 };
	bool precise = false;

	registry_usable_groups(doctor->registry, &doctor->rights, &groups);
	vec_each (group, &groups)
		precise |= try_group(doctor, *group, &problems);
	AUTO_FREE char *list = strlist_join(&problems, "\n");

	if (problems.count)
		report(doctor, LIMITED, "events",
		       "%s\n"
		       "They show as unknown. A cloud may count only some events:\n"
		       "choose bare metal for all. `samptop selftest` tells more.",
		       list);
	else
		report(doctor, FINE, "events",
		       "none is dead; `samptop selftest` checks their numbers");
	if (precise)
		report(doctor, FINE, "precision",
		       "samples of some events name the very instruction");
	else
		report(doctor, LIMITED, "precision",
		       "none, so samples land some way after their cause\n"
		       "Trust functions more than lines.");
}

static void check_pmu(struct doctor *doctor)
{
	const struct machine_info *machine = &doctor->machine;

	if (!doctor->may_sample)
		return;
	if (machine->pmu != PMU_WORKS) {
		report(doctor, LIMITED, "PMU",
		       "%s: sampling by timer, without CPI\n"
		       "A virtual machine needs a virtual PMU: -cpu host in QEMU,\n"
		       "host-passthrough in libvirt, vpmc.enable in VMware. In a\n"
		       "cloud, choose bare metal or an instance type that has one.",
		       machine->pmu == PMU_DEAD ? "counts nothing" : "none");
		return;
	}
	unsigned counters = sampler_count_counters(&doctor->kernel, &doctor->rights);

	report(doctor, counters ? FINE : LIMITED, "PMU", "%s: %u usable counters beside cycles%s",
	       machine->pmu_names, counters,
	       counters ? "" : "\nStop the tool that holds them: perf, a monitoring agent.");
	if (kernel_setting(&doctor->kernel, "nmi_watchdog", 0))
		report(doctor, LIMITED, "NMI watchdog",
		       "holds one counter, so events take more turns\n"
		       "To free it: sudo sysctl kernel.nmi_watchdog=0");
	check_events(doctor);
}

static void check_rights(struct doctor *doctor)
{
	const struct rights *rights = &doctor->rights;

	if (!doctor->may_sample)
		report(doctor, BROKEN, "rights", "%s", doctor->refusal.text);
	else if (rights->whole_cpus && rights->kernel_mode)
		report(doctor, FINE, "rights", "every process, and the kernel");
	else
		report(doctor, LIMITED, "rights",
		       "only your own processes%s\n"
		       "kernel.perf_event_paranoid is %d. Use sudo, or allow\n"
		       "every user: sudo sysctl kernel.perf_event_paranoid=0",
		       rights->kernel_mode ? "" : ", and not the kernel", rights->paranoid);
}

static void check_capabilities(struct doctor *doctor)
{
	static const struct {
		int number, or_else;
		const char *name, *purpose;
	} wanted[] = {
		{ CAP_PERFMON, CAP_SYS_ADMIN, "cap_perfmon", "sampling every process" },
		{ CAP_SYSLOG, CAP_SYSLOG, "cap_syslog", "kernel function names" },
		{ CAP_SYS_PTRACE, CAP_SYS_PTRACE, "cap_sys_ptrace", "other users' function names" },
	};
	AUTO(strbuf_deinit) struct strbuf missing = { 0 }, all = { 0 };
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		strbuf_format(&all, "%s%s", i ? "," : "", wanted[i].name);
		if (!capable(doctor, wanted[i].number) && !capable(doctor, wanted[i].or_else))
			strbuf_format(&missing, "no %s, for %s\n", wanted[i].name,
				      wanted[i].purpose);
	}
	if (!missing.length)
		report(doctor, FINE, "capabilities", "%s", all.data);
	else if (geteuid() == 0)
		report(doctor, LIMITED, "capabilities",
		       "%sAdd them to the container (--cap-add) or the systemd unit.",
		       missing.data);
	else
		report(doctor, LIMITED, "capabilities",
		       "%sUse sudo, or grant them to a group that you trust as root:\n"
		       "sudo install -g GROUP -m 750 %s /usr/local/sbin/\n"
		       "sudo setcap %s=ep /usr/local/sbin/samptop",
		       missing.data, self ? self : "samptop", all.data);
}

/* The first lines may be per-CPU symbols, whose address is 0 for everyone. */
static void check_kernel_symbols(struct doctor *doctor)
{
	AUTO_FREE char *path = str_format("%s/kallsyms", doctor->kernel.proc);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	bool found = false;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, " T ");
	if (!found)
		report(doctor, LIMITED, "kernel symbols",
		       "%s is missing or empty\n"
		       "Unmask it in the container, or use a kernel with KALLSYMS.",
		       path);
	else if (strtoull(line, NULL, 16))
		report(doctor, FINE, "kernel symbols", "from %s", path);
	else if (kernel_setting(&doctor->kernel, "kptr_restrict", 0) >= 2)
		report(doctor, LIMITED, "kernel symbols",
		       "hidden even from root, so the kernel is one row\n"
		       "To show them to root: sudo sysctl kernel.kptr_restrict=1");
	else
		report(doctor, LIMITED, "kernel symbols",
		       "hidden from you, so the kernel is one row\n"
		       "Use sudo or cap_syslog, or show them to every user:\n"
		       "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=0");
}

static void check_tracefs(struct doctor *doctor)
{
	if (doctor->machine.tracefs)
		report(doctor, FINE, "tracefs", "tracepoints from %s", doctor->machine.tracefs);
	else
		report(doctor, LIMITED, "tracefs", "no tracepoints, so no syscalls or io group\n%s",
		       doctor->machine.tracefs_problem.text);
}

static void check_waits(struct doctor *doctor)
{
	long scope = poller_yama_scope(&doctor->kernel);
	struct error err;

	if (!poller_check(&doctor->kernel, &err))
		report(doctor, LIMITED, "waits", "%s", err.text);
	else if (scope >= 3)
		report(doctor, LIMITED, "waits",
		       "Yama hides their functions and holders, even from root\n"
		       "Boot with a kernel.yama.ptrace_scope below 3.");
	else if (scope && !capable(doctor, CAP_SYS_PTRACE))
		report(doctor, LIMITED, "waits",
		       "Yama hides their functions and holders%s\n"
		       "Use sudo, or: sudo sysctl kernel.yama.ptrace_scope=0",
		       scope == 1 ? ", except in a COMMAND" : "");
	else
		report(doctor, FINE, "waits", "with their reasons, stacks and holders");
}

static void check_runtimes(struct doctor *doctor)
{
	long scope = poller_yama_scope(&doctor->kernel);
	struct rlimit priority = { 0 };

	getrlimit(RLIMIT_RTPRIO, &priority);
	if (scope >= 3 || (scope && !capable(doctor, CAP_SYS_PTRACE)))
		report(doctor, LIMITED, "Python, Java",
		       "Yama hides the names of their functions%s\nThe remedy is that for waits.",
		       scope == 1 ? ", except in a COMMAND" : "");
	else if (!capable(doctor, CAP_SYS_NICE) && !priority.rlim_cur)
		report(doctor, LIMITED, "Python, Java",
		       "named, but on busy CPUs much of Python is [not read]\n"
		       "For real-time priority, use sudo or cap_sys_nice.");
	else
		report(doctor, FINE, "Python, Java", "their functions are named, with no flag");
}

static void check_namespace(struct doctor *doctor)
{
	if (kernel_hides_tasks(&doctor->kernel))
		report(doctor, LIMITED, "pid namespace",
		       "processes outside this one have no names\n"
		       "Run samptop on the host, or use docker run --pid=host.");
	else
		report(doctor, FINE, "pid namespace", "the host's");
}

static void check_open_files(struct doctor *doctor)
{
	/* A large group with its sets' leaders on every CPU, and the binaries held open. */
	enum { PER_CPU = 16, BESIDES = 256 };
	unsigned long long wanted = (unsigned long long)doctor->cpus * PER_CPU + BESIDES;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max >= wanted)
		report(doctor, FINE, "open files", "up to %llu",
		       (unsigned long long)limit.rlim_max);
	else
		report(doctor, LIMITED, "open files",
		       "up to %llu, and a large group may need %llu\n"
		       "Raise the hard limit: sudo prlimit --nofile=%llu --pid $$",
		       (unsigned long long)limit.rlim_max, wanted, wanted);
}

static void check_locked_memory(struct doctor *doctor)
{
	enum { RING_KIB = 516 };
	long allowance = kernel_setting(&doctor->kernel, "perf_event_mlock_kb", RING_KIB);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	unsigned long long per_cpu =
		(unsigned long long)allowance + limit.rlim_cur / 1024 / doctor->cpus;

	if (capable(doctor, CAP_IPC_LOCK) || limit.rlim_cur == RLIM_INFINITY)
		report(doctor, FINE, "ring memory", "no limit");
	else if (per_cpu >= RING_KIB)
		report(doctor, FINE, "ring memory", "up to %llu KiB for each CPU", per_cpu);
	else
		report(doctor, LIMITED, "ring memory",
		       "%llu KiB for each CPU, so bursts may lose samples\n"
		       "Raise it: sudo sysctl kernel.perf_event_mlock_kb=%d",
		       per_cpu, RING_KIB);
}

static void check_sample_rate(struct doctor *doctor)
{
	/* The kernel starts at 100,000, and lowers it whenever PMU interrupts are slow. */
	enum { ENOUGH = 10000 };
	long rate = kernel_setting(&doctor->kernel, "perf_event_max_sample_rate", -1);

	if (rate >= ENOUGH)
		report(doctor, FINE, "sample rate", "up to %ld a second for each event and CPU",
		       rate);
	else if (rate >= 0)
		report(doctor, LIMITED, "sample rate",
		       "the kernel throttles above %ld a second\n"
		       "Raise it: sudo sysctl kernel.perf_event_max_sample_rate=%d",
		       rate, ENOUGH);
}

static void check_results(struct doctor *doctor)
{
	struct error problem;
	AUTO_FREE char *folder = folder_default(&problem);

	if (!folder) {
		report(doctor, LIMITED, "results", "%s", problem.text);
		return;
	}
	/* The folder is made on first use, inside the nearest one that exists. */
	AUTO_FREE char *path = str_format("%s%s/", *folder == '/' ? "" : "./", folder);
	struct statvfs disk;
	char free_bytes[TEXT_NUMBER_SIZE];

	while (access(path, F_OK) != 0 && errno == ENOENT && strlen(path) > 1) {
		*strrchr(path, '/') = '\0';
		char *slash = strrchr(path, '/');

		if (!slash)
			break;
		slash[1] = '\0';
	}
	if (access(path, W_OK | X_OK) != 0 || statvfs(path, &disk) != 0)
		report(doctor, LIMITED, "results",
		       "cannot save in %s: %s\nSet SAMPTOP_DIR to a folder that you can write to.",
		       folder, strerror(errno));
	else if (disk.f_blocks && !disk.f_bavail)
		report(doctor, LIMITED, "results",
		       "%s is on a full disk\nMake room, or set SAMPTOP_DIR to another folder.",
		       folder);
	else
		report(doctor, FINE, "results", "%s, %sB free", folder,
		       text_si(free_bytes, (double)disk.f_bavail * (double)disk.f_frsize));
}

static void check_config(struct doctor *doctor, const char *config)
{
	AUTO_FREE char *path = config ? str_dup(config) : registry_default_config();
	AUTO(definition_list_deinit) struct definition_list all = { 0 };
	AUTO(strlist_deinit) struct strlist mistakes = { 0 };

	if (doctor->config_problem.kind) {
		report(doctor, BROKEN, "config", "%s", doctor->config_problem.text);
		return;
	}
	registry_describe_groups(doctor->registry, &doctor->rights, &all);
	registry_describe_ratios(doctor->registry, &doctor->rights, &all);
	vec_each (definition, &all)
		if (definition->mistaken && strlist_find(&mistakes, definition->problem) < 0)
			strlist_add(&mistakes, definition->problem);
	vec_each (mistake, &mistakes)
		report(doctor, BROKEN, "config", "%s", *mistake);
	if (!mistakes.count && path)
		report(doctor, FINE, "config", "%s%s", access(path, F_OK) == 0 ? "" : "none at ",
		       path);
}

static void check_groups(struct doctor *doctor)
{
	AUTO(strlist_deinit) struct strlist groups = { 0 };

	if (!doctor->may_sample)
		return;
	registry_usable_groups(doctor->registry, &doctor->rights, &groups);
	AUTO_FREE char *names = strlist_join(&groups, " ");

	report(doctor, FINE, "groups", "%s", names);
}

int cmd_doctor(struct options *options, struct error *err)
{
	static void (*const checks[])(struct doctor *) = {
		check_cpu,
		check_disassembler,
		check_pmu,
		check_groups,
		check_rights,
		check_capabilities,
		check_kernel_symbols,
		check_tracefs,
		check_waits,
		check_runtimes,
		check_namespace,
		check_open_files,
		check_locked_memory,
		check_sample_rate,
		check_results,
		check_server,
	};
	AUTO(doctor_deinit) struct doctor doctor = { 0 };
	struct cpuset online;

	kernel_init_real(&doctor.kernel);
	doctor.may_sample = rights_probe(&doctor.rights, &doctor.kernel, &doctor.refusal);
	doctor.cpus =
		cpuset_read_online(&online, doctor.kernel.sys, NULL) ? cpuset_count(&online) : 1;
	doctor.capabilities = read_capabilities(&doctor.kernel);
	doctor.registry = registry_new(&doctor.kernel, options->config, &doctor.config_problem);
	/* A broken config must not hide the other findings. */
	if (!doctor.registry)
		doctor.registry = registry_new(&doctor.kernel, REGISTRY_NO_CONFIG, err);
	if (!doctor.registry)
		return err->kind;
	registry_machine_info(doctor.registry, &doctor.rights, &doctor.machine);

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checks[i](&doctor);
	check_config(&doctor, options->config);
	fflush(stdout);
	if (doctor.broken)
		error_set(err, "mend what is marked FAIL above");
	return err->kind;
}
