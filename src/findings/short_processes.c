/* The finding that the time goes to starting processes, none of which lives long enough to matter.
 */
#include "rules.h"
#include "samptop/base/clock.h"

/* Little more than it takes to fork, exec, link and exit; or two samples. */
#define BRIEF_NS (10 * NS_PER_MS)
enum { LEAST_PROCESSES = 40, MOST_NAMES_TOLD = 3 };

static void tell_of_short_processes(struct inquiry *inquiry, const struct site_set *brief,
				    unsigned count, struct whole whole)
{
	AUTO(site_sets_deinit)
	struct site_sets names = site_set_split(brief, SITE_BIT(SITE_PROCESS));
	struct draft draft = draft_begin(inquiry, FINDING_KERNEL, brief, whole);

	strbuf_truncate(&draft.text, 0);
	draft_say(&draft, "At least %u short-lived processes, such as", count);
	for (size_t i = 0; i < names.count && i < MOST_NAMES_TOLD; i++)
		draft_say_function(&draft, i ? ", " : " ",
				   site_set_text(&names.items[i], SITE_PROCESS));
	draft_say(&draft, ", take ");
	draft_say_share(&draft);
	draft_say(&draft, " of all running time");
	draft_say_time(&draft);
	draft.finding.function = NULL;
	strlist_deinit(&draft.finding.evidence.where);
	draft.finding.evidence =
		(struct finding_evidence){ BY_PROGRAM, TIME_RUNNING, KERNEL_CALLER };
	draft_finish(&draft, "start fewer, and give each more to do");
}

struct site_set find_short_processes(struct inquiry *inquiry)
{
	AUTO(site_set_deinit) struct site_set brief = { 0 };
	struct site_set others = { 0 };

	vec_each (site, &inquiry->all) {
		const struct site_thread *thread = site_thread(&inquiry->sites, *site);
		bool is_brief = (*site)->activity & SITE_RUNNING && thread->pid == thread->tid &&
				thread->running_ns < BRIEF_NS &&
				thread->wall_ns < inquiry->span / 2;

		site_set_add(is_brief ? &brief : &others, *site);
	}
	unsigned count = site_set_threads(&brief, &inquiry->sites).processes;
	struct whole whole = whole_of_running(&inquiry->all);

	if (count >= LEAST_PROCESSES && !inquiry->sites.untimed_event &&
	    inquiry_clears(inquiry, site_set_time(&brief), whole))
		tell_of_short_processes(inquiry, &brief, count, whole);
	else
		site_set_extend(&others, &brief);
	return others;
}
