#include "call_table.h"

/* The function of a stack that damage has lost. It has no calls, unlike function 0. */
#define FUNCTION_LOST UINT32_MAX

/* The items of a writer's table and of a reader's. Each begins with its key. */
struct index_by_call {
	struct saved_call call;
	uint32_t index;
};

struct call_by_index {
	uint32_t caller_function, index;
	uint32_t site, callee;
};

static void init(struct call_table *table, size_t key_size, size_t item_size)
{
	*table = (struct call_table){ 0 };
	keyset_init(&table->calls, key_size, item_size);
	vec_push(&table->functions, 0);
}

void call_table_init_writer(struct call_table *table)
{
	init(table, sizeof(struct saved_call), sizeof(struct index_by_call));
}

void call_table_init_reader(struct call_table *table)
{
	init(table, offsetof(struct call_by_index, site), sizeof(struct call_by_index));
}

void call_table_deinit(struct call_table *table)
{
	keyset_deinit(&table->calls);
	vec_deinit(&table->call_counts);
	vec_deinit(&table->functions);
}

static uint32_t next_index(struct call_table *table, uint32_t function)
{
	while (table->call_counts.count <= function)
		vec_push(&table->call_counts, 0);
	return table->call_counts.items[function]++;
}

static int compare_calls(const void *left, const void *right)
{
	const struct saved_call *a = left, *b = right;

	if (a->caller_function != b->caller_function)
		return a->caller_function < b->caller_function ? -1 : 1;
	if (a->site != b->site)
		return a->site < b->site ? -1 : 1;
	return (a->callee > b->callee) - (a->callee < b->callee);
}

bool call_table_encode(struct call_table *table, struct stack *stacks, size_t count,
		       struct saved_calls *fresh)
{
	bool has_sites = false, added;

	for (size_t i = 0; i < count; i++) {
		vec_push(&table->functions, stacks[i].function);
		has_sites |= stacks[i].call_site != 0;
	}
	if (!has_sites)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct saved_call call = { table->functions.items[stacks[i].caller],
					   stacks[i].call_site, stacks[i].function };

		/* Until the new calls have indexes, it holds the call's place in the set. */
		stacks[i].function = keyset_add(&table->calls, &call, &added);
		if (added)
			vec_push(fresh, call);
	}
	/* In order, each differs little from the one before. */
	if (fresh->count)
		qsort(fresh->items, fresh->count, sizeof *fresh->items, compare_calls);
	struct index_by_call *known = table->calls.items;

	vec_each (call, fresh)
		known[keyset_find(&table->calls, call)].index =
			next_index(table, call->caller_function);
	for (size_t i = 0; i < count; i++)
		stacks[i].function = known[stacks[i].function].index;
	return true;
}

void call_table_add(struct call_table *table, const struct saved_call *calls, size_t count)
{
	for (const struct saved_call *call = calls; call < calls + count; call++) {
		struct call_by_index item = { call->caller_function,
					      next_index(table, call->caller_function), call->site,
					      call->callee };

		*(struct call_by_index *)keyset_item(&table->calls,
						     keyset_add(&table->calls, &item, NULL)) = item;
	}
}

/* Returns the function, or FUNCTION_LOST. */
static uint32_t decode(const struct call_table *table, struct stack *stack)
{
	uint32_t caller_function = stack->caller < table->functions.count
					   ? table->functions.items[stack->caller]
					   : FUNCTION_LOST;
	uint32_t found = keyset_find(&table->calls,
				     &(struct call_by_index){ caller_function, stack->function });

	stack->function = 0;
	if (found == KEYSET_NONE)
		return FUNCTION_LOST;
	const struct call_by_index *call = keyset_item(&table->calls, found);

	stack->call_site = call->site;
	return stack->function = call->callee;
}

bool call_table_decode(struct call_table *table, uint32_t first, struct stack *stacks, size_t count,
		       bool encoded)
{
	bool sound = true;

	while (table->functions.count < first)
		vec_push(&table->functions, FUNCTION_LOST);
	for (size_t i = 0; i < count; i++) {
		uint32_t function = encoded ? decode(table, &stacks[i]) : stacks[i].function;

		sound &= function != FUNCTION_LOST;
		vec_push(&table->functions, function);
	}
	return sound;
}
