#include "base/job.h"

static bool note_progress(void *context, double fraction)
{
    ost_job *job = context;
    ost_lock_acquire(&job->lock);
    job->fraction = fraction;
    bool go_on = !job->cancelled;
    ost_lock_release(&job->lock);
    return go_on;
}

static void run(void *context)
{
    ost_job *job = context;
    ost_progress progress = {.listener = note_progress, .context = job};
    job->status = job->work(job->context, &progress, &job->memory, &job->error);
    ost_lock_acquire(&job->lock);
    job->done = true;
    ost_lock_release(&job->lock);
}

void ost_job_start(ost_job *job, ost_work work, void *context)
{
    *job = (ost_job){.work = work, .context = context, .lock = OST_LOCK_INIT};
    job->thread = (ost_thread){.run = run, .context = job};
    job->running = ost_thread_start(&job->thread);
    if (!job->running)
        run(job);
}

bool ost_job_poll(ost_job *job, double *fraction)
{
    ost_lock_acquire(&job->lock);
    *fraction = job->fraction;
    bool done = job->done;
    ost_lock_release(&job->lock);
    return done;
}

void ost_job_cancel(ost_job *job)
{
    ost_lock_acquire(&job->lock);
    job->cancelled = true;
    ost_lock_release(&job->lock);
}

void ost_job_wait(ost_job *job)
{
    if (job->running)
        ost_thread_join(&job->thread);
    job->running = false;
}
