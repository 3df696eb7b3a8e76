/* The distinct strings of a report's rows. Each has a value, from 1 up; empty text is 0.
 *
 * Those of the last two generations of names, which are all that most windows have, are neither
 * read nor copied: they are borrowed, and told apart by the hashes that the names hold. */
#pragma once

#include "samptop/base/arena.h"
#include "samptop/base/keyset.h"
#include "samptop/model/names.h"

struct word {
	/* Its hash, or the next number that no other word has. */
	uint64_t key;
	const char *text;
};

struct words {
	struct keyset set;
	struct arena copies;
	/* The words from `first` on may point into `names`. */
	struct loan {
		struct names *names;
		uint32_t first;
	} current, previous;
};

void words_init(struct words *words);
void words_deinit(struct words *words);
/* The names that words_borrow() takes its strings from. */
void words_use(struct words *words, struct names *names);
uint32_t words_borrow(struct words *words, uint32_t string);
/* Takes a copy. */
uint32_t words_add(struct words *words, const char *text);
bool words_have(const struct words *words, const char *text);

static inline uint32_t words_count(const struct words *words)
{
	return words->set.count;
}

/* Not for 0. */
static inline const struct word *words_get(const struct words *words, uint32_t value)
{
	return (const struct word *)words->set.items + value - 1;
}
