/* Sets of CPUs, and their text. */
#include "samptop/os/cpuset.h"

#include <ctype.h>
#include <stdlib.h>

#include "samptop/base/file.h"
#include "samptop/base/strings.h"

enum { MAX_LIST_BYTES = 64 * 1024 };

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Reads a CPU's number and the spaces around it. */
static bool take_cpu(const char **text, int *cpu)
{
	const char *digits = skip_spaces(*text);
	char *end;
	unsigned long number = strtoul(digits, &end, 10);

	*text = skip_spaces(end);
	*cpu = (int)number;
	return isdigit((unsigned char)*digits) && number < CPUSET_MAX;
}

bool cpuset_parse(struct cpuset *cpus, const char *text)
{
	*cpus = (struct cpuset){ 0 };
	if (!*skip_spaces(text))
		return true;
	for (;; text++) {
		int first, last;

		if (!take_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_cpu(&text, &last) || last < first)
				return false;
		}
		while (first <= last)
			cpuset_add(cpus, first++);
		if (*text != ',')
			return !*text;
	}
}

bool cpuset_read_online(struct cpuset *cpus, const char *sys, struct error *err)
{
	AUTO_FREE char *path = str_format("%s/devices/system/cpu/online", sys);
	AUTO_FREE char *text = file_read(path, MAX_LIST_BYTES, NULL, err);

	if (!text)
		return false;
	if (!cpuset_parse(cpus, text))
		return error_set(err, "%s: expected a CPU list such as 0-3,8", path);
	return true;
}

char *cpuset_format(const struct cpuset *cpus)
{
	struct strbuf text = { 0 };

	for (int cpu = -1; (cpu = cpuset_next(cpus, cpu)) >= 0;) {
		int first = cpu;

		while (cpuset_has(cpus, cpu + 1))
			cpu++;
		strbuf_format(&text, "%s%d", text.length ? "," : "", first);
		if (cpu > first)
			strbuf_format(&text, "-%d", cpu);
	}
	return strbuf_take(&text);
}

void cpuset_add(struct cpuset *cpus, int cpu)
{
	cpus->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

void cpuset_intersect(struct cpuset *cpus, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		cpus->bits[i] &= other->bits[i];
}

void cpuset_subtract(struct cpuset *cpus, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		cpus->bits[i] &= ~other->bits[i];
}

bool cpuset_has(const struct cpuset *cpus, int cpu)
{
	return cpu >= 0 && cpu < CPUSET_MAX && cpus->bits[cpu / 64] >> cpu % 64 & 1;
}

unsigned cpuset_count(const struct cpuset *cpus)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		count += (unsigned)__builtin_popcountll(cpus->bits[i]);
	return count;
}

int cpuset_next(const struct cpuset *cpus, int cpu)
{
	for (cpu++; cpu < CPUSET_MAX; cpu = (cpu | 63) + 1) {
		uint64_t rest = cpus->bits[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}
