/* `samptop selftest`: runs the self-test, and prints its verdicts. */
#include <string.h>
#include <sys/utsname.h>

#include "commands.h"
#include "samptop/base/clock.h"
#include "samptop/selftest/selftest.h"

#define DEFAULT_LENGTH_NS (15 * NS_PER_S)

static const char *const verdict_names[] = { "right", "wrong", "unavailable" };

/* A table whose values are all at hand, row after row. */
struct filled_table {
	struct table table;
	struct strlist names;
	VEC(struct value) values;
};

static void filled_table_deinit(struct filled_table *filled)
{
	free(filled->table.columns);
	strlist_deinit(&filled->names);
	vec_deinit(&filled->values);
}

static struct value filled_value(const struct table *table, size_t row, size_t column)
{
	return ((const struct filled_table *)table)
		->values.items[row * table->column_count + column];
}

static struct filled_table filled_table_of(const char *columns)
{
	struct filled_table filled = { .table.value = filled_value };

	strlist_split(&filled.names, columns, ',');
	filled.table.columns = mem_new(filled.names.count, sizeof *filled.table.columns);
	vec_each (name, &filled.names)
		filled.table.columns[filled.table.column_count++] =
			(struct table_column){ *name, *name, .style = STYLE_RATIO };
	return filled;
}

static void add_row(struct filled_table *filled, const struct value *values)
{
	for (size_t i = 0; i < filled->table.column_count; i++)
		vec_push(&filled->values, values[i]);
	filled->table.row_count++;
}

static const char *rights_name(const struct rights *rights)
{
	return rights->whole_cpus    ? "whole CPUs"
	       : rights->kernel_mode ? "own tasks"
				     : "own tasks in user mode";
}

static const char *pmu_name(const struct machine_info *machine)
{
	return machine->pmu == PMU_WORKS  ? machine->pmu_names
	       : machine->pmu == PMU_DEAD ? "counts nothing"
					  : "none";
}

static void write_checks(const struct table_format *format,
			 const struct selftest_verdicts *verdicts)
{
	AUTO(filled_table_deinit)
	struct filled_table checks =
		filled_table_of("PMU,Run,Name,Load,Unit,Expected,Least,Most,Measured,Verdict,Why");

	vec_each (check, &verdicts->checks)
		add_row(&checks,
			(struct value[]){ value_of_text(*check->pmu ? check->pmu : NULL),
					  value_of_text(check->rotated ? "rotated" : "alone"),
					  value_of_text(check->name), value_of_text(check->load),
					  value_of_text(check->unit), value_of(check->expected),
					  value_of(check->least), value_of(check->most),
					  value_of(check->measured),
					  value_of_text(verdict_names[check->verdict]),
					  value_of_text(check->why) });
	format->write(stdout, &checks.table);
}

static void write_json(const struct table_format *format, const struct selftest_verdicts *verdicts,
		       const struct machine_info *machine, const struct rights *rights,
		       const struct utsname *system)
{
	AUTO(filled_table_deinit)
	struct filled_table about = filled_table_of("Version,Kernel,Arch,CPU,CPUId,PMU,Rights");
	AUTO(filled_table_deinit)
	struct filled_table skids = filled_table_of("PMU,Event,Samples,Median,Ninetieth");

	add_row(&about,
		(struct value[]){ value_of_text(PACKAGE_VERSION), value_of_text(system->release),
				  value_of_text(system->machine), value_of_text(machine->model),
				  value_of_text(machine->id), value_of_text(pmu_name(machine)),
				  value_of_text(rights_name(rights)) });
	vec_each (skid, &verdicts->skids)
		add_row(&skids, (struct value[]){
					value_of_text(*skid->pmu ? skid->pmu : NULL),
					value_of_text(skid->event), value_of((double)skid->samples),
					value_of(skid->median), value_of(skid->ninetieth) });
	fputs("{\"machine\": ", stdout);
	format->write(stdout, &about.table);
	fputs(",\"checks\": ", stdout);
	write_checks(format, verdicts);
	fputs(",\"skid\": ", stdout);
	format->write(stdout, &skids.table);
	puts("}");
}

static char *number_text(double number)
{
	return isnan(number) ? str_dup("-") : str_format(number >= 1000 ? "%.0f" : "%.3g", number);
}

