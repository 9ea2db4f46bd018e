/* Linked into the test build alone, with --wrap=calloc and --wrap=free. It counts the blocks of the
 * core and of CHOLMOD, and fails the allocation that a test names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

static atomic_long made, live, doomed = -1;

static bool must_fail(void)
{
    return made++ == doomed;
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *block = must_fail() ? NULL : __real_calloc(count, size);
    live += block != NULL;
    return block;
}

void __wrap_free(void *block)
{
    live -= block != NULL;
    __real_free(block);
}

static void *counted_malloc(size_t size)
{
    return __wrap_calloc(1, size);
}

static void *counted_realloc(void *block, size_t size)
{
    return must_fail() ? NULL : realloc(block, size);
}

/* SuiteSparse 7 has a setter for each allocator function; version 5 has a struct of them. */
__attribute__((constructor)) static void take_over_cholmod(void)
{
    const char *names[] = {"malloc", "calloc", "realloc", "free"};
    void *ours[] = {counted_malloc, __wrap_calloc, counted_realloc, __wrap_free};
    void **table = dlsym(RTLD_DEFAULT, "SuiteSparse_config");
    for (int i = 0; i < 4; i++) {
        char name[64];
        snprintf(name, sizeof name, "SuiteSparse_config_%s_func_set", names[i]);
        void (*set)(void *) = dlsym(RTLD_DEFAULT, name);
        if (set)
            set(ours[i]);
        else if (table)
            table[i] = ours[i];
    }
}

/* Makes allocation `number` fail, counting from now, or none if it is -1. Returns how many
 * allocations were asked for since the last call. */
EXPORTED long fail_allocation(long number)
{
    doomed = number;
    return atomic_exchange(&made, 0);
}

EXPORTED long live_blocks(void)
{
    return live;
}
