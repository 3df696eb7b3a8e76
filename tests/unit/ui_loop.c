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
static void open_screen(struct loop_fixture *fixture)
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
	assert_int_equal(unlockpt(fixture->master), 0);
	AUTO_CLOSE int slave = ioctl(fixture->master, TIOCGPTPEER, O_RDWR | O_NOCTTY);

	assert_int_equal(ioctl(slave, TIOCSWINSZ, &(struct winsize){ 5, 20 }), 0);
	setenv("TERM", "vt100", 1);
	unsetenv("LINES");
	unsetenv("COLUMNS");
	fflush(stdout);
	dup2(slave, STDIN_FILENO);
	dup2(slave, STDOUT_FILENO);
	fixture->ui = ui_new(&(struct ui_options){ .attend_fd = -1 }, NULL);
	ui_set_timeline(fixture->ui, &fixture->proxy.timeline, "test");
}

/* Nothing is asserted before this, as the test's own output would go to the terminal. */
static void close_screen(struct loop_fixture *fixture)
{
	sem_post(&fixture->gate);
	ui_free(fixture->ui);
	dup2(fixture->old_stdin, STDIN_FILENO);
	dup2(fixture->old_stdout, STDOUT_FILENO);
	close(fixture->old_stdin);
	close(fixture->old_stdout);
	close(fixture->master);
	synthetic_free(fixture->run);
}

static enum ui_action type(struct loop_fixture *fixture, const char *keys)
{
	return write(fixture->master, keys, strlen(keys)) < 0 ? UI_ATTEND
							      : ui_run(fixture->ui).action;
}

static void keys_are_answered_while_a_query_is_stuck(void **state)
{
	struct loop_fixture fixture;

	(void)state;
	open_screen(&fixture);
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
	open_screen(&fixture);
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
	open_screen(&fixture);
	enum ui_action first = type(&fixture, "=a=1\r");

	ui_command_failed(fixture.ui, "no such event");
	enum ui_action after_failure = type(&fixture, "q\r");

	ui_tell(fixture.ui, UI_PROBLEM, "a snapshot could not be saved");
	enum ui_action after_success = type(&fixture, "q\r");

	close_screen(&fixture);
	assert_int_equal(first, UI_ADD_RATIO);
	assert_int_equal(after_failure, UI_ADD_RATIO);
	assert_int_equal(after_success, UI_QUIT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_answered_while_a_query_is_stuck),
		cmocka_unit_test(the_main_thread_reads_no_interval),
		cmocka_unit_test(only_the_caller_says_whether_a_command_failed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
