#include "samptop/model/machine_code.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

#include "samptop/base/mem.h"

struct code_set {
	pthread_mutex_t lock;
	VEC(struct machine_code *) all;
	/* A tsearch() tree of the same. */
	void *index;
	size_t bytes;
};

const struct code_label *code_labels_before(const struct code_labels *labels, uint64_t address)
{
	const struct code_label *found = NULL;

	for (size_t from = 0, count = labels->count; count; count /= 2) {
		const struct code_label *middle = &labels->items[from + count / 2];

		if (middle->address <= address) {
			found = middle;
			from += count-- / 2 + 1;
		}
	}
	return found;
}

static size_t labels_bytes(const struct code_labels *labels)
{
	size_t bytes = 0;

	vec_each (label, labels)
		bytes += sizeof *label + strlen(label->text);
	return bytes;
}

static void labels_deinit(struct code_labels *labels)
{
	vec_each (label, labels)
		free(label->text);
	vec_deinit(labels);
}

void machine_code_free(struct machine_code *code)
{
	if (!code)
		return;
	labels_deinit(&code->targets);
	labels_deinit(&code->lines);
	free(code->bytes);
	free(code);
}

void machine_code_cleanup(struct machine_code **code)
{
	machine_code_free(*code);
}

struct code_set *code_set_new(void)
{
	struct code_set *set = mem_new(1, sizeof *set);

	pthread_mutex_init(&set->lock, NULL);
	return set;
}

static void free_item(void *code)
{
	machine_code_free(code);
}

void code_set_free(struct code_set *set)
{
	tdestroy(set->index, free_item);
	vec_deinit(&set->all);
	pthread_mutex_destroy(&set->lock);
	free(set);
}

/* Code that overlaps is equal. */
static int compare_code(const void *left, const void *right)
{
	const struct machine_code *a = left, *b = right;

	if (a->module != b->module)
		return a->module < b->module ? -1 : 1;
	if (a->start < b->start)
		return b->start - a->start < a->size ? 0 : -1;
	return a->start - b->start < b->size ? 0 : 1;
}

void code_set_add(struct code_set *set, struct machine_code *code)
{
	size_t bytes = sizeof *code + code->size + labels_bytes(&code->targets) +
		       labels_bytes(&code->lines);

	pthread_mutex_lock(&set->lock);
	if (set->bytes < CODE_SET_MAX_BYTES && bytes < CODE_SET_MAX_BYTES / 2 &&
	    !tfind(code, &set->index, compare_code) && tsearch(code, &set->index, compare_code)) {
		vec_push(&set->all, code);
		set->bytes += bytes;
	} else {
		machine_code_free(code);
	}
	pthread_mutex_unlock(&set->lock);
}

bool code_set_is_full(struct code_set *set)
{
	return code_set_bytes(set) >= CODE_SET_MAX_BYTES;
}

const struct machine_code *code_set_find(struct code_set *set, uint32_t module, uint64_t address)
{
	struct machine_code wanted = { module, .start = address, .size = 1 };

	pthread_mutex_lock(&set->lock);
	struct machine_code **node = tfind(&wanted, &set->index, compare_code);
	const struct machine_code *code = node ? *node : NULL;

	pthread_mutex_unlock(&set->lock);
	return code;
}

const struct machine_code *code_set_at(struct code_set *set, size_t index)
{
	pthread_mutex_lock(&set->lock);
	const struct machine_code *code = index < set->all.count ? set->all.items[index] : NULL;

	pthread_mutex_unlock(&set->lock);
	return code;
}

size_t code_set_bytes(struct code_set *set)
{
	pthread_mutex_lock(&set->lock);
	size_t bytes = set->bytes;

	pthread_mutex_unlock(&set->lock);
	return bytes;
}
