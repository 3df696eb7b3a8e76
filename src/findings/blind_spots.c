/* Findings that much could not be seen or named, and the remedy. */
#include "advice.h"
#include "rules.h"
#include "samptop/base/clock.h"

/* A thread that ran for less may have fallen between two samples. */
#define LONG_RUN_NS (20 * NS_PER_MS)
/* No machine serves a page fault in less. */
#define PAGE_FAULT_NS 250
/* The C library's functions that do little but enter the kernel. */
#define SYSTEM_CALL_WRAPPERS                                                                       \
	"?(__GI_)?(__|___)?(libc_)@(?(p)@(read|write)?(v)?(64)|send?(to|msg)|recv?(from|msg)|"     \
	"open?(at)?(64)|close|?(f|l)stat*|syscall|get?(p)pid|getrandom|sched_yield|ioctl|lseek*)"
enum { LEAST_CALL_SAMPLES = 5 };

static bool is_in_system_call_wrapper(const struct time_site *site)
{
	return text_matches(site->texts[SITE_LEAF], SYSTEM_CALL_WRAPPERS);
}

static double count_faults(const struct site_set *sites)
{
	double faults = 0;

	vec_each (site, sites)
		faults += (*site)->page_faults;
	return faults;
}

/* Returns what to try, or NULL if no function takes enough faults to be the cause. */
static const char *say_faults(struct draft *draft, const struct site_set *process)
{
	AUTO(site_sets_deinit) struct site_sets parts = site_set_split(process, SITE_OWN_FUNCTION);
	char count[TEXT_NUMBER_SIZE];

	vec_each (part, &parts) {
		double faults = count_faults(part);

		if (!site_set_text(part, SITE_FUNCTION) || faults <= count_faults(process) / 2 ||
		    faults * PAGE_FAULT_NS < draft->finding.time.number / 25)
			continue;
		draft->finding.function = site_set_text(part, SITE_FUNCTION);
		draft->finding.evidence.row = site_set_text(part, SITE_SYMBOL);
		draft_say_function(draft, ", and ", draft->finding.function);
		draft_say(draft, " causes %s page faults", text_si(count, faults));
		return advice_on_kernel(ENTRY_PAGE_FAULTS);
	}
	return NULL;
}

/* The same for the samples that fall on the way into a system call, or out of it. */
static const char *say_system_calls(struct draft *draft, const struct site_set *process)
{
	AUTO(site_set_deinit)
	struct site_set calls = site_set_select(process, SITE_IN_USER, is_in_system_call_wrapper);
	const char *function = site_set_mostly(&calls, SITE_FUNCTION);

	if (!function || calls.time.samples < LEAST_CALL_SAMPLES)
		return NULL;
	draft->finding.function = function;
	draft->finding.evidence.row = site_set_top(&calls, SITE_SYMBOL).text;
	draft_say_function(draft, ", and most system calls that were seen are from ", function);
	draft_say_function(draft, ", to ", site_set_mostly(&calls, SITE_LEAF));
	return "make fewer calls, or run with sudo to be sure";
}

static void find_not_sampled(struct inquiry *inquiry, const struct site_set *process,
			     struct whole whole)
{
	AUTO(site_set_deinit)
	struct site_set missed = site_set_select(process, SITE_NOT_SAMPLED, NULL);

	if (!inquiry_clears(inquiry, site_set_time(&missed), whole))
		return;
	struct thread_sums sums = site_set_threads(process, &inquiry->sites);
	struct draft draft = draft_begin(inquiry, FINDING_BLIND, &missed, whole);
	const char *advice = NULL;

	draft_say_running_share(&draft);
	if (!inquiry->sites.user_only) {
		draft_say(&draft, " fell between samples, or its samples were lost");
		advice = report_summary(inquiry->sites.report)->lost
				 ? "lower the rate with -F, or use --call-graph fp"
				 : "raise the rate with -F to see short bursts of work";
	} else if (sums.running_ns < LONG_RUN_NS * sums.threads) {
		draft_say(&draft, " is in the kernel or in short-lived threads and processes");
	} else {
		draft_say(&draft, " is in the kernel, which only root can sample");
		advice = say_faults(&draft, process);
		advice = advice ? advice : say_system_calls(&draft, process);
		draft.finding.kind = advice ? FINDING_KERNEL : FINDING_BLIND;
	}
	draft_say_time(&draft);
	draft_finish(&draft, advice ? advice : "run with sudo to see where");
}

static bool lacks_name(const struct time_site *site)
{
	return site->unnamed && site->texts[SITE_ADVICE];
}

static void find_unnamed(struct inquiry *inquiry, const struct site_set *process,
			 struct whole whole)
{
	AUTO(site_set_deinit)
	struct site_set unnamed = site_set_select(process, SITE_IN_USER, lacks_name);
	AUTO(site_sets_deinit)
	struct site_sets modules = site_set_split(&unnamed, SITE_BIT(SITE_MODULE));

	vec_each (sites, &modules) {
		if (!inquiry_clears(inquiry, site_set_time(sites), whole))
			return;
		struct draft draft = draft_begin(inquiry, FINDING_BLIND, sites, whole);

		draft.finding.function = NULL;
		draft_say_running_share(&draft);
		draft_say(&draft, " is in code without names");
		draft_say_function(&draft, ", in ", site_set_text(sites, SITE_MODULE));
		draft_say_time(&draft);
		draft_finish(&draft, site_set_top(sites, SITE_ADVICE).text);
	}
}

void find_blind_spots(struct inquiry *inquiry, const struct site_set *process)
{
	struct whole whole = whole_of_running(process);

	find_not_sampled(inquiry, process, whole);
	find_unnamed(inquiry, process, whole);
}
