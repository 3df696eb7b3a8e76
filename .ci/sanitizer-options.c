/*
 * Linked into every sanitized program. Reports go to files in REPORTS, where no test can swallow
 * them, even if the program runs in tmux, as another user, or with an empty environment.
 */
#define OPTIONS "log_path=" REPORTS "/report:log_exe_name=1:print_stacktrace=1"

const char *__asan_default_options(void)
{
	return OPTIONS ":detect_stack_use_after_return=1";
}

const char *__ubsan_default_options(void)
{
	return OPTIONS;
}

const char *__tsan_default_options(void)
{
	return OPTIONS ":second_deadlock_stack=1";
}
