#include "terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "samptop/base/file.h"

/* Long enough for the bytes of one key to arrive together, too short to be felt. */
enum { ESCAPE_DELAY_MS = 10 };

struct terminal {
	SCREEN *screen;
	int signal_fd;
	sigset_t old_mask;
};

/* What undoes our hold on the terminal. It is global because a signal handler needs it, and
 * prepared in advance because a handler may not call ncurses. */
static struct {
	volatile sig_atomic_t owner; /* our pid while we hold the terminal */
	struct termios modes;
	char reset[256];
} rescue;

static const int fatal_signals[] = { SIGABRT, SIGALRM, SIGBUS,  SIGFPE,  SIGHUP, SIGILL,
				     SIGINT,  SIGPIPE, SIGQUIT, SIGSEGV, SIGSYS, SIGTERM,
				     SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ };

static void rescue_terminal(void)
{
	if (rescue.owner != getpid())
		return;
	rescue.owner = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &rescue.modes);
	file_write_all(STDOUT_FILENO, rescue.reset, strlen(rescue.reset));
}

static void die_of_signal(int number)
{
	rescue_terminal();
	raise(number);
}

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	/* One with padding, `$<5>`, cannot be written as it is. */
	return text && !strchr(text, '$') ? text : "";
}

static void catch_fatal_signals(void)
{
	struct sigaction action = { .sa_handler = die_of_signal, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, NULL);
}

static void prepare_rescue(void)
{
	snprintf(rescue.reset, sizeof rescue.reset, "%s%s%s%s%s",
		 has_mouse() ? "\033[?1006;1000l" : "", capability("sgr0"), capability("cnorm"),
		 capability("rmkx"), capability("rmcup"));
	rescue.owner = getpid();
	atexit(rescue_terminal);
}

bool terminal_is_usable(void)
{
	int status;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	bool can_move = tigetstr("cup");

	del_curterm(cur_term);
	return can_move;
}

