/* The results folder: numbering, finding, and deleting only what a rotating recorder made. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../support/synthetic_run.h"
#include "../support/unit.h"
#include "samptop/base/thread.h"
#include "samptop/store/folder.h"
#include "samptop/store/result.h"

#define folder_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static const char folder[] = "data/samptop";

static int enter_scratch(void **state)
{
	*state = scratch_new();
	return chdir(*state);
}

static int leave_scratch(void **state)
{
	scratch_remove((char **)state);
	return chdir("/");
}

static struct result_writer *begin(const char *activity, unsigned marks)
{
	AUTO(result_place_deinit) struct result_place place = { 0 };
	struct synthetic_run *run = synthetic_new("cpu-clock");
	int fd = folder_create(folder, activity, &place, NULL);

	assert_true(fd >= 0);
	struct result_writer *writer =
		result_writer_new(fd, place.path, &synthetic_timeline(run)->run, marks, NULL);

	assert_true(result_writer_add(writer, run->interval, NULL));
	synthetic_free(run);
	return writer;
}

static void save(const char *activity, unsigned marks, int count)
{
	while (count--)
		assert_true(result_writer_finish(begin(activity, marks), NULL));
}

static void assert_listed(const char *expected)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };
	AUTO(strbuf_deinit) struct strbuf names = { 0 };

	assert_true(folder_list(folder, NULL, &places, NULL));
	vec_each (place, &places)
		strbuf_format(&names, "%s%s", names.length ? " " : "", place->name);
	assert_string_equal(strbuf_text(&names), expected);
}

/* The name that is found, or a part of the error. */
static void assert_found(const char *activity, const char *argument, const char *expected)
{
	AUTO(result_place_deinit) struct result_place place = { 0 };
	struct error err;

	if (folder_find(folder, activity, argument, &place, &err))
		assert_string_equal(place.name, expected);
	else
		assert_contains(err.text, expected);
}

static struct stat stat_of(const char *path)
{
	struct stat info;

	assert_int_equal(stat(path, &info), 0);
	return info;
}

static void results_are_numbered_on_and_private(void **state)
{
	(void)state;
	assert_listed("");
	save("a0", 0, 1);
	assert_int_equal(stat_of("data").st_mode & 0777, 0700);
	assert_int_equal(stat_of("data/samptop/a0").st_mode & 0777, 0700);
	assert_int_equal(stat_of("data/samptop/a0/r0.samptop").st_mode & 0777, 0600);
	scratch_write(folder, "a0/r9.samptop", "x");
	scratch_write(folder, "a0/r020.samptop", "x");
	scratch_write(folder, "a0/r30.samptop.gz", "x");
	scratch_write(folder, "notes", "x");
	save("a0", 0, 1);
	save("a10", 0, 1);
	save("a2", 0, 1);
	assert_listed("a0::r0 a0::r9 a0::r10 a2::r0 a10::r0");
}

enum { RACERS = 4, RACE_LENGTH = 50 };

static void *create_many(void *unused)
{
	for (int i = 0; i < RACE_LENGTH; i++) {
		AUTO(result_place_deinit) struct result_place place = { 0 };
		AUTO_CLOSE int fd = folder_create(folder, "a0", &place, NULL);
	}
	return unused;
}

static void savers_that_race_each_get_their_own_number(void **state)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };
	pthread_t racers[RACERS];

	(void)state;
	for (size_t i = 0; i < RACERS; i++)
		racers[i] = thread_start("racer", create_many, NULL);
	for (size_t i = 0; i < RACERS; i++)
		pthread_join(racers[i], NULL);
	assert_true(folder_list(folder, "a0", &places, NULL));
	assert_int_equal(places.count, RACERS * RACE_LENGTH);
}

static void a_result_is_found_by_name_path_or_age(void **state)
{
	const struct timespec long_ago[] = { { 1000 }, { 1000 } };

	(void)state;
	assert_found(NULL, NULL, "there are no results in data/samptop");
	save("build", 0, 1);
	save("a0", 0, 2);
	scratch_write(folder, "build/r1.samptop", "");
	utimensat(AT_FDCWD, "data/samptop/a0/r1.samptop", long_ago, 0);
	assert_found(NULL, NULL, "build::r0");
	assert_found("a0", NULL, "a0::r1");
	assert_found(NULL, "A0::R0", "a0::r0");
	assert_found(NULL, "data/samptop/a0/r0.samptop", "data/samptop/a0/r0.samptop");
	assert_found(NULL, "a0::r2", "there is no result a0::r2");
	assert_found(NULL, "typo", "there is no file typo");
	assert_found("b", NULL, "there are no results of activity b");
}

