/* A long call on a thread of its own, for a host that must keep its own thread free and can only
 * poll. The thread never calls back into the host. */
#pragma once
#include "base/memory.h"
#include "base/progress.h"
#include "base/system.h"

typedef ost_status (*ost_work)(void *context, ost_progress *progress, ost_memory *memory,
                               ost_error *error);

/* A job must stay at one address from ost_job_start until ost_job_wait returns. */
typedef struct {
    /* The owner reads these three fields after ost_job_wait, and then releases the memory. */
    ost_status status;
    ost_error error;
    ost_memory memory;

    ost_work work;
    void *context;
    ost_thread thread;
    bool running;
    ost_lock lock; /* Guards the fields below. */
    double fraction;
    bool done, cancelled;
} ost_job;

/* Starts `work` on a new thread. If no thread can be started, runs the work before returning. */
void ost_job_start(ost_job *job, ost_work work, void *context);

/* Sets `*fraction` to the job's progress, and returns whether the work has ended. */
bool ost_job_poll(ost_job *job, double *fraction);

/* Asks the work to stop, which it does at its next report of progress. */
void ost_job_cancel(ost_job *job);

/* Waits for the work to end. May be called repeatedly, but from one thread at a time. */
void ost_job_wait(ost_job *job);
