/* The screen. It reads a timeline, and returns commands for what it cannot do itself. For the
 * main thread, except where a function says otherwise. */
#pragma once

#include "samptop/query/query.h"

/* Strings are copied. */
struct ui_options {
	bool live;
	/* Live: the user chose events by name, which Tab then offers beside the groups. */
	bool chose_events;
	uint64_t window_ns; /* 0: the default */
	/* Replay: a long timeline opens at its start, not at its end. */
	bool from_start;
	uint64_t refresh_ns;
	/* The first view, as a VIEW's keys; 0 for the overview. */
	/* Turn to DWARF while a graph is shown whose stacks are often cut off. */
	bool auto_stacks;
	unsigned keys;
	enum kernel_mode kernel;
	enum thread_time time;
	enum interpreter_mode interpreter;
	/* Borrowed, and each may be NULL: as in struct query. */
	const struct strlist *where;
	const struct ratio_list *ratios, *optional_ratios;
	const struct strlist *source_dirs;
	struct disassembler *disassembler;
	/* ui_run() returns UI_ATTEND when this descriptor can be read; -1 for none. */
	int attend_fd;
};

enum ui_action {
	UI_QUIT,   /* also when the terminal has gone */
	UI_ATTEND, /* `attend_fd` can be read */
	/* Live only. */
	UI_SET_GROUP,  /* text: its name, or NULL for the events last chosen by name */
	UI_SET_EVENTS, /* text: names, comma separated */
	UI_COLLECT_WAITS,
	UI_NEED_GROUPS,    /* answer in `groups` */
	UI_NEED_CATALOG,   /* answer in `catalog` */
	UI_COLLECT_STACKS, /* stacks: how */
	/* text: NAME=FORMULA. Live, its events are collected from now on; in replay they must be in
	 * the result. Either way it comes back through the plan or `ratios`. */
	UI_ADD_RATIO,
	UI_SAVE,       /* span */
	UI_NEED_LINES, /* names; text: a module, for its lines only if they are cheap, or NULL */
	/* Replay only. step: -1 or 1, to the activity's result before or after the window's `span`.
	 * One that is on the timeline already is answered in `found`. */
	UI_STEP_RESULT,
};

/* It is the screen's, and lasts until it has been answered. */
struct ui_command {
	enum ui_action action;
	const char *text;
	struct span span;
	enum stack_mode stacks;
	int step;
	struct names *names;

	/* The answer. Without an error, the command has succeeded. */
	struct error err;
	struct strlist groups;
	struct catalog catalog;
	struct span found;
	/* For the caller: see struct ui_slow_job. */
	void *result;
};

/* What a slow command takes. Such jobs run in order, on a thread of their own. */
struct ui_slow_job {
	void (*work)(void *context, struct ui_command *command);
	/* These may be NULL. Afterwards, on the main thread: */
	void (*done)(void *context, struct ui_command *command);
	/* Last, on the job's thread, if the command has a `result`; also if `done` never came. */
	void (*free_result)(void *result);
};

struct ui;

/* Whether stdin and stdout are a terminal that can show the screen. */
bool ui_can_run(void);
/* Takes over the terminal, and gives it back on ui_close(), exit or a fatal signal. The caller
 * handles SIGINT, SIGTERM, SIGHUP and SIGCHLD; SIGWINCH, SIGTSTP and SIGCONT are the screen's,
 * and must be blocked in all other threads. */
struct ui *ui_new(const struct ui_options *options, struct error *err);
void ui_close(struct ui *ui);
/* After ui_close(). Waits for the slow job under way, and drops the others. */
void ui_free(struct ui *ui);

/* Shows this timeline, which is borrowed until the next call or ui_free() has returned. `title`
 * names a result. */
void ui_set_timeline(struct ui *ui, struct timeline *timeline, const char *title);
/* Live: sampling has stopped for good. */
void ui_set_ended(struct ui *ui);

/* Draws and reads keys until there is something for the caller to do. The next call takes the
 * command as answered, so what is slow goes to ui_answer_later(). */
struct ui_command *ui_run(struct ui *ui);
/* Leaves the command that ui_run() has just returned to a job, while the screen goes on. */
void ui_answer_later(struct ui *ui, struct ui_slow_job job, void *context);

/* From any thread: the timeline has new intervals, or new lines. */
void ui_notify(struct ui *ui);

enum ui_tone {
	UI_NEWS,
	UI_PROBLEM,
	/* Stays until it is replaced, or cleared with NULL. */
	UI_PROGRESS,
};

/* From any thread. The text may have several lines. */
void ui_tell(struct ui *ui, enum ui_tone tone, const char *text);

/* Each key and what it does, for --help and the manual's test. False past the last. */
bool ui_key_help(size_t index, const char **keys, const char **help);
