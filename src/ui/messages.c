#include "messages.h"

#include <pthread.h>

#include "samptop/base/clock.h"
#include "samptop/base/text.h"

#define NEWS_NS (15 * NS_PER_S)

struct messages {
	pthread_mutex_t lock;
	char *texts[UI_PROGRESS + 1]; /* by tone */
	uint64_t news_ns;
	bool changed;
};

struct messages *messages_new(void)
{
	struct messages *messages = mem_new(1, sizeof *messages);

	pthread_mutex_init(&messages->lock, NULL);
	return messages;
}

void messages_free(struct messages *messages)
{
	for (size_t i = 0; i < ARRAY_SIZE(messages->texts); i++)
		free(messages->texts[i]);
	pthread_mutex_destroy(&messages->lock);
	free(messages);
}

void messages_set(struct messages *messages, enum ui_tone tone, const char *text)
{
	pthread_mutex_lock(&messages->lock);
	if (tone != UI_PROGRESS) {
		free(TAKE(messages->texts[tone == UI_NEWS ? UI_PROBLEM : UI_NEWS]));
		messages->news_ns = clock_ns(CLOCK_MONOTONIC);
	}
	free(messages->texts[tone]);
	messages->texts[tone] = text ? text_safe_lines(text) : NULL;
	messages->changed = true;
	pthread_mutex_unlock(&messages->lock);
}

char *messages_get(struct messages *messages, enum ui_tone tone)
{
	pthread_mutex_lock(&messages->lock);
	char *text = str_dup(messages->texts[tone]);

	pthread_mutex_unlock(&messages->lock);
	return text;
}

bool messages_update(struct messages *messages)
{
	pthread_mutex_lock(&messages->lock);
	bool expired =
		messages->texts[UI_NEWS] && clock_ns(CLOCK_MONOTONIC) > messages->news_ns + NEWS_NS;
	bool changed = messages->changed || expired;

	if (expired)
		free(TAKE(messages->texts[UI_NEWS]));
	messages->changed = false;
	pthread_mutex_unlock(&messages->lock);
	return changed;
}
