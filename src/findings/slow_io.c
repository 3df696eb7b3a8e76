/* Findings on waits for disks and for the network. */
#include "advice.h"
#include "rules.h"

#define SENDING_CALLS "@(send*|write*)"
/* libcurl polls a descriptor of its own beside the socket, so only the stack tells. */
#define CURL_TRANSFER "curl_easy_perform"

static bool is_disk_wait(const struct time_site *site)
{
	return site_waits_for(site, WAIT_DISK);
}

/* On a socket that it listens on or has accepted, a thread waits for work, unless it sends. */
static bool is_network_wait(const struct time_site *site)
{
	if (site_waits_for(site, WAIT_POLL))
		return site->detail_flags & DETAIL_OPENED ||
		       text_matches(site->texts[SITE_CALLEE], CURL_TRANSFER) ||
		       text_matches(site->texts[SITE_FUNCTION], "curl_multi_poll");
	return site_waits_for(site, WAIT_NETWORK) &&
	       (site->detail_flags & DETAIL_OPENED ||
		text_matches(site->texts[SITE_CALL], SENDING_CALLS));
}

static void tell_of_disk(struct inquiry *inquiry, const struct site_set *sites, struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_DISK, sites, whole);
	const char *call = site_set_mostly(sites, SITE_CALL);

	draft_say_waiters(&draft);
	draft_say_place(&draft);
	draft_say(&draft, " for a disk");
	draft_say_function(&draft, ", by ", call);
	draft_say_details(&draft);
	draft_finish(&draft, advice_on_disk(call));
}

static void tell_of_network(struct inquiry *inquiry, const struct site_set *sites,
			    struct whole whole)
{
	static const struct {
		const char *calls, *what, *advice;
	} waits[] = {
		{ "connect", "for a connection",
		  "keep connections open, or see why the server is slow to accept them" },
		{ SENDING_CALLS, "to send on a socket",
		  "send less, or see why the other end is slow to read" },
		{ NULL, "for a reply on a connection that it opened",
		  "make fewer requests, or several at once, or see why the server is slow" },
	};
	struct draft draft = draft_begin(inquiry, FINDING_NETWORK, sites, whole);
	const char *call = site_set_mostly(sites, SITE_CALL);
	size_t kind = 0;

	while (waits[kind].calls && !text_matches(call, waits[kind].calls))
		kind++;
	draft_say_waiters(&draft);
	draft_say_place(&draft);
	draft_say(&draft, " %s", waits[kind].what);
	draft_say_details(&draft);
	draft_finish(&draft, waits[kind].advice);
}

void find_slow_io(struct inquiry *inquiry, const struct site_set *process)
{
	AUTO(site_set_deinit)
	struct site_set disk = site_set_select(process, SITE_BLOCKED, is_disk_wait);
	AUTO(site_set_deinit) struct site_set network = { 0 };
	bool chosen = *inquiry->timeline->run.scope;

	/* A machine is full of daemons that sleep on a connection for days. */
	vec_each (site, process)
		if (is_network_wait(*site) && (chosen || (*site)->wakeups > 0))
			site_set_add(&network, *site);
	inquiry_each_function(inquiry, &disk, NULL, tell_of_disk);
	inquiry_each_function(inquiry, &network, NULL, tell_of_network);
}
