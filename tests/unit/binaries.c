/* The life of binaries, on copies of this test's own file: sharing, changes, and the bounds on
 * descriptors. */
#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../../src/symbols/elf/elf_file.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/symbols/binary.h"
#include "samptop/symbols/line_worker.h"

struct binary_fixture {
	struct kernel kernel; /* first, for now() */
	uint64_t now_ns;
	char *folder, *path;
	struct binary_cache *cache;
};

static uint64_t now(struct kernel *kernel)
{
	return ((struct binary_fixture *)kernel)->now_ns;
}

static void copy_self(const char *path)
{
	size_t size = 0;
	AUTO_FREE char *bytes = file_read("/proc/self/exe", SIZE_MAX, &size, NULL);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_true(bytes && file_write_all(fd, bytes, size));
}

static int set_up(void **state)
{
	static const struct kernel_ops ops = { .now = now };
	struct binary_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	fixture->folder = scratch_new();
	fixture->path = str_format("%s/copy", fixture->folder);
	fixture->now_ns = NS_PER_S;
	fixture->kernel = (struct kernel){ &ops, fixture->folder, fixture->folder };
	fixture->cache = binary_cache_new(&(struct binary_cache_options){ &fixture->kernel });
	copy_self(fixture->path);
	return 0;
}

static int tear_down(void **state)
{
	struct binary_fixture *fixture = *state;

	binary_cache_free(fixture->cache);
	scratch_remove(&fixture->folder);
	free(fixture->path);
	free(fixture);
	return 0;
}

static struct binary *map_now(const struct binary_fixture *fixture, const char *path)
{
	struct stat info;

	assert_int_equal(stat(path, &info), 0);
	struct record_map map = { .major = major(info.st_dev),
				  .minor = minor(info.st_dev),
				  .inode = info.st_ino,
				  .time_ns = fixture->now_ns };

	return binary_cache_get(fixture->cache, &map, path);
}

static int take_load_address(struct dl_phdr_info *info, size_t size, void *address)
{
	(void)size;
	*(uintptr_t *)address = info->dlpi_addr;
	return 1;
}

/* As for a sample at the start of one of this file's functions. */
static struct symbol sample(struct binary *binary, int (*function)(void **))
{
	AUTO(elf_file_cleanup)
	struct elf_file *self = elf_file_new(open("/proc/self/exe", O_RDONLY));
	struct elf_section part = { 0 };
	uintptr_t loaded_at = 0;
	struct symbol symbol;

	dl_iterate_phdr(take_load_address, &loaded_at);
	assert_true(elf_file_loaded_from(self, (uintptr_t)function - loaded_at, &part));
	binary_load(binary, &(struct binary_user){ .pid = 1, .tid = 1 });
	binary_symbol(binary, part.offset, &symbol);
	return symbol;
}

static void pass(struct binary_fixture *fixture, uint64_t seconds)
{
	binary_cache_tidy(fixture->cache);
	fixture->now_ns += seconds * NS_PER_S;
	binary_cache_tidy(fixture->cache);
}

