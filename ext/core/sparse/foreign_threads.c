#include "sparse/foreign_threads.h"

typedef struct {
    int (*get)(void);
    void (*set)(int);
} setting;

/* CHOLMOD 5.12 asks for four threads by number, so only forbidding parallel regions stops it.
 * OpenMP's setting belongs to a thread; OpenBLAS's belongs to the process. */
static setting openmp_levels, blas_threads;

static ost_lock lock = OST_LOCK_INIT;
static int holders, hosts_blas_threads;

static setting find_setting(ost_function library, const char *getter, const char *setter)
{
    setting found = {(int (*)(void))ost_find_function(library, getter),
                     (void (*)(int))ost_find_function(library, setter)};
    return found.get && found.set ? found : (setting){0};
}

static int exchange(setting which, int value)
{
    if (!which.get)
        return 0;
    int before = which.get();
    if (before != value)
        which.set(value);
    return before;
}

static void forget_parent_threads(void)
{
    lock = (ost_lock)OST_LOCK_INIT;
    holders = 0;
}

void ost_foreign_threads_init(ost_function library)
{
    openmp_levels = find_setting(library, "omp_get_max_active_levels", "omp_set_max_active_levels");
    blas_threads = find_setting(library, "openblas_get_num_threads", "openblas_set_num_threads");
    ost_after_fork(forget_parent_threads);
}

int ost_foreign_threads_hold(void)
{
    ost_lock_acquire(&lock);
    if (holders++ == 0)
        hosts_blas_threads = exchange(blas_threads, 1);
    ost_lock_release(&lock);
    return exchange(openmp_levels, 0);
}

void ost_foreign_threads_restore(int held)
{
    exchange(openmp_levels, held);
    ost_lock_acquire(&lock);
    if (--holders == 0)
        exchange(blas_threads, hosts_blas_threads);
    ost_lock_release(&lock);
}
