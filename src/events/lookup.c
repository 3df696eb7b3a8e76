#include "lookup.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "catalog.h"
#include "generic.h"
#include "samptop/base/clock.h"
#include "samptop/base/text.h"
#include "sysfs.h"
#include "tracefs.h"
#include "traits.h"

enum { MAX_NAME = 255, MAX_PRECISE = 3 };

/* A faster timer loses samples unseen, and some Intel events refuse a smaller period. */
#define MIN_TIMER_SAV (20 * NS_PER_US)
#define MIN_HARDWARE_SAV UINT64_C(128)
#define MAX_SAV UINT64_C(1000000000000)

#define NOT_ON_THIS_CPU "this CPU cannot sample it"

struct lookup_state {
	const struct lookup_context *context;
	const struct rights *rights;
	struct lookup *found;
	/* The name without our modifiers. */
	struct strbuf base;
	struct error *err;
};

static bool is_listed(const struct catalog *catalog, const char *name)
{
	vec_each (entry, catalog)
		if (event_same_name(entry->name, name))
			return true;
	return false;
}

void lookup_list_events(const struct lookup_context *context, struct catalog *catalog)
{
	const struct definitions *all = context->definitions;

	generic_list(catalog);
	pfm_list(context->pfm, catalog);
	vec_each (event, all)
		if (event->kind == KIND_EVENT && event->applies && !is_listed(catalog, event->name))
			catalog_add(
				catalog, event->name, event->file ? "config" : "built-in",
				event->values[event->values[KEY_HELP].text ? KEY_HELP : KEY_CODE]
					.text);
	sysfs_list(context->processor, catalog);
	tracefs_list(context->processor, catalog);
}

void lookup_deinit(struct lookup *lookup)
{
	free(lookup->event.name);
	free(lookup->note);
}

static bool refuse(struct lookup_state *state, enum event_status status, const char *problem)
{
	state->found->status = status;
	state->found->problem = problem;
	state->found->event.encoding_count = 0;
	return false;
}

static bool malformed(struct lookup_state *state)
{
	return refuse(state, STATUS_MALFORMED, "wrongly spelled");
}

static bool does_not_open(struct lookup_state *state, const char *problem)
{
	error_set(state->err, "%s does not open here: %s; 'samptop list events' shows what does",
		  state->found->event.name, problem);
	return refuse(state, STATUS_ABSENT, problem);
}

static bool are_mode_letters(const char *token)
{
	return *token && !token[strspn(token, "ukpUKP")];
}

/* Splits the text into the base name, the modifiers, and the name that the event keeps. */
static bool parse(struct lookup_state *state, const char *text)
{
	struct event *event = &state->found->event;
	AUTO(strbuf_deinit) struct strbuf name = { 0 }, letters = { 0 };
	AUTO_FREE char *copy = str_dup(text);
	char *rest = copy, *head = text_trim(strsep(&rest, ":")), *slash = strrchr(head, '/');

	strbuf_add(&name, head);
	if (slash && are_mode_letters(slash + 1)) {
		strbuf_add(&letters, slash + 1);
		slash[1] = '\0';
	}
	strbuf_add(&state->base, head);
	while (rest) {
		const char *token = text_trim(strsep(&rest, ":"));

		if (strncasecmp(token, "sa=", 3) == 0) {
			if (text_to_u64(token + 3, &event->fixed_sav) && event->fixed_sav)
				continue;
			return error_usage(state->err, "%s: sa= needs a whole number above 0",
					   text) ||
			       malformed(state);
		}
		strbuf_format(&name, ":%s", token);
		if (are_mode_letters(token))
			strbuf_add(&letters, token);
		else
			strbuf_format(&state->base, ":%s", token);
	}
	free(event->name);
	event->name = text_safe(strbuf_text(&name));

	bool user = strpbrk(strbuf_text(&letters), "uU"),
	     kernel = strpbrk(strbuf_text(&letters), "kK");

	event->exclude_user = kernel && !user;
	event->exclude_kernel = user && !kernel;
	for (const char *letter = strbuf_text(&letters); *letter; letter++)
		event->precise += strchr("pP", *letter) && event->precise < MAX_PRECISE;
	return true;
}

static bool unknown(struct lookup_state *state, const char *name)
{
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	struct nearest nearest = { .wanted = name };

	if (!state->err)
		return refuse(state, STATUS_UNKNOWN, "unknown event");
	lookup_list_events(state->context, &catalog);
	vec_each (entry, &catalog)
		nearest_offer(&nearest, entry->name);
	if (nearest.best)
		error_usage(state->err, "unknown event '%s'; did you mean '%s'?", name,
			    nearest.best);
	else
		error_usage(state->err,
			    "unknown event '%s'; 'samptop list events' shows the known ones", name);
	return refuse(state, STATUS_UNKNOWN, "unknown event");
}

