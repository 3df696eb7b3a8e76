#include "wait_places.h"

#include "script_chain.h"

struct function_verdict {
	bool known;
	enum code_owner owner;
	const struct reason_rule *rule;
};

void wait_places_deinit(struct wait_places *places)
{
	vec_deinit(&places->verdicts);
	vec_deinit(&places->socket_roles);
}

static struct function_verdict verdict_of(struct wait_places *places, uint32_t stack)
{
	uint32_t function = names_stack(places->names, stack)->function;

	while (places->verdicts.count <= function)
		vec_push(&places->verdicts, (struct function_verdict){ 0 });
	struct function_verdict *verdict = &places->verdicts.items[function];

	if (!verdict->known)
		*verdict = (struct function_verdict){ true, code_owner_of(places->names, function),
						      reason_rule_of(places->names, function) };
	return *verdict;
}

static struct wait_code caller_of(const struct names *names, struct wait_code place)
{
	const struct stack *frame = names_stack(names, place.stack);

	return (struct wait_code){ frame->caller, frame->call_site };
}

/* Not the root that stands for those that were cut off. */
static bool is_frame(const struct names *names, uint32_t stack)
{
	return stack && !(names_function(names, names_stack(names, stack)->function)->flags &
			  FUNCTION_CUT_OFF);
}

/* A runtime's own threads have no code of the user's, and then its own is the next best: its
 * scripts before its native code. */
struct wait_code wait_places_own_code(struct wait_places *places, struct wait_code innermost)
{
	struct wait_code best = innermost;
	enum code_owner best_owner = CODE_KERNEL;
	bool in_script = false;

	for (struct wait_code at = innermost;
	     best_owner != CODE_OWN && is_frame(places->names, at.stack);
	     at = caller_of(places->names, at)) {
		enum code_owner owner = verdict_of(places, at.stack).owner;
		bool is_script = script_chain_is_script(
			places->names, names_stack(places->names, at.stack)->function);

		if ((owner < best_owner || (is_script && !in_script)) && at.location) {
			in_script = is_script;
			best = at;
			best_owner = owner;
		}
	}
	return best;
}

uint32_t wait_places_flags(struct wait_places *places, uint32_t stack,
			   const struct wait_cause *cause)
{
	if (!stack || (!cause->flags && !cause->new_socket))
		return cause->flags;
	while (places->socket_roles.count <= stack)
		vec_push(&places->socket_roles, 0);
	if (!cause->new_socket)
		places->socket_roles.items[stack] = (uint8_t)cause->flags;
	return places->socket_roles.items[stack];
}

static bool applies(const struct reason_rule *rule, const struct wait_cause *cause)
{
	if (rule->scope == ON_ANY_CALL)
		return cause->reason != WAIT_STOPPED && cause->reason != WAIT_DISK;
	return rule->scope == ON_FUTEX ? cause->futex : cause->contended;
}

/* Without a rule, `via` is what the user's code called. */
static const struct reason_rule *find_rule(struct wait_places *places, uint32_t stack,
					   uint32_t own_stack, const struct wait_cause *cause,
					   uint32_t *via)
{
	const struct names *names = places->names;

	for (unsigned beyond = 0; is_frame(names, stack) && beyond <= RULE_REACH;
	     stack = names_stack(names, stack)->caller) {
		const struct reason_rule *rule = verdict_of(places, stack).rule;
		uint32_t function = names_stack(names, stack)->function;

		if (rule && applies(rule, cause)) {
			*via = function;
			return rule;
		}
		beyond += beyond || stack == own_stack;
		if (!beyond && !(names_function(names, function)->flags & FUNCTION_UNNAMED))
			*via = function;
	}
	return NULL;
}

enum holder_kind wait_places_find(struct wait_places *places, struct wait_code innermost,
				  const struct wait_cause *cause, struct wait_place *place)
{
	struct names *names = places->names;
	struct wait_code own = wait_places_own_code(places, innermost);
	struct detail detail = { .call = names_add_string(names, cause->call) };
	const struct reason_rule *rule =
		find_rule(places, innermost.stack, own.stack, cause, &detail.via);
	static const struct reason_rule runtime_lock = { .reason = WAIT_LOCK,
							 .holder = HOLDER_IN_RUNTIME };

	if (cause->runtime_lock && cause->reason != WAIT_STOPPED) {
		rule = &runtime_lock;
		detail.via = script_names_lock(names, cause->runtime_lock);
	}
	enum wait_reason reason = rule ? rule->reason : cause->reason;

	/* Without a stack, only the way in which it is waited for tells a lock from a condition. */
	if (!rule && cause->futex && reason != WAIT_LOCK && own.stack == innermost.stack &&
	    (!own.stack || !is_frame(names, caller_of(names, own).stack)))
		reason = cause->contended ? WAIT_LOCK : WAIT_OTHER;
	detail.reason = names_add_string(names, wait_reason_name(reason));
	*place = (struct wait_place){ place->task, own.location, own.stack, detail };
	return rule ? rule->holder : HOLDER_UNKNOWN;
}
