#include "samptop/model/timeline.h"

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

	*proxy = (struct timeline_proxy){ { &ops, inner->run }, inner, each };
}
