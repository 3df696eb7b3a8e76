/* The sections of a frame's body: a main one, and named ones that came later. A reader skips a
 * named section that it does not know, unless that is marked as required. */
#pragma once

#include "wire.h"

/* Each needs its name in sections.c, and its description in samptop-result(5). */
enum section_id {
	SECTION_MAIN,
	SECTION_WEIGHTS,
	SECTION_DEVIATIONS,
	SECTION_DETAILS,
	SECTION_CALLS,
	SECTION_PROBLEMS,
	SECTION_COUNTED,
	SECTION_UNFINISHED,
	SECTION_ACCOUNTS,
	SECTION_LOSSES,
	SECTION_INLINED,
	SECTION_CODE,
	SECTION_PLACEHOLDERS,
	SECTION_WAITS,
	SECTION_STEAL,
	SECTION_COMMANDS,
	SECTION_COUNT,
};

/* This value is saved in results. */
enum { SECTION_FLAG_REQUIRED = 1 << 0 };

/* A body being written. It has the sections that were appended to, if only 0 bytes. */
struct body_writer {
	struct strbuf sections[SECTION_COUNT];
};

void body_writer_deinit(struct body_writer *body);
/* Appends the whole body to `out`. */
void body_join(const struct body_writer *body, struct strbuf *out);
/* Gives `run` an empty copy of each required section of `body`. True if it lacked one. */
bool body_declare_required(struct body_writer *run, const struct body_writer *body);

/* A body being read. It points into the bytes that it was made from. */
struct body_reader {
	/* Zeroed for a section that the body lacks. */
	struct cursor sections[SECTION_COUNT];
	size_t size;
	/* The name, not yet safe text, of a required section that we don't know; or NULL. */
	const char *unknown_required;
};

/* `version` is that of the format. The main section is a failed cursor if the sections cannot be
 * told apart. */
struct body_reader body_split(struct cursor bytes, unsigned version);
/* Whether reading any of the sections has failed, or one is unknown and required. */
bool body_failed(const struct body_reader *body);

static inline bool body_has(const struct body_reader *body, enum section_id section)
{
	return body->sections[section].end != NULL;
}
