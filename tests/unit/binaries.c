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

struct rig {
	struct kernel kernel; /* first, for now() */
	uint64_t now_ns;
	char *folder, *path;
	struct binary_cache *binaries;
};

static uint64_t now(struct kernel *kernel)
{
	return ((struct rig *)kernel)->now_ns;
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
	struct rig *rig = *state = mem_new(1, sizeof *rig);

	rig->folder = scratch_new();
	rig->path = str_format("%s/copy", rig->folder);
	rig->now_ns = NS_PER_S;
	rig->kernel = (struct kernel){ &ops, rig->folder, rig->folder };
	rig->binaries = binary_cache_new(&(struct binary_cache_options){ &rig->kernel });
	copy_self(rig->path);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	binary_cache_free(rig->binaries);
	scratch_remove(&rig->folder);
	free(rig->path);
	free(rig);
	return 0;
}

static struct binary *map_now(const struct rig *rig, const char *path)
{
	struct stat info;

	assert_int_equal(stat(path, &info), 0);
	struct record_map map = { .major = major(info.st_dev),
				  .minor = minor(info.st_dev),
				  .inode = info.st_ino,
				  .time_ns = rig->now_ns };

	return binary_cache_get(rig->binaries, &map, path);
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
	struct elf_section place = { 0 };
	uintptr_t loaded_at = 0;
	struct symbol symbol;

	dl_iterate_phdr(take_load_address, &loaded_at);
	assert_true(elf_file_loaded_from(self, (uintptr_t)function - loaded_at, &place));
	binary_load(binary, &(struct binary_user){ .pid = 1, .tid = 1 });
	binary_symbol(binary, place.offset, &symbol);
	return symbol;
}

static void pass(struct rig *rig, uint64_t seconds)
{
	binary_cache_tidy(rig->binaries);
	rig->now_ns += seconds * NS_PER_S;
	binary_cache_tidy(rig->binaries);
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
	struct rig *rig = *state;
	struct binary *binary = map_now(rig, rig->path);

	assert_string_equal(sample(binary, set_up).name, "set_up");
	binary_unref(binary);
	pass(rig, 300);
	assert_ptr_equal(map_now(rig, rig->path), binary);
	unlink(rig->path);
	assert_string_equal(sample(binary, tear_down).name, "tear_down");
	int held = open_descriptors();

	pass(rig, 1000);
	assert_int_equal(open_descriptors(), held - 1);
	struct symbol gone = sample(binary, set_up);

	assert_string_equal(gone.name, "[copy]");
	assert_contains(gone.module.advice, "deleted or replaced");
}

static void a_truncated_file_keeps_the_names_that_were_read_and_gives_no_others(void **state)
{
	struct rig *rig = *state;
	struct binary *binary = map_now(rig, rig->path);

	sample(binary, set_up);
	assert_int_equal(truncate(rig->path, 100), 0);
	assert_true(sample(binary, tear_down).unnamed);
	assert_string_equal(sample(binary, set_up).name, "set_up");
	assert_int_equal(binary_open(binary), -1);
	assert_ptr_not_equal(map_now(rig, rig->path), binary);
}

static void names_in_demand_are_read_all_at_once_and_stay_right(void **state)
{
	struct rig *rig = *state;
	struct binary *binary = map_now(rig, rig->path);
	AUTO(elf_file_cleanup) struct elf_file *self = elf_file_new(open(rig->path, O_RDONLY));
	const struct elf_section *text = elf_file_section(self, ".text");
	struct symbol symbol;

	assert_non_null(text);
	uint64_t unasked = sample(map_now(rig, "/proc/self/exe"), tear_down).offset;

	sample(binary, set_up);
	for (uint64_t at = 0; at < text->size; at += 16)
		if (text->address + at - (unasked - 16) > 1024)
			binary_symbol(binary, text->offset + at, &symbol);
	assert_int_equal(truncate(rig->path, 100), 0);
	assert_string_equal(sample(binary, tear_down).name, "tear_down");
}

static void descriptors_stay_bounded_and_closed_files_are_opened_again(void **state)
{
	struct rig *rig = *state;
	struct binary *first = map_now(rig, rig->path);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, limit.rlim_max }), 0);
	sample(first, set_up);
	for (int i = 0; i < 200; i++) {
		AUTO_FREE char *path = str_format("%s/%d", rig->folder, i);

		pass(rig, 1);
		assert_int_equal(link(rig->path, path), 0);
		assert_string_equal(sample(map_now(rig, path), set_up).name, "set_up");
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
	struct rig *rig = *state;
	AUTO(elf_file_cleanup) struct elf_file *self = elf_file_new(open(rig->path, O_RDONLY));

	if (!*self->build_id || !elf_file_section(self, ".debug_line"))
		skip_because("needs a build with -g and a build id");
	struct names *names = names_new();
	struct line_worker *lines = line_worker_new(rig->binaries, NULL, NULL);
	uint32_t location = add_location(names, sample(map_now(rig, rig->path), set_up));

	line_worker_ask_if_cheap(lines, names, "another module");
	line_worker_wait(lines);
	assert_int_equal(names_line(names, location).state, LINE_NOT_ASKED);
	pass(rig, 1000);
	line_worker_ask(lines, names);
	line_worker_wait(lines);
	assert_int_equal(names_line(names, location).state, LINE_KNOWN);
	assert_contains(names_line(names, location).file, "tests/unit/binaries.c");
	line_worker_free(lines);
	names_unref(names);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_deleted_file_serves_the_next_process_until_it_is_long_unused),
		TEST(a_truncated_file_keeps_the_names_that_were_read_and_gives_no_others),
		TEST(names_in_demand_are_read_all_at_once_and_stay_right),
		TEST(descriptors_stay_bounded_and_closed_files_are_opened_again),
		TEST(lines_come_when_asked_and_also_after_the_file_was_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
