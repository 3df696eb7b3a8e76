/* Times and sizes as users type them. */
#pragma once

#include <stdint.h>

#include "samptop/base/error.h"

/* Seconds, or numbers with ms, s, m, h or d, the largest unit first: `500ms`, `1m30s`. */
bool units_parse_time(const char *text, uint64_t *ns, struct error *err);
/* Bytes, or a number with K, M, G or T, which are powers of 1024. */
bool units_parse_size(const char *text, uint64_t *bytes, struct error *err);

/* "4.2 s", "12 min 05 s", "3 h 20 min". The caller frees these. */
char *units_format_time(uint64_t ns);
/* In the local time zone: "2026-01-31 14:02:31". */
char *units_format_date(uint64_t unix_ns);
