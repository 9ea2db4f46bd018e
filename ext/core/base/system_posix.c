#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity and dladdr */
#include "base/system.h"

#if !defined(_WIN32)
#include <dlfcn.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

void ost_lock_acquire(ost_lock *lock)
{
    pthread_mutex_lock(lock);
}

void ost_lock_release(ost_lock *lock)
{
    pthread_mutex_unlock(lock);
}

void ost_signal_wait(ost_signal *signal, ost_lock *lock)
{
    pthread_cond_wait(signal, lock);
}

void ost_signal_wake_all(ost_signal *signal)
{
    pthread_cond_broadcast(signal);
}

static void *enter_thread(void *argument)
{
    ost_thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

bool ost_thread_start(ost_thread *thread)
{
    /* BLAS keeps buffers on the stack, and macOS and musl give a thread very little. */
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, 8 << 20);
    bool started = pthread_create(&thread->handle, &attributes, enter_thread, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void ost_thread_join(ost_thread *thread)
{
    pthread_join(thread->handle, NULL);
}

void ost_thread_yield(void)
{
    sched_yield();
}

void ost_prefer_large_pages(void *start, size_t size)
{
#if defined(MADV_HUGEPAGE)
    enum { LARGE = 1 << 21 };
    size_t before = (LARGE - (uintptr_t)start % LARGE) % LARGE;
    if (size >= before + LARGE)
        (void)madvise((char *)start + before, (size - before) / LARGE * LARGE, MADV_HUGEPAGE);
#else
    (void)start, (void)size;
#endif
}

int ost_processor_count(void)
{
#if defined(__linux__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

void ost_after_fork(void (*reset)(void))
{
    pthread_atfork(NULL, NULL, reset);
}

ost_function ost_find_function(ost_function neighbour, const char *name)
{
    union {
        ost_function function;
        void *address;
    } symbol = {neighbour};
    Dl_info place;
    if (!dladdr(symbol.address, &place))
        return NULL;
    void *library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    symbol.address = dlsym(library, name);
    dlclose(library);
    return symbol.function;
}
#endif
