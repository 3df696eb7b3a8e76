#include "typeahead.h"

#include <string.h>

#include "bindings.h"
#include "prompt.h"
#include "samptop/base/ellipsize.h"

void typeahead_add(struct typeahead *typeahead, struct key_event event, uint64_t time_ns)
{
	vec_push(&typeahead->keys,
		 (struct typed_key){ event, bindings_traits(event.key), time_ns });
}

static void drop(struct typeahead *typeahead, size_t first, size_t count)
{
	struct typed_key *keys = typeahead->keys.items;

	typeahead->keys.count -= count;
	memmove(keys + first, keys + first + count, (typeahead->keys.count - first) * sizeof *keys);
}

/* The first key must wait. Drops keys if an urgent one is behind it, and says whether it did. */
static bool make_way(struct typeahead *typeahead, struct screen *screen)
{
	const struct ui_command *awaited = screen->commands.awaited;
	/* Keys after a prompt's Enter are typed in the hope that it has closed. */
	bool in_prompt = awaited ? awaited->action == UI_NEED_CATALOG : screen->prompt != NULL;
	size_t opener = SIZE_MAX;

	for (size_t i = 0; i < typeahead->keys.count; i++) {
		const struct typed_key *key = &typeahead->keys.items[i];
		unsigned traits = in_prompt && key->event.key != KEY_ESCAPE ? 0 : key->traits;

		if (traits & (OPENS | OPENS_PROMPT))
			opener = i;
		in_prompt = in_prompt ? key->event.key != '\n' : traits & OPENS_PROMPT;
		if (!(traits & (URGENT | GOES_BACK)))
			continue;
		if (clock_ns(CLOCK_MONOTONIC) < key->time_ns + GRACE_NS) {
			typeahead->wake_ns = key->time_ns + GRACE_NS;
			return false;
		}
		if (traits & GOES_BACK && opener != SIZE_MAX) {
			drop(typeahead, opener, i + 1 - opener);
		} else if (awaited) {
			drop(typeahead, 0, traits & GOES_BACK ? i + 1 : i);
			screen->commands.awaited = NULL;
			prompt_close(screen);
		} else {
			drop(typeahead, 0, 1);
		}
		return true;
	}
	return false;
}

bool typeahead_run(struct typeahead *typeahead, struct screen *screen)
{
	typeahead->wake_ns = 0;
	while (typeahead->keys.count && !screen->commands.unsent.count) {
		struct key_event event = typeahead->keys.items[0].event;

		if (event.key == KEY_CLICK && screen->dirty)
			return true;
		if (!screen->commands.awaited && bindings_handle(screen, event))
			drop(typeahead, 0, 1);
		else if (!make_way(typeahead, screen))
			break;
		screen->dirty = true;
	}
	return false;
}

void typeahead_draw(const struct typeahead *typeahead, struct row_writer *out)
{
	AUTO(strbuf_deinit) struct strbuf names = { 0 };
	size_t count = typeahead->keys.count;

	writer_format(out, ATTR_PLAIN, " %zu key%s typed ahead:", count, count == 1 ? "" : "s");
	for (size_t i = count - MIN(count, (size_t)writer_room(out)); i < count; i++)
		strbuf_format(&names, " %s", terminal_key_name(typeahead->keys.items[i].event.key));
	AUTO_FREE char *newest = ellipsize_start(strbuf_text(&names), writer_room(out));

	writer_text(out, ATTR_KEY, newest);
}