static bool encode_vendor(struct lookup_state *state, const char *name)
{
	const struct lookup_context *context = state->context;
	struct lookup *found = state->found;

	if (pfm_encode(context->pfm, context->processor, name, &found->event))
		return true;
	/* The best-known event of VTune's manual, which Intel has long since dropped. */
	if (!event_same_name(name, "DTLB_MISSES.ANY"))
		return false;
	found->note = str_format("%s stands for dTLB-load-misses on this CPU", name);
	return generic_encode(context->processor, "dTLB-load-misses", &found->event);
}

/* For `a:b` while tracefs is out of reach, as `err` says. It may be a sound tracepoint, so it
 * does not count as a mistake in a config. */
static bool without_tracefs(struct lookup_state *state, const char *name, enum event_status status)
{
	struct error *err = state->err;

	if (tracefs_claims(name)) {
		error_wrap(err, "%s", name);
	} else if (err) {
		struct error remedy = *err;

		unknown(state, name);
		error_usage(err, "%s\nIf it is a tracepoint: %s", err->text, remedy.text);
	}
	return refuse(state, status,
		      status == STATUS_ABSENT ? "tracefs is not mounted" : "needs root");
}

/* Asks the sources, the cheapest first. */
static bool encode(struct lookup_state *state, const char *name)
{
	const struct processor *processor = state->context->processor;
	struct event *event = &state->found->event;
	AUTO_FREE char *head = str_ndup(name, strcspn(name, ":"));

	if (generic_encode(processor, event_unalias(name), event))
		return true;
	if (generic_encode(processor, event_unalias(head), event))
		return error_usage(state->err,
				   "unknown modifier '%s' after %s; there are :u, :k, :p and :sa=N",
				   name + strlen(head), head) ||
		       malformed(state);
	enum event_status status = sysfs_encode(processor, name, event, state->err);

	if (status == STATUS_OK)
		return true;
	if (status != STATUS_UNKNOWN)
		return error_wrap(state->err, "%s", name) ||
		       refuse(state, status,
			      status == STATUS_ABSENT ? "no such PMU" : "wrong terms");
	if (strchr(name, '/'))
		return unknown(state, name);

	status = tracefs_encode(processor, name, event, state->err);
	if (status == STATUS_OK)
		return true;
	if (!tracefs_claims(name) && encode_vendor(state, name))
		return true;
	return status == STATUS_UNKNOWN ? unknown(state, name)
					: without_tracefs(state, name, status);
}

/* False if no encoding is left. */
static bool keep_only(struct event *event, const struct core_pmu *core)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < event->encoding_count; i++)
		if (!core || !*event->encodings[i].pmu ||
		    strcmp(event->encodings[i].pmu, core->name) == 0)
			event->encodings[kept++] = event->encodings[i];
	event->encoding_count = kept;
	return kept;
}

static bool encode_defined(struct lookup_state *state, const struct definition *definition)
{
	struct lookup_state inner = *state;

	if (definition_says(definition, KEY_CODE, "none"))
		return does_not_open(state, NOT_ON_THIS_CPU);

	/* A built-in code is never misspelt, but may name an alias that this PMU does not list. */
	inner.err = definition->file ? state->err : NULL;
	bool encoded = encode(&inner, definition->values[KEY_CODE].text);

	if (encoded && keep_only(&state->found->event, definition->only_on))
		return true;
	if (!encoded && definition->file)
		return definition_error_at(definition, KEY_CODE, 0, state->err);
	return does_not_open(state, NOT_ON_THIS_CPU);
}

static bool find_encodings(struct lookup_state *state)
{
	const char *name = strbuf_text(&state->base);
	const struct definition *definition =
		definitions_find(state->context->definitions, KIND_EVENT, name);

	if (definition && definition->applies)
		return encode_defined(state, definition);
	if (encode(state, name))
		return true;
	if (!definition)
		return false;
	AUTO_FREE char *cpus = definition_cpus(definition);

	error_set(state->err,
		  "%s is an event of other CPUs (%s); 'samptop list events' shows this one's", name,
		  cpus);
	return refuse(state, STATUS_ABSENT, "for other CPUs");
}

static unsigned classify(const struct processor *processor, const struct event_encoding *encoding)
{
	switch (encoding->type) {
	case PERF_TYPE_SOFTWARE:
		if (encoding->config == PERF_COUNT_SW_CPU_CLOCK ||
		    encoding->config == PERF_COUNT_SW_TASK_CLOCK)
			return EVENT_TIMER;
		if (encoding->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		    encoding->config == PERF_COUNT_SW_CPU_MIGRATIONS)
			return EVENT_KERNEL_ONLY | EVENT_CHARGES_CALLER;
		return 0;
	case PERF_TYPE_TRACEPOINT:
		return EVENT_KERNEL_ONLY | EVENT_CHARGES_CALLER;
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
	case PERF_TYPE_RAW:
		return EVENT_HARDWARE;
	default:
		return processor_core(processor, encoding->type) ? EVENT_HARDWARE : 0;
	}
}

