/* The numbers and texts that bodies are made of, the same on every architecture. */
#pragma once

#include <stdint.h>

#include "samptop/base/cursor.h"
#include "samptop/base/strings.h"

enum { WIRE_MAX_TEXT = 16384 };

void put_number(struct strbuf *out, uint64_t number);
uint64_t get_number(struct cursor *cursor, uint64_t max);
/* A number of things to come, which also fails if they cannot fit at `least_bytes` each. */
size_t get_count(struct cursor *cursor, size_t max, size_t least_bytes);

/* NULL is written as "". Longer texts than WIRE_MAX_TEXT are cut. */
void put_text(struct strbuf *out, const char *text);
/* Points into the cursor's bytes, and is not yet safe text. */
const char *get_text(struct cursor *cursor);