/* Terminals disagree on these, and TERM often names another than the one in use. */
static void define_home_and_end(void)
{
	static const char *const pairs[][2] = {
		{ "\033[H", "\033[F" },
		{ "\033OH", "\033OF" },
		{ "\033[1~", "\033[4~" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		define_key(pairs[i][0], KEY_HOME);
		define_key(pairs[i][1], KEY_END);
	}
}

static void watch_signals(struct terminal *terminal)
{
	sigset_t ours;

	sigemptyset(&ours);
	sigaddset(&ours, SIGWINCH);
	sigaddset(&ours, SIGTSTP);
	sigaddset(&ours, SIGCONT);
	pthread_sigmask(SIG_BLOCK, &ours, &terminal->old_mask);
	terminal->signal_fd = signalfd(-1, &ours, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct terminal *terminal_open(struct error *err)
{
	setlocale(LC_CTYPE, "");
	tcgetattr(STDIN_FILENO, &rescue.modes);
	catch_fatal_signals();
	SCREEN *screen = newterm(NULL, stdout, stdin);

	if (!screen) {
		error_set(err, "this terminal cannot show the screen: check TERM, or use -b");
		return NULL;
	}
	struct terminal *terminal = mem_new(1, sizeof *terminal);

	terminal->screen = screen;
	watch_signals(terminal);
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	idlok(stdscr, true);
	leaveok(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	define_home_and_end();
	mouseinterval(0);
	terminal_take_mouse(true);
	prepare_rescue();
	return terminal;
}

void terminal_close(struct terminal *terminal)
{
	endwin();
	rescue.owner = 0;
	delscreen(terminal->screen);
	signal(SIGTSTP, SIG_DFL);
	close(terminal->signal_fd);
	pthread_sigmask(SIG_SETMASK, &terminal->old_mask, NULL);
	free(terminal);
}

void terminal_take_mouse(bool take)
{
	mousemask(take ? BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0, NULL);
}

static void suspend(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	endwin();
	rescue.owner = 0;
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	rescue.owner = getpid();
}

static void handle_signals(const struct terminal *terminal)
{
	struct signalfd_siginfo info;
	struct winsize size;

	while (read(terminal->signal_fd, &info, sizeof info) == sizeof info) {
		if (info.ssi_signo == SIGTSTP)
			suspend();
		/* A shell has reset the terminal meanwhile. The next refresh sets it up again. */
		else if (info.ssi_signo == SIGCONT && !isendwin())
			endwin();
	}
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

enum terminal_event terminal_wait(struct terminal *terminal, struct pollfd *others, size_t count,
				  int timeout_ms)
{
	struct pollfd fds[2 + TERMINAL_MAX_OTHER_FDS] = {
		{ .fd = STDIN_FILENO, .events = POLLIN },
		{ .fd = terminal->signal_fd, .events = POLLIN },
	};

	memcpy(fds + 2, others, count * sizeof *others);
	if (poll(fds, 2 + count, timeout_ms) <= 0)
		return TERMINAL_QUIET;
	memcpy(others, fds + 2, count * sizeof *others);
	if (fds[0].revents & ~POLLIN)
		return TERMINAL_GONE;
	if (fds[1].revents) {
		handle_signals(terminal);
		return TERMINAL_CHANGED;
	}
	return fds[0].revents ? TERMINAL_KEYS : TERMINAL_QUIET;
}

static struct key_event read_mouse(void)
{
	MEVENT event = { 0 };

	getmouse(&event);
	if (event.bstate & BUTTON1_PRESSED)
		return (struct key_event){ KEY_CLICK, event.y, event.x };
	if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		return (struct key_event){ event.bstate & BUTTON4_PRESSED ? KEY_WHEEL_UP
									  : KEY_WHEEL_DOWN };
	return (struct key_event){ 0 };
}

/* Passes over the rest of a sequence that ncurses does not know, such as Ctrl-Left's `ESC [1;5D`,
 * whose letters would act as keys. */
static bool skip_sequence(void)
{
	int opener = getch(), byte = opener == '[' || opener == 'O' ? getch() : ERR;

	if (byte == ERR) {
		if (opener != ERR)
			ungetch(opener);
		return false;
	}
	while (byte >= ' ' && byte < '@')
		byte = getch();
	return true;
}

bool terminal_read(struct key_event *input)
{
	do {
		*input = (struct key_event){ getch() };
		if (input->key == KEY_ESCAPE && skip_sequence())
			input->key = 0;
		if (input->key == KEY_MOUSE)
			*input = read_mouse();
	} while (!input->key || input->key == KEY_RESIZE);
	if (input->key == '\r' || input->key == KEY_ENTER)
		input->key = '\n';
	if (input->key == '\b' || input->key == 0x7f)
		input->key = KEY_BACKSPACE;
	return input->key != ERR;
}

const char *terminal_key_name(int key)
{
	static const struct {
		int key;
		const char *name;
	} names[] = {
		{ '\n', "Enter" },
		{ ' ', "Space" },
		{ '\t', "Tab" },
		{ KEY_BTAB, "Shift-Tab" },
		{ KEY_ESCAPE, "Esc" },
		{ KEY_BACKSPACE, "Backspace" },
		{ KEY_UP, "Up" },
		{ KEY_DOWN, "Down" },
		{ KEY_LEFT, "Left" },
		{ KEY_RIGHT, "Right" },
		{ KEY_PPAGE, "PgUp" },
		{ KEY_NPAGE, "PgDn" },
		{ KEY_HOME, "Home" },
		{ KEY_END, "End" },
		{ KEY_CLICK, "click" },
		{ KEY_WHEEL_UP, "Up" },
		{ KEY_WHEEL_DOWN, "Down" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].key == key)
			return names[i].name;
	return key <= '~' ? keyname(key) : "?";
}
