/* The one thread pool, and the loop that runs on it.
 *
 * A loop is cut into chunks of `grain` items whatever the thread count, so a body that writes only
 * its own items gives the same bits on any number of threads. Any thread may run loops at any time,
 * also from inside a loop. The caller always takes part, so a loop ends even if no thread could be
 * started. While the caller waits for the other threads,
 * it helps with the loops that they start. */
#pragma once
#include <stdint.h>

#include "base/progress.h"

enum { OST_MAX_THREADS = 256 };

typedef struct ost_loop {
    /* Handles items [begin, end). No two threads in a loop have the same `worker`. */
    void (*body)(void *context, int64_t begin, int64_t end, int worker);
    void *context;
    int64_t count, grain;
    int worker_limit; /* `worker` stays below this, for bodies with work space. 0: no limit. */

    /* The fields below belong to the pool, and must start at zero. */
    int64_t next_item;
    int helpers_joined, helpers_busy;
    struct ost_loop *next_loop;
    const struct ost_loop *outer; /* The loop whose body started this loop, if any. */
} ost_loop;

/* Sets up the pool. Call it once, before any other thread uses the pool. */
void ost_pool_init(void);

/* A `count` of 0 means one thread for each processor that the process may use. */
void ost_set_thread_count(int count);
int ost_thread_count(void);

/* Runs the loop to its end. It fails only by being cancelled through `progress`. */
OST_MUST_USE ost_status ost_loop_run_with_progress(ost_loop *loop, ost_progress *progress);
void ost_loop_run(ost_loop *loop);

/* Lets the pool begin a loop while the caller does something else. The caller must then call either
 * ost_loop_finish, which runs the remaining chunks, or ost_loop_abandon, which only waits for the
 * chunks under way. */
void ost_loop_start(ost_loop *loop);
void ost_loop_finish(ost_loop *loop);
void ost_loop_abandon(ost_loop *loop);
