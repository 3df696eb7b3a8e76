#include "inquiry.h"

#include <string.h>

#include "samptop/base/clock.h"
#include "samptop/base/ellipsize.h"

/* A finding explains this share of its whole, this share of one thread's time, and this time. */
#define LEAST_SHARE 0.15
#define LEAST_OF_SPAN 0.1
#define LEAST_NS (50 * NS_PER_MS)

enum { NAME_WIDTH = 48 };

bool inquiry_init(struct inquiry *inquiry, struct findings *findings, struct timeline *timeline,
		  const struct query *query, struct code_owners *owners, struct error *err)
{
	*inquiry = (struct inquiry){ timeline, query, owners, findings };
	if (!sites_init(&inquiry->sites, timeline, query, owners, &findings->texts, err))
		return false;
	inquiry->all = site_set_all(&inquiry->sites);
	inquiry->span =
		inquiry->sites.untimed_event ? inquiry->all.time.estimate : inquiry->sites.span_ns;
	return true;
}

void inquiry_deinit(struct inquiry *inquiry)
{
	site_set_deinit(&inquiry->all);
	sites_deinit(&inquiry->sites);
}

struct whole whole_of_running(const struct site_set *sites)
{
	double running = 0, queued = 0;

	vec_each (site, sites) {
		running += (*site)->activity & SITE_RUNNING ? (*site)->time.estimate : 0;
		queued += (*site)->activity & SITE_QUEUED ? (*site)->time.estimate : 0;
	}
	return (struct whole){ running, running, running + queued };
}

struct whole whole_of_threads(const struct inquiry *inquiry, const struct site_set *sites)
{
	struct thread_sums sums = site_set_threads(sites, &inquiry->sites);

	return (struct whole){ sums.wall_ns, sums.wall_ns - sums.queued_ns, sums.wall_ns };
}

/* A lack of CPUs must not hide the other causes, so they are weighed as if there were none. */
bool inquiry_clears(const struct inquiry *inquiry, struct value time, struct whole whole)
{
	return whole.unqueued > 0 && time.low >= LEAST_SHARE * whole.unqueued &&
	       time.low * whole.elapsed / whole.unqueued >= LEAST_OF_SPAN * inquiry->span &&
	       (time.low >= LEAST_NS || inquiry->sites.untimed_event);
}

struct value share_of(struct value time, double whole)
{
	struct value share = value_scale(time, 1 / fmax(whole, time.number));

	share.high = fmin(share.high, 1);
	return share;
}

char *finding_format_time(const char *untimed_event, double time)
{
	char count[TEXT_NUMBER_SIZE];

	if (untimed_event)
		return str_format("%s %s", text_si(count, time), untimed_event);
	if (time < 999.5 * NS_PER_MS)
		return str_format("%.0f ms", time / NS_PER_MS);
	return str_format("%.*f s", time < 99.95 * NS_PER_S, time / NS_PER_S);
}

static struct finding_evidence evidence_of(const struct site_set *sites,
					   const struct finding *finding)
{
	bool waits = sites->items[0]->activity & SITE_WAITING;
	struct finding_evidence evidence = { BY_FUNCTION | (waits ? BY_REASON | BY_THREAD_NAME : 0),
					     waits ? TIME_WAITING : TIME_RUNNING, KERNEL_CALLER };
	const char *reason = site_set_mostly(sites, SITE_REASON);

	if (finding->process)
		strlist_format(&evidence.where, "Process=%s", finding->process);
	if (reason)
		strlist_format(&evidence.where, "Reason=%s", reason);
	evidence.row = site_set_top(sites, SITE_SYMBOL).text;
	return evidence;
}

struct draft draft_begin(struct inquiry *inquiry, enum finding_kind kind,
			 const struct site_set *sites, struct whole whole)
{
	struct draft draft = { inquiry, sites, { kind, .time = site_set_time(sites) } };
	struct finding *finding = &draft.finding;

	finding->process = site_set_top(sites, SITE_PROCESS).text;
	finding->function = site_set_top(sites, SITE_FUNCTION).text;
	finding->share = share_of(finding->time, whole.time);
	finding->evidence = evidence_of(sites, finding);
	if (finding->process)
		draft_say(&draft, "%s: ", finding->process);
	return draft;
}

