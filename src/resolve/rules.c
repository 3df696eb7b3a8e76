/* Works out each place's rule once, and knows the code that tables do not describe. */
#include "rules.h"

#include <string.h>
#include <unistd.h>

#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* Arm's return from a signal has no unwind table. These are the places in the kernel's frame. */
static const struct cfi_rule arm_signal_rule = {
	.recipes = { [REG_FP] = { RECIPE_LOAD, REG_SP, .offset = 544 },
		     [REG_EXTRA] = { RECIPE_LOAD, REG_SP, .offset = 552 },
		     [REG_SP] = { RECIPE_LOAD, REG_SP, .offset = 560 },
		     [REG_PC] = { RECIPE_LOAD, REG_SP, .offset = 568 } },
	.flags = CFI_SIGNAL,
};

/* A stack that gets as far as one of these lacks nothing of the program's. */
static const char *const outermost_functions[] = {
	"main",
	"_start",
	"__libc_start_main",
	"__libc_start_call_main",
	"start_thread",
	"clone",
	"clone3",
	"thread_start",
	"runtime.goexit",
	"runtime.rt0_go",
	"runtime.mstart",
	"_dl_start_user",
};

/* In a stripped glibc, what calls main and what calls a thread's function have no names, but lie
 * just before these. */
static const char *const after_outermost_functions[] = { "__libc_start_main", "pthread_create" };
enum { OUTERMOST_SEARCH_BYTES = 1024, FUNCTION_ALIGNMENT = 16 };

enum { X86_CALL = 0xe8 };

struct call {
	struct place_key key;
	int32_t distance;
};

/* What a function's places have in common. Zeroed, nothing is known. */
struct habit {
	/* The longest stretch of its file that was found to have one rule: mostly its body. */
	uint64_t start;
	uint32_t size, rule;
	/* No place in it can be outermost. */
	bool ordinary;
};

struct rules {
	const struct names *names;
	/* A place's `rule` is an index here, plus one. */
	struct keyset distinct;
	struct keyset calls;
	/* By function. */
	VEC(struct habit) habits;
};

static bool is_one_of(const char *name, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(list[i]);

		/* Go's assembly functions end in `.abi0`. */
		if (strncmp(name, list[i], length) == 0 &&
		    (!name[length] || strcmp(name + length, ".abi0") == 0))
			return true;
	}
	return false;
}

static bool lies_before_outermost(const struct place *place, const char *name)
{
	struct symbol next;

	for (uint64_t ahead = 0; ahead < OUTERMOST_SEARCH_BYTES; ahead += FUNCTION_ALIGNMENT) {
		binary_symbol(place->binary,
			      (place->key.offset | (FUNCTION_ALIGNMENT - 1)) + 1 + ahead, &next);
		if (strcmp(next.name, name) != 0)
			return is_one_of(next.name, after_outermost_functions,
					 ARRAY_SIZE(after_outermost_functions));
	}
	return false;
}

static bool is_outermost(const struct names *names, const struct place *place, struct habit *habit)
{
	if (habit->ordinary)
		return false;
	const struct function *function = names_function(names, place->function);
	const char *name = names_string(names, function->name);
	const char *module = names_string(names, names_module(names, function->module)->name);

	if (!(function->flags & FUNCTION_UNNAMED)) {
		habit->ordinary =
			!is_one_of(name, outermost_functions, ARRAY_SIZE(outermost_functions));
		return !habit->ordinary;
	}
	habit->ordinary =
		!text_starts_with(module, "libc.so") && !text_starts_with(module, "libpthread");
	return !habit->ordinary && lies_before_outermost(place, name);
}

static bool is_arm_signal_return(const struct names *names, const struct place *place)
{
	const char *name = names_string(names, names_function(names, place->function)->name);

	return strcmp(name, "__kernel_rt_sigreturn") == 0;
}

struct cfi_rule rule_with_frame(unsigned word_size)
{
	int32_t word = (int32_t)word_size;
	struct cfi_rule rule = { .recipes = { [REG_FP] = recipe_from_record(REG_FP, word_size),
					      [REG_PC] = recipe_from_record(REG_PC, word_size) } };

