/* A long call on a thread of its own, for a host that must keep its own thread free and can only
 * poll. The thread never calls back into the host. */
#pragma once
#include "base/memory.h"
#include "base/progress.h"
#include "base/system.h"

typedef ost_status (*ost_work)(void *context, ost_progress *progress, ost_memory *memory,
                               ost_error *error);

/* Must stay in place from start until wait. */
typedef struct {
    /* For the owner to read after ost_job_wait, and then to release. */
    ost_status status;
    ost_error error;
    ost_memory memory;

    ost_work work;
    void *context;
    ost_thread thread;
    bool running;
    ost_lock lock; /* Guards the rest. */
    double fraction;
    bool done, cancelled;
} ost_job;

/* If no thread can be had, the work is done before this returns. */
void ost_job_start(ost_job *job, ost_work work, void *context);

/* Returns whether the work has ended. */
bool ost_job_poll(ost_job *job, double *fraction);

/* Asks the work to stop, which it does at its next report of progress. */
void ost_job_cancel(ost_job *job);

/* From one thread at a time. May be called again. */
void ost_job_wait(ost_job *job);
