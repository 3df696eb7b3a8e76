/* The secret that requests must bring. */
#pragma once

#include "samptop/base/error.h"

enum { TOKEN_MAX_LENGTH = 1024 };

/* Padded with zeros. An empty one stands for none. */
struct token {
	char text[TOKEN_MAX_LENGTH + 1];
};

/* Refuses a file that others than its owner can read or change. No message has the token. */
bool token_read(struct token *token, const char *path, struct error *err);
/* Takes a time that tells nothing of the token, not even its length. `offered` may be NULL. */
bool token_matches(const struct token *token, const char *offered);
