#include "base/pool.h"

#include <stddef.h>

#include "base/system.h"

/* The lock guards the rest of this record, and the pool's fields in every open loop. */
static struct {
    ost_lock lock;
    ost_signal loop_opened, helper_left;
    ost_loop *open_loops;
    int thread_count; /* The caller counts as one. */
    int helpers_started;
} pool = {OST_LOCK_INIT, OST_SIGNAL_INIT, OST_SIGNAL_INIT, NULL, 1, 0};

static ost_thread helpers[OST_MAX_THREADS];

static void forget_parent_threads(void)
{
    pool.lock = (ost_lock)OST_LOCK_INIT;
    pool.loop_opened = (ost_signal)OST_SIGNAL_INIT;
    pool.helper_left = (ost_signal)OST_SIGNAL_INIT;
    pool.open_loops = NULL;
    pool.helpers_started = 0;
}

void ost_pool_init(void)
{
    ost_after_fork(forget_parent_threads);
    ost_set_thread_count(0);
}

void ost_set_thread_count(int count)
{
    if (count <= 0)
        count = ost_processor_count();
    ost_lock_acquire(&pool.lock);
    pool.thread_count = count < 1 ? 1 : count > OST_MAX_THREADS ? OST_MAX_THREADS : count;
    ost_lock_release(&pool.lock);
}

int ost_thread_count(void)
{
    ost_lock_acquire(&pool.lock);
    int count = pool.thread_count;
    ost_lock_release(&pool.lock);
    return count;
}

/* Returns where the chunk ended, or 0 if none was left. Holds the lock except in the body. */
static int64_t run_chunk(ost_loop *loop, int worker)
{
    int64_t begin = loop->next_item;
    if (begin >= loop->count)
        return 0;
    int64_t end = loop->count - begin > loop->grain ? begin + loop->grain : loop->count;
    loop->next_item = end;
    ost_lock_release(&pool.lock);
    loop->body(loop->context, begin, end, worker);
    ost_lock_acquire(&pool.lock);
    return end;
}

static ost_loop *loop_in_need(void)
{
    for (ost_loop *loop = pool.open_loops; loop; loop = loop->next_loop) {
        bool has_room = loop->worker_limit == 0 || loop->helpers_joined + 1 < loop->worker_limit;
        if (has_room && loop->next_item < loop->count)
            return loop;
    }
    return NULL;
}

static void serve(void *self)
{
    ptrdiff_t rank = (ost_thread *)self - helpers + 1;
    ost_lock_acquire(&pool.lock);
    for (;;) {
        ost_loop *loop = rank < pool.thread_count ? loop_in_need() : NULL;
        if (!loop) {
            ost_signal_wait(&pool.loop_opened, &pool.lock);
            continue;
        }
        int worker = ++loop->helpers_joined;
        loop->helpers_busy++;
        while (run_chunk(loop, worker)) {
        }
        loop->helpers_busy--;
        ost_signal_wake_all(&pool.helper_left);
    }
}

void ost_loop_start(ost_loop *loop)
{
    ost_lock_acquire(&pool.lock);
    while (pool.helpers_started + 1 < pool.thread_count) {
        ost_thread *helper = &helpers[pool.helpers_started];
        *helper = (ost_thread){.run = serve, .context = helper};
        if (!ost_thread_start(helper))
            break;
        pool.helpers_started++;
    }
    /* Oldest first, so that work started in the background is not passed over. */
    ost_loop **last = &pool.open_loops;
    while (*last)
        last = &(*last)->next_loop;
    *last = loop;
    ost_signal_wake_all(&pool.loop_opened);
    ost_lock_release(&pool.lock);
}

void ost_loop_abandon(ost_loop *loop)
{
    ost_lock_acquire(&pool.lock);
    loop->next_item = loop->count;
    while (loop->helpers_busy > 0)
        ost_signal_wait(&pool.helper_left, &pool.lock);
    for (ost_loop **link = &pool.open_loops; *link; link = &(*link)->next_loop) {
        if (*link == loop) {
            *link = loop->next_loop;
            break;
        }
    }
    ost_lock_release(&pool.lock);
}

static ost_status take_part(ost_loop *loop, ost_progress *progress)
{
    ost_status status = OST_OK;
    while (status == OST_OK) {
        ost_lock_acquire(&pool.lock);
        int64_t reached = run_chunk(loop, 0);
        ost_lock_release(&pool.lock);
        if (reached == 0)
            break;
        status = ost_progress_update(progress, (double)reached / (double)loop->count);
    }
    ost_loop_abandon(loop);
    return status;
}

void ost_loop_finish(ost_loop *loop)
{
    take_part(loop, &(ost_progress){0});
}

ost_status ost_loop_run_with_progress(ost_loop *loop, ost_progress *progress)
{
    if (loop->count > loop->grain)
        ost_loop_start(loop);
    return take_part(loop, progress);
}

void ost_loop_run(ost_loop *loop)
{
    if (loop->count > loop->grain)
        ost_loop_start(loop);
    ost_loop_finish(loop);
}
