/* A thread that does slow jobs in order, so that the disk holds up neither keys nor names. */
#pragma once

struct worker;

typedef void worker_job(void *context, void *item);

struct worker *worker_new(void *context);
/* Finishes the jobs that are left. */
void worker_free(struct worker *worker);
/* Waits only if the bounded queue is full. */
void worker_add(struct worker *worker, worker_job *job, void *item);
