/* What the core needs of the operating system, alike on POSIX and Windows. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#if defined(_WIN32)
/* The lock and the signal are laid out as SRWLOCK and CONDITION_VARIABLE, to keep windows.h out of
 * other files. */
typedef struct {
    void *state;
} ost_lock, ost_signal;
typedef void *ost_thread_handle;
#define OST_LOCK_INIT {0}
#define OST_SIGNAL_INIT {0}
#else
#include <pthread.h>
typedef pthread_mutex_t ost_lock;
typedef pthread_cond_t ost_signal;
typedef pthread_t ost_thread_handle;
#define OST_LOCK_INIT PTHREAD_MUTEX_INITIALIZER
#define OST_SIGNAL_INIT PTHREAD_COND_INITIALIZER
#endif

void ost_lock_acquire(ost_lock *lock);
void ost_lock_release(ost_lock *lock);

/* Waits on a condition variable, with `lock` released meanwhile. The wait may end spuriously. */
void ost_signal_wait(ost_signal *signal, ost_lock *lock);
void ost_signal_wake_all(ost_signal *signal);

/* An ost_thread must stay at one address for as long as the thread runs. */
typedef struct {
    void (*run)(void *context);
    void *context;
    ost_thread_handle handle;
} ost_thread;

bool ost_thread_start(ost_thread *thread);
void ost_thread_join(ost_thread *thread);

/* Lets another thread have this processor, if one is waiting for it. */
void ost_thread_yield(void);

/* Returns how many processors this process may run on. */
int ost_processor_count(void);

/* Asks for huge pages behind a fresh allocation. With small pages, the faults on first touch cost a
 * sixth of the time of automatic weights on a dense mesh. */
void ost_prefer_large_pages(void *start, size_t size);

/* Has `reset` called in every child that is forked from now on, where no other thread exists. */
void ost_after_fork(void (*reset)(void));

typedef void (*ost_function)(void);

/* Looks up the function `name` in the library that holds `neighbour`, and in that library's
 * dependencies. Returns NULL if there is none. Loads no library. */
ost_function ost_find_function(ost_function neighbour, const char *name);
