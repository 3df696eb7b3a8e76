/* Text from other people made safe to show, and small text helpers. None depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A copy that is valid UTF-8 with no control or text-direction characters: their bytes, and
 * those of broken characters, become `\x1b`. Safe text comes back unchanged. */
char *text_safe(const char *text);
/* The same, but newlines stay. */
char *text_safe_lines(const char *text);
bool text_is_safe(const char *text);

/* Reads the character at `*text` and steps over it. Takes safe text; gives 0 at its end. */
uint32_t text_next(const char **text);
/* Terminal columns that a character, or safe text, takes. */
int text_char_width(uint32_t code);
size_t text_width(const char *text);
/* The end of the longest beginning of safe text that fits `width` columns. */
const char *text_head_end(const char *text, int width);
/* The length of the longest beginning of UTF-8 text that fits `limit` bytes in whole characters. */
size_t text_clip(const char *text, size_t limit);

/* Drops white space at both ends, in place. */
char *text_trim(char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether a text, which may be NULL, matches a pattern of fnmatch() with FNM_EXTMATCH. It goes by
 * bytes, whatever the user's locale. */
bool text_matches(const char *text, const char *pattern);
/* Whole text in decimal or 0x hex. */
bool text_to_u64(const char *text, uint64_t *value);
/* Whole text as a finite number. */
bool text_to_double(const char *text, double *value);

enum { TEXT_NUMBER_SIZE = 32 };
/* 950, 1.2k, 930M; `-` for NAN. Returns `out`. */
char *text_si(char out[TEXT_NUMBER_SIZE], double value);

/* Finds the name that a misspelt one was most likely meant to be. Set `wanted`, offer every
 * known name, then read `best`: one of the offered pointers, or NULL if none is close. */
struct nearest {
	const char *wanted;
	const char *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
