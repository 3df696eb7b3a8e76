/* We hand inih the lines ourselves, to know the line and column of every value. Its line length
 * and comment marks are fixed when it is built, so it gets a line's start, without any comment. */
#include "config_parser.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"
#include "samptop/ratio/formula.h"

/* These exist only in Debian's inih. */
#pragma GCC poison ini_allow_multiline ini_allow_bom ini_start_comment_prefixes
#pragma GCC poison ini_allow_inline_comments ini_inline_comment_prefixes ini_use_stack ini_max_line
#pragma GCC poison ini_allow_realloc ini_initial_alloc ini_stop_on_first_error ini_allow_no_value

#define IN(kind) (1U << KIND_##kind)

/* A section needs one of these keys. */
static const struct {
	enum definition_key needs, or_else;
} required[KIND_COUNT] = {
	[KIND_CPU] = { KEY_IDS, KEY_IDS },
	[KIND_EVENT] = { KEY_CODE, KEY_CODE },
	[KIND_GROUP] = { KEY_EVENTS, KEY_RATIOS },
	[KIND_RATIO] = { KEY_FORMULA, KEY_FORMULA },
};

static const struct {
	const char *name;
	unsigned kinds;
} keys[KEY_COUNT] = {
	[KEY_IDS] = { "ids", IN(CPU) },
	[KEY_CODE] = { "code", IN(EVENT) },
	[KEY_EVENTS] = { "events", IN(GROUP) },
	[KEY_RATIOS] = { "ratios", IN(GROUP) },
	[KEY_FALLBACK] = { "fallback", IN(GROUP) },
	[KEY_COMMON] = { "common", IN(EVENT) },
	[KEY_STANDBY] = { "standby", IN(RATIO) },
	[KEY_FORMULA] = { "formula", IN(RATIO) },
	[KEY_WARN_ABOVE] = { "warn_above", IN(RATIO) },
	[KEY_CPU] = { "cpu", IN(EVENT) | IN(GROUP) | IN(RATIO) },
	[KEY_SMT] = { "smt", IN(EVENT) | IN(GROUP) | IN(RATIO) },
	[KEY_HELP] = { "help", IN(EVENT) | IN(GROUP) | IN(RATIO) },
};

struct config_parser {
	struct definitions *all;
	/* Where this text's sections begin in `all`. */
	size_t first;
	const char *file, *rest;
	unsigned line;
	/* The current line, and the spaces that we took off its start. */
	char text[CONFIG_MAX_LINE + 1];
	unsigned indent;
	bool failed;
	struct error *err;
};

static unsigned column_of(const struct config_parser *parser, const char *place)
{
	return parser->indent + (unsigned)(place - parser->text) + 1;
}

static bool fail_at(struct config_parser *parser, unsigned line, unsigned column)
{
	parser->failed = true;
	return error_wrap(parser->err, "%s:%u:%u", parser->file ? parser->file : "built-in", line,
			  column);
}

/* Puts a place in the current line before the message. */
static bool fail(struct config_parser *parser, const char *place)
{
	return fail_at(parser, parser->line, column_of(parser, place));
}

static struct definition *current_section(const struct config_parser *parser)
{
	return parser->all->count > parser->first ? &parser->all->items[parser->all->count - 1]
						  : NULL;
}

static bool end_section(struct config_parser *parser)
{
	const struct definition *section = current_section(parser);

	if (!section || section->values[required[section->kind].needs].text ||
	    section->values[required[section->kind].or_else].text)
		return true;
	error_usage(parser->err, "[%s %s] needs a line '%s = ...'",
		    definition_kind_name(section->kind), section->name,
		    keys[required[section->kind].needs].name);
	return fail_at(parser, section->line, 1);
}

static bool check_name(enum section_kind kind, const char *name, struct error *err)
{
	enum { MAX_NAME = 64 };
	size_t length = 0;

	if (kind == KIND_RATIO)
		return formula_check_name(name, err);
	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_-.", name[length])))
		length++;
	return (length && length <= MAX_NAME && !name[length]) ||
	       error_usage(err,
			   "expected [%s NAME], with a name of up to %d letters, digits and _ - .",
			   definition_kind_name(kind), MAX_NAME);
}

