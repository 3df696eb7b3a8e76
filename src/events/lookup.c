/* Turns an event as the user wrote it into one that the sampler can open, or says why not. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "internal.h"
#include "samptop/base/clock.h"
#include "samptop/base/text.h"

enum { MAX_NAME = 255, MAX_PRECISE = 3 };

/* A faster timer loses samples unseen, and some Intel events refuse a smaller period. */
#define MIN_TIMER_SAV (20 * NS_PER_US)
#define MIN_HARDWARE_SAV UINT64_C(128)
#define MAX_SAV UINT64_C(1000000000000)

#define NOT_ON_THIS_CPU "this CPU cannot sample it"

struct search {
	struct registry *registry;
	const struct rights *rights;
	struct lookup *found;
	/* The name without our modifiers. */
	struct strbuf base;
	struct error *err;
};

void lookup_deinit(struct lookup *lookup)
{
	free(lookup->event.name);
	free(lookup->note);
}

static bool refuse(struct search *search, enum verdict verdict, const char *problem)
{
	search->found->verdict = verdict;
	search->found->problem = problem;
	search->found->event.encoding_count = 0;
	return false;
}

static bool malformed(struct search *search)
{
	return refuse(search, VERDICT_MALFORMED, "wrongly spelled");
}

static bool does_not_open(struct search *search, const char *problem)
{
	error_set(search->err, "%s does not open here: %s; 'samptop list events' shows what does",
		  search->found->event.name, problem);
	return refuse(search, VERDICT_ABSENT, problem);
}

static bool are_mode_letters(const char *token)
{
	return *token && !token[strspn(token, "ukpUKP")];
}

