/* Fuzzes the reader of perf.data. Whatever it accepts must make a result that reads back whole.
 * Every input is a recording, so `samptop view` can show a finding again. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "samptop/base/file.h"
#include "samptop/base/strings.h"
#include "samptop/import/import.h"
#include "samptop/store/result.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool go_on(void *context, enum import_phase phase, double share)
{
	(void)context, (void)phase;
	if (!(share >= 0 && share <= 1))
		abort();
	return true;
}

static bool save(void *writer, struct interval *interval)
{
	if (!result_writer_add(writer, interval, NULL))
		abort();
	return true;
}

static bool pass_over(void *context, struct interval *interval)
{
	(void)context, (void)interval;
	return true;
}

static void read_back(int fd)
{
	AUTO_FREE char *path = str_format("/proc/self/fd/%d", fd);
	struct result *result = result_open(path, NULL);

	if (!result)
		abort();
	result_timeline(result)->ops->each(result_timeline(result), SPAN_ALL, pass_over, NULL);
	if (result_warning(result))
		abort();
	result_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct kernel kernel;
	static struct registry *registry;
	AUTO_CLOSE int input = memfd_create("recording", 0), output = memfd_create("result", 0);
	AUTO_FREE char *path = str_format("/proc/self/fd/%d", input);
	struct error err = { 0 };

	if (!registry) {
		kernel_init_real(&kernel);
		registry = registry_new(&kernel, REGISTRY_NO_CONFIG, NULL);
	}
	if (!file_write_all(input, data, size))
		abort();
	AUTO(import_cleanup)
	struct import *import =
		import_new(&(struct import_options){ path, .detail = IMPORT_ADDRESSES,
						     .registry = registry, .progress = { go_on } },
			   &err);

	if (!import)
		return 0;
	struct result_writer *writer = result_writer_new(
		fcntl(output, F_DUPFD_CLOEXEC, 0), "result", import_run_info(import), 0, &err);
	bool whole = import_each(import, save, writer, &err);

	if (result_writer_finish(writer, NULL) && whole)
		read_back(output);
	return 0;
}
