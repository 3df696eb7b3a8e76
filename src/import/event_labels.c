#include "event_labels.h"

#include <inttypes.h>

#include "samptop/base/text.h"
#include "samptop/ratio/formula.h"

/* What perf takes after an event's last colon or slash. */
#define MODIFIERS "ukhpPGHSDIWebRX"

static char *name_from_attr(const struct perf_event_attr *attr)
{
	const char *generic = registry_generic_name(attr->type, attr->config);
	uint64_t config = attr->config;

	if (generic && config >> 32)
		return str_format("pmu%" PRIu64 "/%s/", config >> 32, generic);
	if (generic)
		return str_dup(generic);
	if (attr->type == PERF_TYPE_RAW)
		return str_format("r%" PRIx64, config);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return str_format("tracepoint%" PRIu64, config);
	return str_format("pmu%u/config=0x%" PRIx64 "/", attr->type, config);
}

static const char *mode_letter(const struct perf_event_attr *attr)
{
	return attr->exclude_kernel == attr->exclude_user ? "" : attr->exclude_kernel ? "u" : "k";
}

char *file_event_label(const struct file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->name)
		return str_dup(event->name);
	AUTO_FREE char *name = name_from_attr(attr);
	bool needs_colon = (*mode_letter(attr) || attr->precise_ip) && !text_ends_with(name, "/");

	return str_format("%s%s%s%.*s", name, needs_colon ? ":" : "", mode_letter(attr),
			  (int)attr->precise_ip, "ppp");
}

/* An event as formulas know it. Only events of one family may meet in a formula. */
struct plain_event {
	/* `cycles` for `cpu_atom/cycles:ppp/`; and by its attr, or NULL. */
	char *name;
	const char *generic;
	/* The kind of core and the mode: `-atom`, `-u`, or empty. */
	char *family;
};

static struct plain_event make_plain(const char *label, const struct file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *slash = strchr(label, '/'), *mode = mode_letter(attr);
	AUTO_FREE char *pmu = str_ndup(label, slash ? (size_t)(slash - label) : 0);
	const char *core = !file_event_is_hardware(event) || strcmp(pmu, "cpu") == 0 ? ""
			   : text_starts_with(pmu, "cpu_") ? pmu + strlen("cpu_")
							   : pmu;
	struct plain_event plain = {
		slash ? str_ndup(slash + 1, strcspn(slash + 1, "/")) : str_dup(label),
		file_event_is_timer(event) ? "cpu-clock"
					   : registry_generic_name(attr->type, attr->config),
		str_format("%s%s%s%s", *core ? "-" : "", core, *mode ? "-" : "", mode),
	};
	char *colon = strrchr(plain.name, ':');

	if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)])
		*colon = '\0';
	return plain;
}

struct plain_events {
	const struct plan *plan;
	struct plain_event items[PLAN_MAX_EVENTS];
};

/* An operand's text in terms of one family's events, to be freed; or NULL. */
static char *respell_operand(const struct plain_events *events, const char *family,
			     const struct operand *operand)
{
	if (operand->kind != OPERAND_EVENT)
		return str_format("[%s:%s]",
				  operand->kind == OPERAND_SECONDS ? "window" : "callgraph",
				  operand->name);
	for (size_t i = 0; i < events->plan->events.count; i++) {
		const struct plain_event *event = &events->items[i];

		if (strcmp(event->family, family) == 0 &&
		    (event_same_name(event->name, operand->name) ||
		     (event->generic && event_same_name(event->generic, operand->name))))
			return str_format("[%s]", events->plan->events.items[i].name);
	}
	return NULL;
}

/* NULL unless it has events, and the family has them all. */
static char *respell(const struct plain_events *events, const char *family,
		     const struct formula *formula)
{
	AUTO(strlist_deinit) struct strlist texts = { 0 };
	bool has_event = false;

	for (size_t i = 0; i < formula_operand_count(formula); i++) {
		char *text = respell_operand(events, family, formula_operand(formula, i));

		if (!text)
			return NULL;
		vec_push(&texts, text);
		has_event |= formula_operand(formula, i)->kind == OPERAND_EVENT;
	}
	return has_event ? formula_fill(formula, (const char *const *)texts.items) : NULL;
}

/* Where several families have its events, each gets a ratio of its own: CPI-core, CPI-atom. */
static void add_ratio(struct plan *plan, const struct plain_events *events,
		      const struct strlist *families, struct ratio ratio)
{
	AUTO(formula_cleanup) struct formula *formula = formula_parse(ratio.formula, NULL);
	AUTO(strlist_deinit) struct strlist names = { 0 }, formulas = { 0 };

	for (size_t i = 0; formula && i < families->count; i++) {
		char *text = respell(events, families->items[i], formula);

		if (text) {
			vec_push(&formulas, text);
			strlist_format(&names, "%s%s", ratio.name, families->items[i]);
		}
	}
	for (size_t i = 0; i < formulas.count && plan->ratios.count < PLAN_MAX_RATIOS; i++) {
		ratio.name = formulas.count > 1 ? names.items[i] : ratio.name;
		ratio.formula = formulas.items[i];
		ratio_list_add(&plan->ratios, &ratio);
	}
}

/* perf has `GenuineIntel,6,85,4` or Arm's register; `[cpu]` sections have other forms. */
static char *cpu_id_for_sections(const char *cpu_id)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };
	uint64_t family, model, arm;

	strlist_split(&parts, cpu_id ? cpu_id : "", ',');
	if (parts.count >= 3 && text_to_u64(parts.items[1], &family) &&
	    text_to_u64(parts.items[2], &model))
		return str_format("%s-%" PRIu64 "-%02" PRIX64, parts.items[0], family, model);
	if (parts.count == 1 && text_to_u64(parts.items[0], &arm))
		return str_format("arm-%02X-%03X-r%up%u", (unsigned)(arm >> 24 & 0xff),
				  (unsigned)(arm >> 4 & 0xfff), (unsigned)(arm >> 20 & 0xf),
				  (unsigned)(arm & 0xf));
	return str_dup(cpu_id ? cpu_id : "unknown");
}

void add_recorded_ratios(struct plan *plan, struct file_event *const *by_lane,
			 struct registry *registry, const char *cpu_id)
{
	AUTO(ratio_list_deinit) struct ratio_list known = { 0 };
	AUTO(strlist_deinit) struct strlist families = { 0 };
	AUTO_FREE char *id = cpu_id_for_sections(cpu_id);
	struct plain_events events = { plan };

	for (size_t i = 0; i < plan->events.count; i++) {
		events.items[i] = make_plain(plan->events.items[i].name, by_lane[i]);
		if (by_lane[i]->samples && strlist_find(&families, events.items[i].family) < 0)
			strlist_add(&families, events.items[i].family);
	}
	registry_cpu_ratios(registry, id, &known);
	vec_each (ratio, &known)
		add_ratio(plan, &events, &families, *ratio);
	for (size_t i = 0; i < plan->events.count; i++) {
		free(events.items[i].name);
		free(events.items[i].family);
	}
}