static void an_activity_cannot_leave_the_folder(void **state)
{
	static const char *const names[] = { "", "..", "a/b", "a::b", "-a", "a b" };
	struct result_place place;
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_int_equal(folder_create(folder, names[i], &place, &err), -1);
		assert_int_equal(err.kind, ERROR_USAGE);
	}
}

static void root_follows_its_own_links_and_no_others(void **state)
{
	struct result_place place;
	struct error err;

	(void)state;
	if (geteuid() != 0)
		skip_because("needs root");
	assert_int_equal(mkdir("target", 0700) | symlink("target", "hop") | symlink("hop", "data"),
			 0);
	save("a0", 0, 1);
	assert_int_equal(lchown("hop", 65534, 65534), 0);
	assert_int_equal(folder_create(folder, "a0", &place, &err), -1);
	assert_contains(err.text, "another user's symbolic link");
	assert_false(folder_prune(folder, "a0", (struct retention){ 1 }, NULL));
	assert_listed("a0::r0");
}

static void pruning_deletes_only_the_oldest_rotating_results(void **state)
{
	(void)state;
	save("other", RESULT_ROTATING, 2);
	save("a0", 0, 1);
	save("a0", RESULT_ROTATING, 1);
	assert_int_equal(link("data/samptop/a0/r1.samptop", "data/samptop/a0/r2.samptop"), 0);
	scratch_write(folder, "a0/r3.samptop", "not a result");
	struct result_writer *running = begin("a0", RESULT_ROTATING);

	save("a0", RESULT_ROTATING, 3);
	save("a0", 0, 1);
	assert_true(folder_prune(folder, "a0", (struct retention){ .count = 2 }, NULL));
	assert_listed("a0::r0 a0::r2 a0::r3 a0::r4 a0::r6 a0::r7 a0::r8 other::r0 other::r1");
	assert_true(result_writer_finish(running, NULL));
}

static void pruning_by_size_always_spares_the_newest(void **state)
{
	(void)state;
	save("a0", RESULT_ROTATING, 5);
	uint64_t each = (uint64_t)stat_of("data/samptop/a0/r0.samptop").st_size;

	assert_true(folder_prune(folder, "a0", (struct retention){ 0 }, NULL));
	assert_listed("a0::r0 a0::r1 a0::r2 a0::r3 a0::r4");
	assert_true(folder_prune(folder, "a0", (struct retention){ .bytes = each * 7 / 2 }, NULL));
	assert_listed("a0::r2 a0::r3 a0::r4");
	assert_true(folder_prune(folder, "a0", (struct retention){ .bytes = 1 }, NULL));
	assert_listed("a0::r4");
}

static void assert_default(const char *variable, const char *value, const char *expected)
{
	setenv(variable, value, 1);
	AUTO_FREE char *found = folder_default(NULL);

	assert_string_equal(found, expected);
}

static void the_default_folder_follows_the_environment(void **state)
{
	(void)state;
	unsetenv("SAMPTOP_DIR");
	setenv("XDG_DATA_HOME", "relative", 1);
	assert_default("HOME", "/h", "/h/.local/share/samptop");
	assert_default("XDG_DATA_HOME", "/x", "/x/samptop");
	assert_default("SAMPTOP_DIR", "/s", "/s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		folder_test(results_are_numbered_on_and_private),
		folder_test(savers_that_race_each_get_their_own_number),
		folder_test(a_result_is_found_by_name_path_or_age),
		folder_test(an_activity_cannot_leave_the_folder),
		folder_test(root_follows_its_own_links_and_no_others),
		folder_test(pruning_deletes_only_the_oldest_rotating_results),
		folder_test(pruning_by_size_always_spares_the_newest),
		cmocka_unit_test(the_default_folder_follows_the_environment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
