#include "base/pool.h"

#include <stddef.h>

#include "base/system.h"

/* Waking a thread takes longer than many a small loop. So an idle thread spins up to MAX_SPINS
 * times before it sleeps, which takes up to a millisecond.
 * At most MAX_SPINNING threads spin at once. */
enum { MAX_SPINS = 1000, MAX_SPINNING = 3 };

/* The lock guards the rest of this record, and the pool's fields in every open loop. */
static struct {
    ost_lock lock;
    ost_signal loop_opened, helper_left;
    ost_loop *open_loops;
    int thread_count; /* Includes the calling thread. */
    int helpers_started, spinning;
} pool = {OST_LOCK_INIT, OST_SIGNAL_INIT, OST_SIGNAL_INIT, NULL, 1, 0, 0};

static _Thread_local const ost_loop *running; /* The loop whose body this thread is in. */

static ost_thread helpers[OST_MAX_THREADS];

static void forget_parent_threads(void)
{
    pool.lock = (ost_lock)OST_LOCK_INIT;
    pool.loop_opened = (ost_signal)OST_SIGNAL_INIT;
    pool.helper_left = (ost_signal)OST_SIGNAL_INIT;
    pool.open_loops = NULL;
    pool.helpers_started = pool.spinning = 0;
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

/* Runs the loop's next chunk, and returns where the chunk ended, or 0 if none was left. The pool's
 * lock is held on entry and on return, and is released while the body runs. */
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

/* Returns an open loop that has chunks left and room for a helper, or NULL. If `outer` is not NULL,
 * only `outer` and the loops nested in it count. */
static ost_loop *find_open_loop(const ost_loop *outer)
{
    for (ost_loop *loop = pool.open_loops; loop; loop = loop->next_loop) {
        bool has_room = loop->worker_limit == 0 || loop->helpers_joined + 1 < loop->worker_limit;
        if (has_room && loop->next_item < loop->count && is_within(loop, outer))
            return loop;
    }
    return NULL;
}

/* Runs chunks of `loop` until none is left. Returns false if `loop` is NULL. */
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

/* Releases the pool's lock for one yield or, once spinning is over, until `signal`. Returns the new
 * count of spins. */
static int spin_or_wait(ost_signal *signal, int spins)
{
    if (spins == MAX_SPINS || pool.spinning == MAX_SPINNING) {
        ost_signal_wait(signal, &pool.lock);
        return spins;
    }
    pool.spinning++;
    ost_lock_release(&pool.lock);
    ost_thread_yield();
    ost_lock_acquire(&pool.lock);
    pool.spinning--;
    return spins + 1;
}

static void serve(void *self)
{
    ptrdiff_t rank = (ost_thread *)self - helpers + 1;
    ost_lock_acquire(&pool.lock);
    for (int spins = 0;;)
        spins = help(rank < pool.thread_count ? find_open_loop(NULL) : NULL)
                    ? 0
                    : spin_or_wait(&pool.loop_opened, spins);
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
    /* Open loops are listed oldest first, so that work started in the background is not starved. */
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
    for (int spins = 0; loop->helpers_busy > 0;)
        spins = help(find_open_loop(loop)) ? 0 : spin_or_wait(&pool.helper_left, spins);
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
