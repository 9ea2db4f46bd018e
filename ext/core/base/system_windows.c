#include "base/system.h"

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

#include <psapi.h>

void ost_lock_acquire(ost_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void ost_lock_release(ost_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void ost_signal_wait(ost_signal *signal, ost_lock *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)signal, (SRWLOCK *)lock, INFINITE, 0);
}

void ost_signal_wake_all(ost_signal *signal)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)signal);
}

static unsigned __stdcall enter_thread(void *argument)
{
    ost_thread *thread = argument;
    thread->run(thread->context);
    return 0;
}

bool ost_thread_start(ost_thread *thread)
{
    thread->handle = (void *)_beginthreadex(NULL, 8 << 20, enter_thread, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

void ost_thread_join(ost_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void ost_thread_yield(void)
{
    SwitchToThread();
}

void ost_prefer_large_pages(void *start, size_t size)
{
    (void)start, (void)size; /* Large pages need a privilege on Windows. */
}

int ost_processor_count(void)
{
    DWORD_PTR allowed = 0, present = 0;
    if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) || allowed == present)
        return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    int count = 0;
    for (; allowed; allowed &= allowed - 1)
        count++;
    return count;
}

void ost_after_fork(void (*reset)(void))
{
    (void)reset;
}

/* Windows cannot search a library's dependencies, so this takes the module loaded last that exports
 * `name`: Osteo's libraries load after the host's. */
ost_function ost_find_function(ost_function neighbour, const char *name)
{
    (void)neighbour;
    HMODULE modules[1024];
    DWORD bytes = 0;
    if (!K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes))
        return NULL;
    for (size_t m = (bytes < sizeof modules ? bytes : sizeof modules) / sizeof *modules; m-- > 0;) {
        FARPROC found = GetProcAddress(modules[m], name);
        if (found)
            return (ost_function)found;
    }
    return NULL;
}
#endif
