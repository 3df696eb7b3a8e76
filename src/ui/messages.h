/* The message line: the latest news or problem, and any progress. Safe from any thread. */
#pragma once

#include "samptop/ui/ui.h"

struct messages;

struct messages *messages_new(void);
void messages_free(struct messages *messages);
/* News and problems replace each other. NULL clears. */
void messages_set(struct messages *messages, enum ui_tone tone, const char *text);
/* A copy for the caller to free, or NULL if there is no message of that tone. */
char *messages_get(struct messages *messages, enum ui_tone tone);
/* Drops news that is old, and says whether anything has changed since the last call. */
bool messages_update(struct messages *messages);