void draft_say(struct draft *draft, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);

	va_end(args);
	strbuf_add(&draft->text, text);
}

void draft_say_function(struct draft *draft, const char *lead, const char *function)
{
	AUTO_FREE char *name = function ? ellipsize_function(function, NAME_WIDTH) : NULL;

	if (name)
		draft_say(draft, "%s%s", lead, name);
}

void draft_say_share(struct draft *draft)
{
	draft_say(draft, "%.0f%%", 100 * draft->finding.share.number);
}

void draft_say_running_share(struct draft *draft)
{
	const char *event = draft->inquiry->sites.untimed_event;

	draft_say_share(draft);
	draft_say(draft, " of its %s", event ? event : "running time");
}

void draft_say_waiters(struct draft *draft)
{
	struct thread_sums sums = site_set_threads(draft->sites, &draft->inquiry->sites);
	const char *thread = site_set_top(draft->sites, SITE_THREAD).text;

	if (sums.threads > 1)
		draft_say(draft, "%u %s wait ", sums.threads,
			  sums.processes == sums.threads ? "processes" : "threads");
	else if (thread && thread != draft->finding.process)
		draft_say(draft, "thread %s waits ", thread);
	else
		draft_say(draft, "a thread waits ");
	draft_say_share(draft);
	draft_say(draft, " of %s time", sums.threads > 1 ? "their" : "its");
}

void draft_say_place(struct draft *draft)
{
	struct top_text top = site_set_top(draft->sites, SITE_FUNCTION);

	draft_say_function(draft, top.share > 0.9 ? " in " : ", most of all in ", top.text);
	if (top.text && top.share <= 0.9)
		draft_say(draft, ",");
}

void draft_say_time(struct draft *draft)
{
	AUTO_FREE char *time = finding_format_time(draft->inquiry->sites.untimed_event,
						   draft->finding.time.number);

	draft_say(draft, " (%s)", time);
}

void draft_say_details(struct draft *draft)
{
	AUTO(site_set_deinit)
	struct site_set own = site_set_with(draft->sites, SITE_FUNCTION, draft->finding.function);
	struct top_text line = site_set_top(&own, SITE_LINE);
	double part = own.time.estimate / draft->sites->time.estimate;

	draft->finding.line = line.text;
	draft_say_time(draft);
	strbuf_truncate(&draft->text, draft->text.length - strlen(")"));
	if (line.text && line.share * part >= 0.95)
		draft_say(draft, ", at %s", line.text);
	else if (line.text && line.share * part >= 0.2)
		draft_say(draft, ", %.0f%% of it at %s", 100 * line.share * part, line.text);
	struct top_text caller = site_set_top(&own, SITE_CALLER);

	if (caller.share * part > 0.5 && caller.text != draft->host)
		draft_say_function(
			draft, caller.share >= 0.95 ? ", called from " : ", mostly called from ",
			caller.text);
	draft_say(draft, ")");
}

void draft_finish(struct draft *draft, const char *advice)
{
	draft_say(draft, "; %s.", advice);
	draft->finding.text = strbuf_take(&draft->text);
	vec_push(draft->inquiry->findings, draft->finding);
}

static bool offer(struct inquiry *inquiry, const struct site_set *sites, const struct whole *whole,
		  void (*tell)(struct inquiry *, const struct site_set *, struct whole))
{
	struct whole own = whole ? *whole : whole_of_threads(inquiry, sites);
	bool clears = inquiry_clears(inquiry, site_set_time(sites), own);

	if (clears)
		tell(inquiry, sites, own);
	return clears;
}

double inquiry_each_function(struct inquiry *inquiry, const struct site_set *sites,
			     const struct whole *whole,
			     void (*tell)(struct inquiry *, const struct site_set *, struct whole))
{
	AUTO(site_sets_deinit) struct site_sets parts = site_set_split(sites, SITE_OWN_FUNCTION);
	AUTO(site_set_deinit) struct site_set rest = { 0 };

	vec_each (part, &parts)
		if (!offer(inquiry, part, whole, tell))
			site_set_extend(&rest, part);
	return sites->time.estimate - (offer(inquiry, &rest, whole, tell) ? 0 : rest.time.estimate);
}