static bool find_kind(const char *word, enum section_kind *kind, struct error *err)
{
	struct nearest nearest = { .wanted = word };

	for (*kind = 0; *kind < KIND_COUNT; ++*kind) {
		if (strcasecmp(word, definition_kind_name(*kind)) == 0)
			return true;
		nearest_offer(&nearest, definition_kind_name(*kind));
	}
	if (nearest.best)
		return error_usage(err, "unknown section '%s'; did you mean '%s'?", word,
				   nearest.best);
	return error_usage(err, "expected [group NAME], [ratio NAME], [event NAME] or [cpu NAME]");
}

/* inih would cut a long heading short, and tells nothing of a section without keys. */
static bool begin_section(struct config_parser *parser, char *line)
{
	char *end = strchr(line, ']');
	struct definition section = { .file = parser->file, .line = parser->line };

	if (!end_section(parser))
		return false;
	if (!end || !strchr(";#", end[1 + strspn(end + 1, " ")]))
		return error_usage(parser->err, "a section's heading ends with ']'") ||
		       fail(parser, end ? end + 1 : line + strlen(line));
	if (parser->file && parser->all->count - parser->first == CONFIG_MAX_SECTIONS)
		return error_usage(parser->err, "a file may have at most %d sections",
				   CONFIG_MAX_SECTIONS) ||
		       fail(parser, line);
	*end = '\0';
	char *rest = text_trim(line + 1);
	const char *word = strsep(&rest, " "), *name = rest ? text_trim(rest) : end;

	if (!find_kind(word, &section.kind, parser->err))
		return fail(parser, word);
	if (!check_name(section.kind, name, parser->err))
		return fail(parser, name);
	section.name = str_dup(name);
	vec_push(parser->all, section);
	return true;
}

static void cut_comment(char *line)
{
	for (char *at = line; (at = strpbrk(at, ";#")); at++) {
		if (at == line || at[-1] == ' ') {
			*at = '\0';
			return;
		}
	}
}

/* One space stands for many, so that the key and its '=' fit. The buffer is never filled: inih
 * would take the next line for the rest of this one. */
static char *copy_line_start(const char *line, char *buffer, size_t size)
{
	size_t length = 0;

	for (; *line && length + 2 < size; line++)
		if (line[0] != ' ' || line[1] != ' ')
			buffer[length++] = *line;
	buffer[length] = '\0';
	return buffer;
}

static char *next_line(char *buffer, int size, void *stream)
{
	struct config_parser *parser = stream;

	if (parser->failed || !*parser->rest)
		return NULL;
	/* inih would take an indented line for the rest of the value above it. */
	parser->indent = (unsigned)strspn(parser->rest, " ");
	const char *start = parser->rest + parser->indent;
	size_t length = strcspn(start, "\r\n");

	parser->line++;
	parser->rest =
		start + length + (text_starts_with(start + length, "\r\n") ? 2 : !!start[length]);
	if (length > CONFIG_MAX_LINE) {
		error_usage(parser->err, "a line may be at most %d bytes long", CONFIG_MAX_LINE);
		fail(parser, parser->text);
		return NULL;
	}
	memcpy(parser->text, start, length);
	parser->text[length] = '\0';
	if (*parser->text == '[') {
		begin_section(parser, parser->text);
		*parser->text = '\0';
	}
	cut_comment(parser->text);
	return copy_line_start(parser->text, buffer, (size_t)size);
}

static bool find_key(const struct definition *section, const char *name, enum definition_key *key,
		     struct error *err)
{
	AUTO(strlist_deinit) struct strlist known = { 0 };
	struct nearest nearest = { .wanted = name };

