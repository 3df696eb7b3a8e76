#include "samptop/model/timeline.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/text.h"

/* Headers are fetched for an hour at a time, unless that would take more turns than this. */
#define HEADER_TURN_NS (3600 * NS_PER_S)
enum { MOST_HEADER_TURNS = 1024 };

void run_info_copy(struct run_info *to, const struct run_info *from)
{
	*to = *from;
	to->host = str_dup(from->host);
	to->kernel = str_dup(from->kernel);
	to->arch = str_dup(from->arch);
	to->cpu_model = str_dup(from->cpu_model);
	to->scope = str_dup(from->scope);
	to->version = str_dup(from->version);
}

void run_info_deinit(struct run_info *run)
{
	free(run->host);
	free(run->kernel);
	free(run->arch);
	free(run->cpu_model);
	free(run->scope);
	free(run->version);
	*run = (struct run_info){ 0 };
}

bool run_info_watches_command(const struct run_info *run)
{
	static const char *const selections[] = { "pid ", "user ", "uid ", "cgroup ", "CPU " };

	for (size_t i = 0; i < ARRAY_SIZE(selections); i++)
		if (text_starts_with(run->scope, selections[i]))
			return false;
	return *run->scope;
}

struct span span_common(struct span a, struct span b)
{
	uint64_t from_ns = MAX(a.from_ns, b.from_ns), to_ns = MIN(a.to_ns, b.to_ns);

	return (struct span){ from_ns, MAX(from_ns, to_ns) };
}

struct span span_around(struct span a, struct span b)
{
	return (struct span){ MIN(a.from_ns, b.from_ns), MAX(a.to_ns, b.to_ns) };
}

bool timeline_has_several_hosts(const struct timeline *timeline)
{
	return timeline->run_count &&
	       strcmp(timeline->runs[0].host, timeline->runs[timeline->run_count - 1].host) != 0;
}

void timeline_each_header(struct timeline *timeline, struct span span, header_visitor *visit,
			  void *context)
{
	struct span rest = span_common(span, timeline->ops->extent(timeline));
	uint64_t turn_ns = MAX(HEADER_TURN_NS, span_length(rest) / MOST_HEADER_TURNS);
	struct interval_header_list headers = { 0 };

	while (span_length(rest)) {
		struct span turn = { rest.from_ns, rest.from_ns + MIN(turn_ns, span_length(rest)) };

		headers.count = 0;
		timeline->ops->headers(timeline, turn, &headers);
		vec_each (header, &headers)
			visit(context, header);
		rest.from_ns = turn.to_ns;
	}
	vec_deinit(&headers);
}

static void add_plan_once(void *context, const struct interval_header *header)
{
	struct plan_list *plans = context;

	for (size_t i = plans->count; i--;)
		if (plans->items[i] == header->plan)
			return;
	if (header->plan)
		vec_push(plans, plan_ref((struct plan *)header->plan));
}

void timeline_plans_in(struct timeline *timeline, struct span span, struct plan_list *out)
{
	timeline_each_header(timeline, span, add_plan_once, out);
}

struct interval_header interval_header_of(const struct interval *interval)
{
	return (struct interval_header){ interval->start_ns, interval->end_ns,
					 interval_selected_ns(interval), interval->plan };
}

static struct timeline *inner_of(struct timeline *timeline)
{
	return ((struct timeline_proxy *)timeline)->inner;
}

static struct span proxy_extent(struct timeline *timeline)
{
	return inner_of(timeline)->ops->extent(inner_of(timeline));
}

static void proxy_each(struct timeline *timeline, struct span span, interval_visitor *visit,
		       void *context)
{
	struct timeline_proxy *proxy = (struct timeline_proxy *)timeline;

	proxy->each(proxy, span, visit, context);
}

static void proxy_headers(struct timeline *timeline, struct span span,
			  struct interval_header_list *out)
{
	inner_of(timeline)->ops->headers(inner_of(timeline), span, out);
}

static void proxy_plans(struct timeline *timeline, struct plan_list *out)
{
	inner_of(timeline)->ops->plans(inner_of(timeline), out);
}

void timeline_proxy_init(struct timeline_proxy *proxy, struct timeline *inner,
			 void (*each)(struct timeline_proxy *, struct span, interval_visitor *,
				      void *))
{
	static const struct timeline_ops ops = { proxy_extent, proxy_each, proxy_headers,
						 proxy_plans };

	*proxy = (struct timeline_proxy){ *inner, inner, each };
	proxy->timeline.ops = &ops;
}
