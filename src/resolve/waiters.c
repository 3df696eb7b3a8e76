#include "waiters.h"

/* The holder of a futex is read at each look, and that of a file lock only now and then. */
enum { FUTEX_SURE_LOOKS = 2, FILE_SURE_LOOKS = 30 };

struct inner_id {
	uint32_t pid_namespace, inner_tid;
	uint32_t tid;
};

void waiters_init(struct waiters *waiters)
{
	keyset_init(&waiters->by_tid, sizeof(uint32_t), sizeof(struct waiter));
	keyset_init(&waiters->by_inner_tid, offsetof(struct inner_id, tid),
		    sizeof(struct inner_id));
}

void waiters_deinit(struct waiters *waiters)
{
	for (uint32_t i = 0; i < waiters->by_tid.count; i++)
		timesheet_deinit(&waiters_at(waiters, i)->timesheet);
	keyset_deinit(&waiters->by_tid);
	keyset_deinit(&waiters->by_inner_tid);
}

struct waiter *waiters_find(const struct waiters *waiters, uint32_t tid)
{
	uint32_t index = keyset_find(&waiters->by_tid, &tid);

	return index == KEYSET_NONE ? NULL : waiters_at(waiters, index);
}

static void index_inner_id(struct waiters *waiters, const struct waiter *waiter)
{
	struct inner_id id = { (uint32_t)waiter->pid_namespace, waiter->inner_tid, waiter->tid };

	if (!waiter->pid_namespace)
		return;
	uint32_t index = keyset_add(&waiters->by_inner_tid, &id, NULL);

	*(struct inner_id *)keyset_item(&waiters->by_inner_tid, index) = id;
}

struct waiter *waiters_get(struct waiters *waiters, const struct look *look)
{
	struct waiter *waiter = waiters_at(waiters, keyset_add(&waiters->by_tid, &look->tid, NULL));

	/* Its id has gone to another thread. */
	if (waiter->timesheet.kind == LOOK_GONE && look->kind != LOOK_GONE) {
		timesheet_deinit(&waiter->timesheet);
		*waiter = (struct waiter){ look->tid };
	}
	waiter->pid = look->pid;
	if (look->pid_namespace) {
		waiter->pid_namespace = look->pid_namespace;
		waiter->inner_tid = look->inner_tid;
		index_inner_id(waiters, waiter);
	}
	return waiter;
}

void waiters_sweep(struct waiters *waiters)
{
	struct waiters old = *waiters;
	bool any = false;

	for (uint32_t i = 0; i < old.by_tid.count; i++)
		any |= waiters_at(&old, i)->timesheet.kind == LOOK_GONE;
	if (!any)
		return;
	waiters_init(waiters);
	for (uint32_t i = 0; i < old.by_tid.count; i++) {
		struct waiter *waiter = waiters_at(&old, i);

		if (waiter->timesheet.kind == LOOK_GONE)
			continue;
		*waiters_at(waiters, keyset_add(&waiters->by_tid, waiter, NULL)) = *waiter;
		index_inner_id(waiters, waiter);
		waiter->timesheet = (struct timesheet){ 0 };
	}
	waiters_deinit(&old);
}

static const struct waiter *find_futex_holder(const struct waiters *waiters,
					      const struct waiter *waiter,
					      const struct wait_cause *cause)
{
	uint32_t tid = waiter->holder_kind == HOLDER_IN_MUTEX     ? cause->mutex_holder
		       : waiter->holder_kind == HOLDER_IN_RWLOCK  ? cause->rwlock_holder
		       : waiter->holder_kind == HOLDER_IN_RUNTIME ? cause->runtime_holder
								  : 0;

	if (tid && waiter->pid_namespace) {
		uint32_t index =
			keyset_find(&waiters->by_inner_tid,
				    &(struct inner_id){ (uint32_t)waiter->pid_namespace, tid });

		tid = index == KEYSET_NONE
			      ? 0
			      : ((struct inner_id *)keyset_item(&waiters->by_inner_tid, index))
					->tid;
	}
	const struct waiter *holder = waiters_find(waiters, tid);

	return holder && holder->kind != LOOK_GONE && (cause->shared || holder->pid == waiter->pid)
		       ? holder
		       : NULL;
}

static void tell_of_holder(const struct waiter *holder, const struct waiter *waiter,
			   struct names *names, struct detail *detail)
{
	detail->holder = holder->place.task;
	/* It has got the lock since it was last looked at. */
	if (holder != waiter && waiter->futex && holder->futex == waiter->futex &&
	    look_is_blocked(holder->kind))
		return;
	if (look_is_blocked(holder->kind)) {
		detail->holder_state = holder->place.detail.reason;
		detail->holder_function = names_location(names, holder->place.location)->function;
	} else {
		detail->holder_state = names_add_string(names, HOLDER_RUNNING);
	}
}

struct wait_place waiters_find_holder(const struct waiters *waiters, struct waiter *waiter,
				      const struct wait_cause *cause, struct names *names)
{
	struct wait_place place = waiter->place;
	const struct waiter *holder = find_futex_holder(waiters, waiter, cause);

	if (cause->file_holder) {
		uint32_t name = names_add_string(names, cause->file_holder_name);

		holder =
			cause->file_holder_alone ? waiters_find(waiters, cause->file_holder) : NULL;
		place.detail.holder =
			names_add_task(names, &(struct task){ cause->file_holder,
							      cause->file_holder, name, name });
	}
	if (holder && holder->place.task)
		tell_of_holder(holder, waiter, names, &place.detail);
	/* A runtime wakes a waiter now and then to look again, and never gives up. */
	bool ends = cause->timed && waiter->holder_kind != HOLDER_IN_RUNTIME;

	waiter->blocker = holder && !ends ? holder->tid : 0;
	waiter->sure_after = cause->file_holder ? FILE_SURE_LOOKS : FUTEX_SURE_LOOKS;
	return place;
}

static struct waiter *sure_blocker(const struct waiters *waiters, const struct waiter *waiter)
{
	return waiter->blocker && waiter->kind == LOOK_STILL &&
			       waiter->still_looks >= waiter->sure_after
		       ? waiters_find(waiters, waiter->blocker)
		       : NULL;
}

/* Each has at most one blocker, so a walk that meets its own trail has found a cycle. */
void waiters_find_deadlocks(const struct waiters *waiters)
{
	for (uint32_t i = 0; i < waiters->by_tid.count; i++) {
		waiters_at(waiters, i)->walk = 0;
		waiters_at(waiters, i)->deadlocked = false;
	}
	for (uint32_t walk = 1; walk <= waiters->by_tid.count; walk++) {
		struct waiter *at = waiters_at(waiters, walk - 1);

		for (; at && !at->walk; at = sure_blocker(waiters, at))
			at->walk = walk;
		for (; at && at->walk == walk && !at->deadlocked; at = sure_blocker(waiters, at))
			at->deadlocked = true;
	}
}
