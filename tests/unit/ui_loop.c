/* The screen's dealings with its caller and its timeline, on a terminal of the test's own. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../support/synthetic_run.h"
#include "../support/unit.h"
#include "samptop/base/file.h"
#include "samptop/ui/ui.h"

/* Its timeline is the run's, except that reading intervals waits for `gate`. */
struct loop_fixture {
	struct timeline_proxy proxy;
	struct synthetic_run *run;
	sem_t gate;
	pthread_t main_thread;
	atomic_int reads, reads_on_main_thread;
	int master, old_stdin, old_stdout;
	struct ui *ui;
	/* Slow jobs wait for this. */
	sem_t job_gate;
};

static void each(struct timeline_proxy *proxy, struct span span, interval_visitor *visit,
		 void *context)
{
	struct loop_fixture *fixture = (struct loop_fixture *)proxy;

	fixture->reads++;
	if (pthread_equal(pthread_self(), fixture->main_thread)) {
		fixture->reads_on_main_thread++;
	} else {
		sem_wait(&fixture->gate);
		sem_post(&fixture->gate);
	}
	proxy->inner->ops->each(proxy->inner, span, visit, context);
}

/* The terminal is so small that all its output fits in the kernel's buffer. */
static void open_screen(struct loop_fixture *fixture, bool live)
{
	*fixture = (struct loop_fixture){ .run = synthetic_new("cpu-clock"),
					  .main_thread = pthread_self(),
					  .master = posix_openpt(O_RDWR | O_NOCTTY),
					  .old_stdin = dup(STDIN_FILENO),
					  .old_stdout = dup(STDOUT_FILENO) };
	fixture->run->plan->stacks = STACKS_FP;
	synthetic_add(fixture->run, &(struct spot){ .function = "work", .stack = "main" });
	synthetic_tick(fixture->run);
	timeline_proxy_init(&fixture->proxy, synthetic_timeline(fixture->run), each);
	sem_init(&fixture->gate, 0, 0);
	sem_init(&fixture->job_gate, 0, 0);
	assert_int_equal(unlockpt(fixture->master), 0);
	AUTO_CLOSE int slave = ioctl(fixture->master, TIOCGPTPEER, O_RDWR | O_NOCTTY);

	assert_int_equal(ioctl(slave, TIOCSWINSZ, &(struct winsize){ 5, 20 }), 0);
	setenv("TERM", "vt100", 1);
	unsetenv("LINES");
	unsetenv("COLUMNS");
	fflush(stdout);
	dup2(slave, STDIN_FILENO);
	dup2(slave, STDOUT_FILENO);
	fixture->ui = ui_new(
		&(struct ui_options){ .live = live, .refresh_ns = NS_PER_S, .attend_fd = -1 },
		NULL);
	ui_set_timeline(fixture->ui, &fixture->proxy.timeline, "test");
}

/* Nothing is asserted before this, as the test's own output would go to the terminal. */
static void close_screen(struct loop_fixture *fixture)
{
	sem_post(&fixture->gate);
	sem_post(&fixture->job_gate);
	ui_close(fixture->ui);
	ui_free(fixture->ui);
	dup2(fixture->old_stdin, STDIN_FILENO);
	dup2(fixture->old_stdout, STDOUT_FILENO);
	close(fixture->old_stdin);
	close(fixture->old_stdout);
	close(fixture->master);
	synthetic_free(fixture->run);
}

/* Types keys, and returns the next command but for those that the screen makes by itself. */
static struct ui_command *command_after(struct loop_fixture *fixture, const char *keys)
{
	struct ui_command *command;

	if (!file_write_all(fixture->master, keys, strlen(keys)))
		abort();
	do
		command = ui_run(fixture->ui);
	while (command->action == UI_NEED_GROUPS ||
	       (command->action == UI_NEED_LINES && command->text));
	return command;
}

static enum ui_action type(struct loop_fixture *fixture, const char *keys)
{
	return command_after(fixture, keys)->action;
}

static void accept_slowly(void *context, struct ui_command *command)
{
	(void)command;
	sem_wait(&((struct loop_fixture *)context)->job_gate);
}

static void refuse_slowly(void *context, struct ui_command *command)
{
	accept_slowly(context, command);
	error_set(&command->err, "no");
}

static void answer_later(struct loop_fixture *fixture, void (*work)(void *, struct ui_command *))
{
	ui_answer_later(fixture->ui, (struct ui_slow_job){ work }, fixture);
}

static void keys_are_answered_while_a_query_is_stuck(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture, false);
	enum ui_action first = type(&fixture, "s");
	enum ui_action second = type(&fixture, "KFb[?j?\tl/a\rs");
	enum ui_action last = type(&fixture, "j\rxq");

	close_screen(&fixture);
	assert_int_equal(first, UI_SAVE);
	assert_int_equal(second, UI_SAVE);
	assert_int_equal(last, UI_QUIT);
}

static void the_main_thread_reads_no_interval(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture, false);
	sem_post(&fixture.gate);
	enum ui_action action = type(&fixture, "pg>jFj\rjbjx\r\tjs");

	close_screen(&fixture);
	assert_int_equal(action, UI_SAVE);
	assert_int_not_equal(fixture.reads, 0);
	assert_int_equal(fixture.reads_on_main_thread, 0);
}