	/* Arm's frame records can be anywhere in a frame. */
	if (!HAS_LINK_REGISTER)
		rule.recipes[REG_SP] = (struct recipe){ RECIPE_SUM, REG_FP, .offset = 2 * word };
	return rule;
}

struct cfi_rule rule_without_frame(unsigned word_size, unsigned pushed)
{
	struct cfi_rule rule = { .recipes = { [REG_FP] = { RECIPE_SUM, REG_FP },
					      [REG_PC] = { RECIPE_SUM, REG_EXTRA } } };

	if (!HAS_LINK_REGISTER) {
		rule.recipes[REG_PC] =
			(struct recipe){ RECIPE_LOAD, REG_SP, .offset = (int32_t)pushed };
		rule.recipes[REG_SP] = (struct recipe){ RECIPE_SUM, REG_SP,
							.offset = (int32_t)(pushed + word_size) };
	}
	return rule;
}

static enum fde_answer find_in_tables(const struct place *place, struct cfi_rule *rule,
				      struct cfi_reach *reach)
{
	struct fde entry;

	if (!place->binary)
		return FDE_NOT_COVERED;
	enum fde_answer answer = binary_find_fde(place->binary, place->key.offset, &entry);

	return answer == FDE_FOUND ? cfi_find_rule(&entry, rule, reach) : answer;
}

static uint32_t find_rule(struct rules *rules, const struct place *place, unsigned word_size)
{
	while (rules->habits.count <= place->function)
		vec_push(&rules->habits, (struct habit){ 0 });
	struct habit *habit = &rules->habits.items[place->function];
	/* Where the file can't be read, there is no way on. */
	struct cfi_rule rule = { 0 };
	struct cfi_reach reach = { 0 };

	if (place->key.offset - habit->start < habit->size)
		return habit->rule;
	if (HAS_LINK_REGISTER && is_arm_signal_return(rules->names, place)) {
		rule = arm_signal_rule;
	} else if (find_in_tables(place, &rule, &reach) == FDE_NOT_COVERED) {
		rule = rule_with_frame(word_size);
		rule.flags = CFI_GUESSED;
	}
	if (place->binary && is_outermost(rules->names, place, habit))
		rule.flags |= CFI_OUTERMOST;
	uint32_t number = keyset_add(&rules->distinct, &rule, NULL) + 1;

	if (habit->ordinary && reach.back + reach.ahead > habit->size)
		*habit = (struct habit){ place->key.offset - reach.back,
					 (uint32_t)(reach.back + reach.ahead), number, true };
	return number;
}

const struct cfi_rule *rules_get(struct rules *rules, struct place *place, unsigned word_size)
{
	if (!place->rule)
		place->rule = find_rule(rules, place, word_size);
	return keyset_item(&rules->distinct, place->rule - 1);
}

int32_t rules_call_distance(struct rules *rules, const struct place *place)
{
	if (!place->binary)
		return 0;
	bool added;
	uint32_t index = keyset_add(&rules->calls, &place->key, &added);
	struct call *call = keyset_item(&rules->calls, index);

	if (added) {
		AUTO_CLOSE int fd = binary_open(place->binary);
		unsigned char code[1 + sizeof call->distance];
		off_t start = (off_t)(place->key.offset + 1 - sizeof code);

		if (fd >= 0 && pread(fd, code, sizeof code, start) == sizeof code &&
		    *code == X86_CALL)
			memcpy(&call->distance, code + 1, sizeof call->distance);
	}
	return call->distance;
}

void rules_use_names(struct rules *rules, const struct names *names)
{
	rules->names = names;
	keyset_deinit(&rules->distinct);
	keyset_deinit(&rules->calls);
	rules->habits.count = 0;
}

struct rules *rules_new(void)
{
	struct rules *rules = mem_new(1, sizeof *rules);

	keyset_init(&rules->distinct, sizeof(struct cfi_rule), sizeof(struct cfi_rule));
	keyset_init(&rules->calls, sizeof(struct place_key), sizeof(struct call));
	return rules;
}

void rules_free(struct rules *rules)
{
	if (!rules)
		return;
	keyset_deinit(&rules->distinct);
	keyset_deinit(&rules->calls);
	vec_deinit(&rules->habits);
	free(rules);
}
