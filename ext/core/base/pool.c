#include "base/pool.h"

#include <stddef.h>

#include "base/system.h"

/* Waking a thread takes longer than many a small loop. So before it sleeps, a thread with no work
 * looks again this often, which takes up to a millisecond. Only a few do so at once. */
enum { LOOKS = 1000, MOST_LOOKING = 3 };

/* The lock guards the rest of this record, and the pool's fields in every open loop. */
static struct {
    ost_lock lock;
    ost_signal loop_opened, helper_left;
    ost_loop *open_loops;
    int thread_count; /* The caller counts as one. */
    int helpers_started, looking;
} pool = {OST_LOCK_INIT, OST_SIGNAL_INIT, OST_SIGNAL_INIT, NULL, 1, 0, 0};

static _Thread_local const ost_loop *running; /* The loop whose body this thread is in. */

static ost_thread helpers[OST_MAX_THREADS];

static void forget_parent_threads(void)
{
    pool.lock = (ost_lock)OST_LOCK_INIT;
    pool.loop_opened = (ost_signal)OST_SIGNAL_INIT;
    pool.helper_left = (ost_signal)OST_SIGNAL_INIT;
    pool.open_loops = NULL;
    pool.helpers_started = pool.looking = 0;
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
    const ost_loop *before = running;
    running = loop;
    loop->body(loop->context, begin, end, worker);
    running = before;
    ost_lock_acquire(&pool.lock);
    return end;
}

static bool is_within(const ost_loop *loop, const ost_loop *outer)
{
    while (loop && loop != outer)
        loop = loop->outer;
    return loop == outer;
}

/* One with chunks left, among those started within `outer`; among all, if that is NULL. */
static ost_loop *loop_in_need(const ost_loop *outer)
{
    for (ost_loop *loop = pool.open_loops; loop; loop = loop->next_loop) {
        bool has_room = loop->worker_limit == 0 || loop->helpers_joined + 1 < loop->worker_limit;
        if (has_room && loop->next_item < loop->count && is_within(loop, outer))
            return loop;
    }
    return NULL;
}

/* Returns whether there was a loop to help with. */
static bool help(ost_loop *loop)
{
    if (!loop)
        return false;
    int worker = ++loop->helpers_joined;
    loop->helpers_busy++;
    while (run_chunk(loop, worker)) {
    }
    loop->helpers_busy--;
    ost_signal_wake_all(&pool.helper_left);
    return true;
}

/* Lets go of the lock for a moment, or until the signal. Returns the new count of looks. */
static int rest(ost_signal *signal, int looks)
{
    if (looks == LOOKS || pool.looking == MOST_LOOKING) {
        ost_signal_wait(signal, &pool.lock);
        return looks;
    }
    pool.looking++;
    ost_lock_release(&pool.lock);
    ost_thread_yield();
    ost_lock_acquire(&pool.lock);
    pool.looking--;
    return looks + 1;
}

static void serve(void *self)
{
    ptrdiff_t rank = (ost_thread *)self - helpers + 1;
    ost_lock_acquire(&pool.lock);
    for (int looks = 0;;)
        looks = help(rank < pool.thread_count ? loop_in_need(NULL) : NULL)
                    ? 0
                    : rest(&pool.loop_opened, looks);
}

void ost_loop_start(ost_loop *loop)
{
    loop->outer = running;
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
    if (loop->outer)
        ost_signal_wake_all(&pool.helper_left);
    ost_lock_release(&pool.lock);
}

void ost_loop_abandon(ost_loop *loop)
{
    ost_lock_acquire(&pool.lock);
    loop->next_item = loop->count;
    for (int looks = 0; loop->helpers_busy > 0;)
        looks = help(loop_in_need(loop)) ? 0 : rest(&pool.helper_left, looks);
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
    loop->outer = running;
    if (loop->count > loop->grain)
        ost_loop_start(loop);
    return take_part(loop, progress);
}

void ost_loop_run(ost_loop *loop)
{
    ost_status never_cancelled = ost_loop_run_with_progress(loop, &(ost_progress){0});
    (void)never_cancelled;
}