/* While the prompt is open, q is text and Enter submits it again. */
static void only_the_caller_says_whether_a_command_failed(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture, false);
	struct ui_command *command = command_after(&fixture, "=a=1\r");
	enum ui_action first = command->action;

	error_set(&command->err, "no such event");
	enum ui_action after_failure = type(&fixture, "q\r");

	ui_tell(fixture.ui, UI_PROBLEM, "a snapshot could not be saved");
	enum ui_action after_success = type(&fixture, "q\r");

	close_screen(&fixture);
	assert_int_equal(first, UI_ADD_RATIO);
	assert_int_equal(after_failure, UI_ADD_RATIO);
	assert_int_equal(after_success, UI_QUIT);
}

static void keys_get_past_a_prompt_whose_answer_is_stuck(void **state)
{
	static const char *const keys[][2] = { { "=a=1\r", "j\033s" },
					       { "=a=1\r", "jfs" },
					       { "e", "quiet\033s" } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct loop_fixture fixture;

		open_screen(&fixture, true);
		type(&fixture, keys[i][0]);
		answer_later(&fixture, accept_slowly);
		enum ui_action action = type(&fixture, keys[i][1]);

		close_screen(&fixture);
		assert_int_equal(action, UI_SAVE);
	}
}

static void a_late_answer_decides_what_the_keys_after_a_prompt_mean(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture, true);
	type(&fixture, "=a=1\rs\rs");
	answer_later(&fixture, refuse_slowly);
	sem_post(&fixture.job_gate);
	AUTO_FREE char *second_try = str_dup(command_after(&fixture, "")->text);

	answer_later(&fixture, accept_slowly);
	sem_post(&fixture.job_gate);
	enum ui_action after_success = type(&fixture, "");

	close_screen(&fixture);
	assert_string_equal(second_try, "a=1s");
	assert_int_equal(after_success, UI_SAVE);
}

/* Lets the slow jobs so far end. Answers come in order, and keys wait for that to a prompt. */
static void await_answers(struct loop_fixture *fixture, int count)
{
	type(fixture, "=a=1\r");
	answer_later(fixture, accept_slowly);
	for (int i = 0; i <= count; i++)
		sem_post(&fixture->job_gate);
}

static void stacks_count_as_wanted_until_they_are_refused(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture, true);
	enum stack_mode first = command_after(&fixture, "D")->stacks;

	answer_later(&fixture, accept_slowly);
	enum stack_mode meanwhile = command_after(&fixture, "D")->stacks;

	answer_later(&fixture, refuse_slowly);
	await_answers(&fixture, 2);
	enum stack_mode after_refusal = command_after(&fixture, "D")->stacks;

	close_screen(&fixture);
	assert_int_equal(first, STACKS_DWARF);
	assert_int_equal(meanwhile, STACKS_FP);
	assert_int_equal(after_refusal, STACKS_FP);
}

static void a_group_counts_as_wanted_until_it_is_refused(void **state)
{
	struct loop_fixture fixture;
	struct ui_command *command;

	(void)state;
	open_screen(&fixture, true);
	sem_post(&fixture.gate);
	while ((command = ui_run(fixture.ui))->action != UI_NEED_GROUPS)
		continue;
	strlist_add(&command->groups, "one");
	strlist_add(&command->groups, "two");
	AUTO_FREE char *first = str_dup(command_after(&fixture, "\t")->text);

	answer_later(&fixture, accept_slowly);
	AUTO_FREE char *meanwhile = str_dup(command_after(&fixture, "\t")->text);

	answer_later(&fixture, refuse_slowly);
	await_answers(&fixture, 2);
	AUTO_FREE char *after_refusal = str_dup(command_after(&fixture, "\t")->text);

	close_screen(&fixture);
	assert_string_equal(first, "one");
	assert_string_equal(meanwhile, "two");
	assert_string_equal(after_refusal, "two");
}

/* Each j waits for rows, so the screen has seen the finished baseline before s acts. */
static void the_lines_of_a_baseline_are_asked_for_at_once(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture, true);
	sem_post(&fixture.gate);
	const struct ui_command *command = command_after(&fixture, "jbjKjs");
	enum ui_action action = command->action;
	bool has_names = command->names;

	close_screen(&fixture);
	assert_int_equal(action, UI_NEED_LINES);
	assert_true(has_names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_answered_while_a_query_is_stuck),
		cmocka_unit_test(the_main_thread_reads_no_interval),
		cmocka_unit_test(only_the_caller_says_whether_a_command_failed),
		cmocka_unit_test(keys_get_past_a_prompt_whose_answer_is_stuck),
		cmocka_unit_test(a_late_answer_decides_what_the_keys_after_a_prompt_mean),
		cmocka_unit_test(stacks_count_as_wanted_until_they_are_refused),
		cmocka_unit_test(a_group_counts_as_wanted_until_it_is_refused),
		cmocka_unit_test(the_lines_of_a_baseline_are_asked_for_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