/* Splits the text into the base name, the modifiers, and the name that the event keeps. */
static bool parse(struct search *search, const char *text)
{
	struct event *event = &search->found->event;
	AUTO(strbuf_deinit) struct strbuf name = { 0 }, letters = { 0 };
	AUTO_FREE char *copy = str_dup(text);
	char *rest = copy, *head = text_trim(strsep(&rest, ":")), *slash = strrchr(head, '/');

	strbuf_add(&name, head);
	if (slash && are_mode_letters(slash + 1)) {
		strbuf_add(&letters, slash + 1);
		slash[1] = '\0';
	}
	strbuf_add(&search->base, head);
	while (rest) {
		const char *token = text_trim(strsep(&rest, ":"));

		if (strncasecmp(token, "sa=", 3) == 0) {
			if (text_to_u64(token + 3, &event->fixed_sav) && event->fixed_sav)
				continue;
			return error_usage(search->err, "%s: sa= needs a whole number above 0",
					   text) ||
			       malformed(search);
		}
		strbuf_format(&name, ":%s", token);
		if (are_mode_letters(token))
			strbuf_add(&letters, token);
		else
			strbuf_format(&search->base, ":%s", token);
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

static bool unknown(struct search *search, const char *name)
{
	AUTO(catalog_deinit) struct catalog catalog = { 0 };
	struct nearest nearest = { .wanted = name };

	if (!search->err)
		return refuse(search, VERDICT_UNKNOWN, "unknown event");
	catalog_collect(search->registry, &catalog);
	vec_each (entry, &catalog)
		nearest_offer(&nearest, entry->name);
	if (nearest.best)
		error_usage(search->err, "unknown event '%s'; did you mean '%s'?", name,
			    nearest.best);
	else
		error_usage(search->err,
			    "unknown event '%s'; 'samptop list events' shows the known ones", name);
	return refuse(search, VERDICT_UNKNOWN, "unknown event");
}

static bool encode_vendor(struct search *search, const char *name)
{
	struct registry *registry = search->registry;
	struct lookup *found = search->found;

	if (pfm_encode(registry->pfm, &registry->machine, name, &found->event))
		return true;
	/* The best-known event of VTune's manual, which Intel has long since dropped. */
	if (!event_same_name(name, "DTLB_MISSES.ANY"))
		return false;
	found->note = str_format("%s stands for dTLB-load-misses on this CPU", name);
	return generic_encode(&registry->machine, "dTLB-load-misses", &found->event);
}

/* For `a:b` while tracefs is out of reach, as `err` says. It may be a sound tracepoint, so it
 * does not count as a mistake in a config. */
static bool without_tracefs(struct search *search, const char *name, enum verdict verdict)
{
	struct error *err = search->err;

	if (tracefs_claims(name)) {
		error_wrap(err, "%s", name);
	} else if (err) {
		struct error remedy = *err;

		unknown(search, name);
		error_usage(err, "%s\nIf it is a tracepoint: %s", err->text, remedy.text);
	}
	return refuse(search, verdict,
		      verdict == VERDICT_ABSENT ? "tracefs is not mounted" : "needs root");
}

/* Asks the sources, the cheapest first. */
static bool encode(struct search *search, const char *name)
{
	const struct machine *machine = &search->registry->machine;
	struct event *event = &search->found->event;
	AUTO_FREE char *head = str_ndup(name, strcspn(name, ":"));

	if (generic_encode(machine, event_unalias(name), event))
		return true;
	if (generic_encode(machine, event_unalias(head), event))
		return error_usage(search->err,
				   "unknown modifier '%s' after %s; there are :u, :k, :p and :sa=N",
				   name + strlen(head), head) ||
		       malformed(search);
	enum verdict verdict = sysfs_encode(machine, name, event, search->err);

	if (verdict == VERDICT_OK)
		return true;
	if (verdict != VERDICT_UNKNOWN)
		return error_wrap(search->err, "%s", name) ||
		       refuse(search, verdict,
			      verdict == VERDICT_ABSENT ? "no such PMU" : "wrong terms");
	if (strchr(name, '/'))
		return unknown(search, name);

	verdict = tracefs_encode(machine, name, event, search->err);
	if (verdict == VERDICT_OK)
		return true;
	if (!tracefs_claims(name) && encode_vendor(search, name))
		return true;
	return verdict == VERDICT_UNKNOWN ? unknown(search, name)
					  : without_tracefs(search, name, verdict);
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

static bool encode_defined(struct search *search, const struct definition *definition)
{
	struct search inner = *search;

	/* A built-in code is never misspelt, but may name an alias that this PMU does not list. */
	inner.err = definition->file ? search->err : NULL;
	bool encoded = encode(&inner, definition->values[KEY_CODE].text);

	if (encoded && keep_only(&search->found->event, definition->only_on))
		return true;
	if (!encoded && definition->file)
		return definition_blame(definition, KEY_CODE, 0, search->err);
	return does_not_open(search, NOT_ON_THIS_CPU);
}

static bool find_encodings(struct search *search)
{
	const char *name = strbuf_text(&search->base);
	const struct definition *definition =
		definitions_find(&search->registry->definitions, KIND_EVENT, name);

	if (definition && definition->applies)
		return encode_defined(search, definition);
	if (encode(search, name))
		return true;
	if (!definition)
		return false;
	error_set(search->err,
		  "%s is an event of other CPUs (%s); 'samptop list events' shows this one's", name,
		  definition->values[KEY_CPU].text);
	return refuse(search, VERDICT_ABSENT, "for other CPUs");
}

static unsigned classify(const struct machine *machine, const struct event_encoding *encoding)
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
		return machine_core(machine, encoding->type) ? EVENT_HARDWARE : 0;
	}
}

static bool check_sav(struct search *search)
{
	const struct event *event = &search->found->event;
	uint64_t least = 1;

	if (event->flags & EVENT_TIMER)
		least = MIN_TIMER_SAV;
	else if (event->flags & EVENT_HARDWARE)
		least = MIN_HARDWARE_SAV;
	if (!event->fixed_sav || (event->fixed_sav >= least && event->fixed_sav <= MAX_SAV))
		return true;
	return error_usage(search->err, "%s: sa= must lie between %" PRIu64 " and %" PRIu64 "%s",
			   event->name, least, MAX_SAV,
			   event->flags & EVENT_TIMER ? " nanoseconds" : "") ||
	       malformed(search);
}

static bool check_modes(struct search *search)
{
	struct event *event = &search->found->event;

	if (event->flags & EVENT_KERNEL_ONLY && event->exclude_kernel)
		return error_usage(
			       search->err,
			       "%s would count nothing, as it happens in the kernel: leave out :u",
			       event->name) ||
		       malformed(search);
	if (search->rights->kernel_mode)
		return true;
	event->exclude_kernel = true;
	if (!event->exclude_user && !(event->flags & EVENT_KERNEL_ONLY))
		return true;
	error_set(
		search->err,
		"%s needs the right to sample the kernel: run samptop with sudo, or see 'samptop doctor'",
		event->name);
	return refuse(search, event->exclude_user ? VERDICT_FORBIDDEN : VERDICT_HIDDEN,
		      "needs root");
}

static bool explain_refusal(struct search *search, int error)
{
	const struct event *event = &search->found->event;

	if (error == EACCES || error == EPERM) {
		error_set(search->err, "%s needs more rights: run samptop with sudo", event->name);
		return refuse(search, VERDICT_FORBIDDEN, "needs root");
	}
	const char *problem = strerror(error);

	if (error == ENOENT || error == ENODEV || error == EINVAL || error == EOPNOTSUPP)
		problem = event->flags & EVENT_HARDWARE ? NOT_ON_THIS_CPU
							: "its PMU cannot take samples";
	return does_not_open(search, problem);
}

static bool check_opens(struct search *search)
{
	struct registry *registry = search->registry;
	struct event *event = &search->found->event;
	uint32_t type = event->encodings[0].type;
	uint8_t wanted = event->precise;

	/* These always open, and closing a tracepoint blocks for tens of milliseconds. */
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) {
		event->precise = 0;
		return true;
	}
	if (event->flags & EVENT_HARDWARE && probe_pmu(registry, search->rights) != PMU_WORKS) {
		error_set(
			search->err,
			"%s does not open here: this machine has no working PMU.\n"
			"Software events such as cpu-clock and page-faults do; see 'samptop doctor'",
			event->name);
		return refuse(search, VERDICT_ABSENT, "no PMU");
	}
	/* AMD hands precise events to IBS, another PMU, which cannot join a set. */
	if (text_starts_with(registry->machine.id, "AuthenticAMD"))
		event->precise = 0;
	int error = probe_event(registry, search->rights, event);

	if (error)
		return explain_refusal(search, error);
	if (event->precise < wanted && !search->found->note)
		search->found->note =
			str_format("%s is sampled at precision %u: this CPU offers no more",
				   event->name, event->precise);
	return true;
}

static bool look_up(struct search *search, const char *text)
{
	struct event *event = &search->found->event;

	if (strlen(text) > MAX_NAME)
		return error_usage(search->err, "an event's name may be at most %d bytes long",
				   MAX_NAME) ||
		       malformed(search);
	if (!parse(search, text) || !find_encodings(search))
		return false;
	event->flags = classify(&search->registry->machine, &event->encodings[0]);
	return check_sav(search) && check_modes(search) && check_opens(search);
}

struct lookup lookup_event(struct registry *registry, const char *text, const struct rights *rights,
			   struct error *err)
{
	struct lookup found = { .event.name = text_safe(text) };
	struct search search = { registry, rights, &found, .err = err };

	look_up(&search, text);
	strbuf_deinit(&search.base);
	return found;
}