static int open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	assert_non_null(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void a_deleted_file_serves_the_next_process_until_it_is_long_unused(void **state)
{
	struct binary_fixture *fixture = *state;
	struct binary *binary = map_now(fixture, fixture->path);

	assert_string_equal(sample(binary, set_up).name, "set_up");
	binary_unref(binary);
	pass(fixture, 300);
	assert_ptr_equal(map_now(fixture, fixture->path), binary);
	unlink(fixture->path);
	assert_string_equal(sample(binary, tear_down).name, "tear_down");
	int held = open_descriptors();

	pass(fixture, 1000);
	assert_int_equal(open_descriptors(), held - 1);
	struct symbol gone = sample(binary, set_up);

	assert_string_equal(gone.name, "[copy]");
	assert_contains(gone.module.advice, "deleted or replaced");
}

static void a_truncated_file_keeps_the_names_that_were_read_and_gives_no_others(void **state)
{
	struct binary_fixture *fixture = *state;
	struct binary *binary = map_now(fixture, fixture->path);

	sample(binary, set_up);
	assert_int_equal(truncate(fixture->path, 100), 0);
	assert_true(sample(binary, tear_down).unnamed);
	assert_string_equal(sample(binary, set_up).name, "set_up");
	assert_false(binary_read(binary, 0, &(char){ 0 }, 1));
	assert_ptr_not_equal(map_now(fixture, fixture->path), binary);
}

static void descriptors_stay_bounded_and_closed_files_are_opened_again(void **state)
{
	struct binary_fixture *fixture = *state;
	struct binary *first = map_now(fixture, fixture->path);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, limit.rlim_max }), 0);
	sample(first, set_up);
	for (int i = 0; i < 200; i++) {
		AUTO_FREE char *path = str_format("%s/%d", fixture->folder, i);

		pass(fixture, 1);
		assert_int_equal(link(fixture->path, path), 0);
		assert_string_equal(sample(map_now(fixture, path), set_up).name, "set_up");
	}
	assert_in_range(open_descriptors(), 0, 32);
	assert_string_equal(sample(first, tear_down).name, "tear_down");
	setrlimit(RLIMIT_NOFILE, &limit);
}

static uint32_t add_location(struct names *names, struct symbol symbol)
{
	struct module module = { names_add_string(names, symbol.module.name),
				 names_add_string(names, symbol.module.path),
				 names_add_string(names, symbol.module.build_id),
				 .binary = symbol.module.binary };
	struct function function = { names_add_module(names, &module) };

	return names_add_location(
		names, &(struct location){ symbol.offset, names_add_function(names, &function) });
}

static void lines_come_when_asked_and_also_after_the_file_was_closed(void **state)
{
	struct binary_fixture *fixture = *state;
	AUTO(elf_file_cleanup) struct elf_file *self = elf_file_new(open(fixture->path, O_RDONLY));

	if (!*self->build_id || !elf_file_section(self, ".debug_line"))
		skip_because("needs a build with -g and a build id");
	struct names *names = names_new();
	struct line_worker *lines = line_worker_new(fixture->cache, NULL, NULL);
	uint32_t location = add_location(names, sample(map_now(fixture, fixture->path), set_up));

	line_worker_ask_if_cheap(lines, names, "another module");
	line_worker_wait(lines);
	assert_int_equal(names_line(names, location).state, LINE_NOT_ASKED);
	pass(fixture, 1000);
	line_worker_ask(lines, names);
	line_worker_wait(lines);
	assert_int_equal(names_line(names, location).state, LINE_KNOWN);
	assert_contains(names_line(names, location).file, "tests/unit/binaries.c");
	line_worker_free(lines);
	names_unref(names);
}

/* Two modules with one file take turns, as callers and callees do. */
static void a_backlog_of_requests_is_answered_whole(void **state)
{
	enum { REQUESTS = 200 };
	struct binary_fixture *fixture = *state;
	struct symbol symbol = sample(map_now(fixture, fixture->path), set_up);
	struct names *names = names_new();
	struct line_worker *lines = line_worker_new(fixture->cache, NULL, NULL);

	for (int i = 0; i < REQUESTS; i++) {
		symbol.module.name = i % 2 ? "odd" : "even";
		symbol.offset++;
		add_location(names, symbol);
		line_worker_ask(lines, names);
		if (i % 50 != 49)
			continue;
		line_worker_wait(lines);
		assert_int_equal(names_count(names, NAMES_LOCATIONS), i + 2);
		for (uint32_t id = 1; id < names_count(names, NAMES_LOCATIONS); id++)
			assert_int_not_equal(names_line(names, id).state, LINE_NOT_ASKED);
	}
	line_worker_free(lines);
	names_unref(names);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_deleted_file_serves_the_next_process_until_it_is_long_unused),
		TEST(a_truncated_file_keeps_the_names_that_were_read_and_gives_no_others),
		TEST(descriptors_stay_bounded_and_closed_files_are_opened_again),
		TEST(lines_come_when_asked_and_also_after_the_file_was_closed),
		TEST(a_backlog_of_requests_is_answered_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