static void print_check(const struct selftest_check *check, int name_width)
{
	AUTO_FREE char *least = number_text(check->least), *most = number_text(check->most);
	AUTO_FREE char *expected = number_text(check->expected),
		       *measured = number_text(check->measured);
	AUTO_FREE char *range = isnan(check->least)  ? str_dup("-")
				: isinf(check->most) ? str_format("%s or more", least)
						     : str_format("%s-%s", least, most);

	if (!check->load) {
		printf("%-*s unavailable: %s\n", name_width, check->name, check->why);
		return;
	}
	printf("%-*s %-15s %8s %12s %8s  %s%s%s\n", name_width, check->name, check->load, expected,
	       range, measured,
	       check->verdict == VERDICT_WRONG ? "WRONG" : verdict_names[check->verdict],
	       check->why ? ": " : "", check->why ? check->why : "");
}

static void print_verdicts(const struct selftest_verdicts *verdicts, bool has_pmu)
{
	const struct selftest_check *last = NULL;
	int width = 0;

	vec_each (check, &verdicts->checks)
		if ((int)strlen(check->name) > width)
			width = (int)strlen(check->name);
	vec_each (check, &verdicts->checks) {
		if (!last || last->rotated != check->rotated || strcmp(last->pmu, check->pmu) != 0)
			printf("\n%s%s%s\n%-*s %-15s %8s %12s %8s  Verdict\n",
			       check->rotated ? "In rotation" : "Alone", *check->pmu ? ", on " : "",
			       check->pmu, width, "Name", "Load", "Expected", "Healthy",
			       "Measured");
		print_check(check, width);
		last = check;
	}
	puts("\nEvents are for each step of the load, and cpu-clock is a share of its CPU time.");
	vec_each (skid, &verdicts->skids)
		printf("Skid of %s%s%s: %u instructions, and at most %u in 9 samples of 10.\n",
		       skid->event, *skid->pmu ? " on " : "", skid->pmu, skid->median,
		       skid->ninetieth);
	if (!has_pmu)
		puts("No PMU works here, so only software events were tested, and skid was not.");
	else if (!verdicts->skids.count)
		puts("Skid is unknown: there were too few samples.");
	printf("%zu right, %zu wrong, %zu unavailable.\n", selftest_count(verdicts, VERDICT_RIGHT),
	       selftest_count(verdicts, VERDICT_WRONG),
	       selftest_count(verdicts, VERDICT_UNAVAILABLE));
}

int cmd_selftest(struct options *options, struct error *err)
{
	const struct table_format *format = options->table_format;
	struct kernel kernel;
	struct selftest_options test = { &kernel, .length_ns = options->duration_ns
								       ? options->duration_ns
								       : DEFAULT_LENGTH_NS };
	AUTO(selftest_verdicts_deinit) struct selftest_verdicts verdicts = { 0 };
	AUTO(machine_info_deinit) struct machine_info machine = { 0 };
	struct utsname system = { 0 };

	kernel_init_real(&kernel);
	if (!rights_probe(&test.rights, &kernel, err))
		return err->kind;
	AUTO(registry_cleanup)
	struct registry *registry = registry_new(&kernel, REGISTRY_NO_CONFIG, err);

	if (!registry)
		return err->kind;
	uname(&system);
	registry_machine_info(registry, &test.rights, &machine);
	if (format->for_people) {
		printf("Linux %s on %s, %s%s%s\nPMU: %s. Sampling %s.\n", system.release,
		       system.machine, machine.model, *machine.model ? ", " : "", machine.id,
		       pmu_name(&machine), rights_name(&test.rights));
		fflush(stdout);
	}
	test.registry = registry;
	test.runner = load_runner_new();
	bool ran = selftest_run(&test, &verdicts, err);

	load_runner_free(test.runner);
	if (!ran)
		return err->kind;
	if (format->for_people)
		print_verdicts(&verdicts, machine.pmu == PMU_WORKS);
	else if (strcmp(format->name, "json") == 0)
		write_json(format, &verdicts, &machine, &test.rights, &system);
	else
		write_checks(format, &verdicts);
	return selftest_count(&verdicts, VERDICT_WRONG) > 0;
}
