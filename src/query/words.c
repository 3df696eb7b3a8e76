#include "words.h"

#include <string.h>

void words_init(struct words *words)
{
	*words = (struct words){ 0 };
	keyset_init(&words->set, sizeof(uint64_t), sizeof(struct word));
}

void words_deinit(struct words *words)
{
	keyset_deinit(&words->set);
	arena_deinit(&words->copies);
	names_unref(words->current.names);
	names_unref(words->previous.names);
}

static void take_copy(struct words *words, uint32_t index)
{
	struct word *word = keyset_item(&words->set, index);

	word->text = arena_copy(&words->copies, word->text, strlen(word->text));
}

void words_use(struct words *words, struct names *names)
{
	if (names == words->current.names)
		return;
	for (uint32_t i = words->previous.first; i < words->current.first; i++)
		take_copy(words, i);
	names_unref(words->previous.names);
	words->previous = words->current;
	words->current = (struct loan){ names_ref(names), words->set.count };
}

static bool is_word(const struct word *word, const char *text)
{
	return word->text == text || strcmp(word->text, text) == 0;
}

static uint32_t find_or_add(struct words *words, const struct string *string, bool *added)
{
	for (uint64_t key = string->hash;; key++) {
		uint32_t index = keyset_add(&words->set, &key, added);
		struct word *word = keyset_item(&words->set, index);

		if (*added)
			word->text = string->text;
		if (is_word(word, string->text))
			return index;
	}
}

uint32_t words_borrow(struct words *words, uint32_t string)
{
	const struct string *named = names_hashed_string(words->current.names, string);
	bool added;

	/* A result may hold empty text under any number. */
	if (named->hash == names_hashed_string(words->current.names, 0)->hash && !*named->text)
		return 0;
	return find_or_add(words, named, &added) + 1;
}

uint32_t words_add(struct words *words, const char *text)
{
	bool added;

	if (!*text)
		return 0;
	uint32_t index = find_or_add(words, &(struct string){ text, hash_text(text) }, &added);

	if (added)
		take_copy(words, index);
	return index + 1;
}

bool words_have(const struct words *words, const char *text)
{
	uint32_t index;

	for (uint64_t key = hash_text(text);
	     (index = keyset_find(&words->set, &key)) != KEYSET_NONE; key++)
		if (is_word(keyset_item(&words->set, index), text))
			return true;
	return false;
}
