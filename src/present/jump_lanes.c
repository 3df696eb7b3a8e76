#include "jump_lanes.h"

#include <sys/param.h>

/* The sides of its character cell that a stroke touches. Lane 0 is next to the instructions. */
enum { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8 };

struct jump_span {
	size_t target, first, last;
	bool is_sampled;
};

/* Those with samples at an end get a lane first, and of these the short ones the inner lanes. */
static int compare_spans(const void *left, const void *right)
{
	const struct jump_span *a = left, *b = right;

	if (a->is_sampled != b->is_sampled)
		return a->is_sampled ? -1 : 1;
	if (a->last - a->first != b->last - b->first)
		return a->last - a->first < b->last - b->first ? -1 : 1;
	return (a->target > b->target) - (a->target < b->target);
}

static int find_free_lane(const struct assembly_line *lines, const struct jump_span *span)
{
	for (int lane = 0; lane < JUMP_LANES; lane++) {
		size_t at = span->first;

		while (at <= span->last && !(lines[at].lanes[lane] & (UP | DOWN)))
			at++;
		if (at > span->last)
			return lane;
	}
	return -1;
}

static void draw_span(struct assembly_line *lines, const struct jump_span *span, int lane)
{
	for (size_t at = span->first; at <= span->last; at++) {
		uint8_t *lanes = lines[at].lanes;

		lanes[lane] |= (at > span->first ? UP : 0) | (at < span->last ? DOWN : 0);
		if (at != span->target && lines[at].target != span->target)
			continue;
		lanes[lane] |= RIGHT;
		for (int inner = 0; inner < lane; inner++)
			lanes[inner] |= LEFT | RIGHT;
	}
}

int jump_lanes_draw(struct assembly_line *lines, size_t count)
{
	AUTO_FREE struct jump_span *spans = mem_new(count, sizeof *spans);
	size_t span_count = 0;
	int lane_count = 0;

	for (size_t i = 0; i < count; i++)
		spans[i] = (struct jump_span){ i, i, i, lines[i].row != SIZE_MAX };
	for (size_t i = 0; i < count; i++) {
		if (lines[i].target == SIZE_MAX)
			continue;
		struct jump_span *span = &spans[lines[i].target];

		span->first = MIN(span->first, i);
		span->last = MAX(span->last, i);
		span->is_sampled |= lines[i].row != SIZE_MAX;
	}
	for (size_t i = 0; i < count; i++)
		if (spans[i].first != spans[i].last)
			spans[span_count++] = spans[i];
	qsort(spans, span_count, sizeof *spans, compare_spans);
	for (size_t i = 0; i < span_count; i++) {
		int lane = find_free_lane(lines, &spans[i]);

		if (lane >= 0)
			draw_span(lines, &spans[i], lane);
		lane_count = MAX(lane_count, lane + 1);
	}
	return lane_count;
}

char *jump_lanes_text(const struct assembly_line *lines, size_t index, int lane_count, bool unicode)
{
	static const char *const strokes[][2] = {
		[0] = { " ", " " },
		[UP | DOWN] = { "|", "│" },
		[LEFT | RIGHT] = { "-", "─" },
		[UP | RIGHT] = { "`", "└" },
		[DOWN | RIGHT] = { ",", "┌" },
		[UP | DOWN | RIGHT] = { "+", "├" },
		[UP | LEFT | RIGHT] = { "+", "┴" },
		[DOWN | LEFT | RIGHT] = { "+", "┬" },
		[UP | DOWN | LEFT | RIGHT] = { "+", "┼" },
	};
	const struct assembly_line *line = &lines[index];
	struct strbuf text = { 0 };

	for (int lane = lane_count; lane--;)
		strbuf_add(&text, strokes[line->lanes[lane]][unicode]);
	if (line->is_target)
		strbuf_add(&text, ">");
	else if (line->target == SIZE_MAX)
		strbuf_add(&text, " ");
	else if (line->target < index)
		strbuf_add(&text, unicode ? "↑" : "^");
	else
		strbuf_add(&text, unicode ? "↓" : "v");
	return strbuf_take(&text);
}
