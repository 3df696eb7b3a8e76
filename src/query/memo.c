#include "memo.h"

#include <string.h>

struct memo {
	/* What the assay depends on, as bytes. The intervals are held, so that their addresses
	 * can stand for them. */
	struct strbuf question;
	VEC(struct interval *) intervals;
	struct assay assay;
};

struct memo *memo_new(void)
{
	return mem_new(1, sizeof(struct memo));
}

static void forget(struct memo *memo)
{
	strbuf_deinit(&memo->question);
	vec_each (interval, &memo->intervals)
		interval_unref(*interval);
	vec_deinit(&memo->intervals);
	assay_deinit(&memo->assay);
}

void memo_free(struct memo *memo)
{
	if (memo)
		forget(memo);
	free(memo);
}

static void add_number(struct strbuf *question, uint64_t number)
{
	strbuf_append(question, &number, sizeof number);
}

/* Of the schema, only what its channels count matters; and that changes with a query's ratios. */
static void put_question(struct strbuf *question, const struct block *block, struct clock_rate rate)
{
	const struct schema *schema = block->schema;

	add_number(question, block->count);
	for (size_t i = 0; i < block->count; i++)
		add_number(question, (uintptr_t)block->intervals[i]);
	strbuf_append(question, &rate, sizeof rate);
	strbuf_append(question, block->binding.events,
		      block->binding.plan->events.count * sizeof *block->binding.events);
	add_number(question, schema->time_channel);
	for (size_t i = 0; i < schema->channels.count; i++) {
		add_number(question, (uint64_t)schema->channels.items[i].event);
		vec_each (kind, &block->kinds) {
			add_number(question, kind->schedules[i].always);
			strbuf_append(question, &kind->schedules[i].sets, sizeof(struct sets));
		}
	}
}

const struct assay *memo_assay(struct memo *memo, const struct block *block,
			       const struct routes *routes, struct clock_rate rate)
{
	struct strbuf question = { 0 };

	put_question(&question, block, rate);
	if (question.length == memo->question.length &&
	    memcmp(question.data, memo->question.data, question.length) == 0) {
		strbuf_deinit(&question);
		return &memo->assay;
	}
	forget(memo);
	memo->question = question;
	for (size_t i = 0; i < block->count; i++)
		vec_push(&memo->intervals, interval_ref(block->intervals[i]));
	assay_init(&memo->assay, block, routes, rate);
	return &memo->assay;
}