static bool check_sav(struct lookup_state *state)
{
	const struct event *event = &state->found->event;
	uint64_t least = 1;

	if (event->flags & EVENT_TIMER)
		least = MIN_TIMER_SAV;
	else if (event->flags & EVENT_HARDWARE)
		least = MIN_HARDWARE_SAV;
	if (!event->fixed_sav || (event->fixed_sav >= least && event->fixed_sav <= MAX_SAV))
		return true;
	return error_usage(state->err, "%s: sa= must lie between %" PRIu64 " and %" PRIu64 "%s",
			   event->name, least, MAX_SAV,
			   event->flags & EVENT_TIMER ? " nanoseconds" : "") ||
	       malformed(state);
}

static bool check_modes(struct lookup_state *state)
{
	struct event *event = &state->found->event;

	if (event->flags & EVENT_KERNEL_ONLY && event->exclude_kernel)
		return error_usage(
			       state->err,
			       "%s would count nothing, as it happens in the kernel: leave out :u",
			       event->name) ||
		       malformed(state);
	if (state->rights->kernel_mode)
		return true;
	event->exclude_kernel = true;
	if (!event->exclude_user && !(event->flags & EVENT_KERNEL_ONLY))
		return true;
	error_set(
		state->err,
		"%s needs the right to sample the kernel: run samptop with sudo, or see 'samptop doctor'",
		event->name);
	return refuse(state, event->exclude_user ? STATUS_FORBIDDEN : STATUS_HIDDEN, "needs root");
}

static bool explain_refusal(struct lookup_state *state, int error)
{
	const struct event *event = &state->found->event;

	if (error == EACCES || error == EPERM) {
		error_set(state->err, "%s needs more rights: run samptop with sudo", event->name);
		return refuse(state, STATUS_FORBIDDEN, "needs root");
	}
	const char *problem = strerror(error);

	if (error == ENOENT || error == ENODEV || error == EINVAL || error == EOPNOTSUPP)
		problem = event->flags & EVENT_HARDWARE ? NOT_ON_THIS_CPU
							: "its PMU cannot take samples";
	return does_not_open(state, problem);
}

static bool check_opens(struct lookup_state *state)
{
	const struct lookup_context *context = state->context;
	struct event *event = &state->found->event;
	uint32_t type = event->encodings[0].type;
	uint8_t wanted = event->precise;

	/* These always open, and closing a tracepoint blocks for tens of milliseconds. */
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) {
		event->precise = 0;
		return true;
	}
	if (event->flags & EVENT_HARDWARE &&
	    probe_pmu(context->probe, state->rights) != PMU_WORKS) {
		error_set(
			state->err,
			"%s does not open here: this machine has no working PMU.\n"
			"Software events such as cpu-clock and page-faults do; see 'samptop doctor'",
			event->name);
		return refuse(state, STATUS_ABSENT, "no PMU");
	}
	if (!traits_offer_precision(context->processor))
		event->precise = 0;
	int error = probe_event(context->probe, state->rights, event);

	if (error)
		return explain_refusal(state, error);
	if (event->precise < wanted && !state->found->note)
		state->found->note = str_format(
			"%s is sampled at precision %u: this CPU offers no more%s", event->name,
			event->precise, event->precise ? "" : ", so its samples skid");
	return true;
}

static void find_traits(struct lookup_state *state)
{
	const struct processor *processor = state->context->processor;
	struct event *event = &state->found->event;
	const char *name = strbuf_text(&state->base);
	const struct definition *definition =
		definitions_find(state->context->definitions, KIND_EVENT, name);

	event->can_be_precise = traits_can_be_precise(processor, event);
	if (definition && definition->applies && definition->values[KEY_COMMON].text)
		event->common = definition_says(definition, KEY_COMMON, "on");
	else
		event->common = generic_is_common(event_unalias(name)) ||
				traits_code_is_common(processor, event);
}

static bool look_up(struct lookup_state *state, const char *text)
{
	struct event *event = &state->found->event;

	if (strlen(text) > MAX_NAME)
		return error_usage(state->err, "an event's name may be at most %d bytes long",
				   MAX_NAME) ||
		       malformed(state);
	if (!parse(state, text) || !find_encodings(state))
		return false;
	event->flags = classify(state->context->processor, &event->encodings[0]);
	if (event->flags & EVENT_HARDWARE)
		find_traits(state);
	return check_sav(state) && check_modes(state) && check_opens(state);
}

struct lookup lookup_event(const struct lookup_context *context, const char *text,
			   const struct rights *rights, struct error *err)
{
	struct lookup found = { .event.name = text_safe(text) };
	struct lookup_state state = { context, rights, &found, .err = err };

	look_up(&state, text);
	strbuf_deinit(&state.base);
	return found;
}