	for (*key = 0; *key < KEY_COUNT; ++*key)
		if (keys[*key].kinds & 1U << section->kind &&
		    strcasecmp(name, keys[*key].name) == 0)
			return true;
	for (size_t i = 0; i < KEY_COUNT; i++) {
		if (keys[i].kinds & 1U << section->kind) {
			strlist_add(&known, keys[i].name);
			nearest_offer(&nearest, keys[i].name);
		}
	}
	AUTO_FREE char *list = strlist_join(&known, ", ");

	if (nearest.best)
		return error_usage(err, "unknown key '%s'; did you mean '%s'?", name, nearest.best);
	return error_usage(err, "unknown key '%s'; [%s] takes %s", name,
			   definition_kind_name(section->kind), list);
}

static bool check_value(struct config_parser *parser, enum definition_key key,
			const struct definition_value *value)
{
	size_t position = 1;
	double number;

	if (key == KEY_FORMULA) {
		AUTO(formula_cleanup)
		struct formula *formula =
			formula_parse_locating(value->text, &position, parser->err);

		if (formula)
			return true;
	} else if (key == KEY_WARN_ABOVE && !text_to_double(value->text, &number)) {
		error_usage(parser->err, "expected a number such as 10 or 0.5, not '%s'",
			    value->text);
	} else if ((key == KEY_COMMON || key == KEY_STANDBY || key == KEY_SMT) &&
		   strcasecmp(value->text, "on") != 0 && strcasecmp(value->text, "off") != 0) {
		error_usage(parser->err, "expected on or off, not '%s'", value->text);
	} else if (key != KEY_HELP && !value->text[strspn(value->text, ", ")]) {
		error_usage(parser->err, "%s needs a value", keys[key].name);
	} else {
		return true;
	}
	return fail_at(parser, value->line, value->column + (unsigned)position - 1);
}

static bool store_value(struct config_parser *parser, const char *name)
{
	struct definition *section = current_section(parser);
	enum definition_key key;

	if (!section)
		return error_usage(parser->err, "expected [group NAME] or [ratio NAME] first") ||
		       fail(parser, parser->text);
	if (!find_key(section, name, &key, parser->err))
		return fail(parser, parser->text);
	struct definition_value *value = &section->values[key];

	if (value->text)
		return error_usage(parser->err, "%s was already set in line %u", name,
				   value->line) ||
		       fail(parser, parser->text);
	/* inih has seen only the start of a long value. */
	const char *text = text_trim(strpbrk(parser->text, "=:") + 1);
	size_t length = strlen(text);
	bool quoted =
		length >= 2 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1;
	AUTO_FREE char *plain = str_ndup(text + quoted, quoted ? length - 2 : length);

	*value = (struct definition_value){ text_safe(plain), parser->line,
					    column_of(parser, text + quoted) };
	return check_value(parser, key, value);
}

/* Our own faults stay in the parser, so that inih reports only lines that it cannot split. */
static int on_value(void *user, const char *section, const char *name, const char *text)
{
	(void)section;
	(void)text;
	store_value(user, name);
	return 1;
}

/* Tabs, and the no-break spaces of text that was pasted from a web page, become as many spaces
 * as they have bytes. */
static char *with_plain_spaces(const char *text)
{
	char *plain = str_dup(text);

	for (char *at = plain; *at; at++) {
		if (at[0] == '\xc2' && at[1] == '\xa0')
			at[0] = at[1] = ' ';
		else if (strchr("\t\v\f", *at))
			*at = ' ';
	}
	return plain;
}

bool config_parse(struct definitions *all, const char *text, const char *file, struct error *err)
{
	static const char mark[] = "\xef\xbb\xbf";
	AUTO_FREE char *plain = with_plain_spaces(text);
	struct config_parser parser = { all, all->count, file, plain, .err = err };

	if (text_starts_with(text, mark))
		parser.rest += strlen(mark);
	int bad_line = ini_parse_stream(next_line, &parser, on_value, &parser);

	if (bad_line) {
		error_usage(err, "expected 'key = value' on one line, a [section] or a comment");
		return fail_at(&parser, (unsigned)bad_line, 1);
	}
	return !parser.failed && end_section(&parser);
}
