/* Checked allocation, released as a group.
 *
 * Whoever starts a computation owns one zero-initialised ost_memory and releases it on every path;
 * the functions it calls never free. They allocate several arrays and then test `failed` once.
 * An ost_memory serves one thread at a time. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ost_block ost_block;
typedef struct ost_adopted ost_adopted;

typedef struct {
    ost_block *kept;
    ost_block *temporary;
    ost_adopted *adopted;
    bool failed; /* Some allocation returned NULL. */
} ost_memory;

/* Zeroed arrays on a cache line. OST_KEEP is for results; OST_TEMP is for work space, which is
 * dead once the function that asked for it has returned. */
#define OST_KEEP(memory, type, count)                                                              \
    ((type *)ost_allocate(memory, &(memory)->kept, count, sizeof(type)))
#define OST_TEMP(memory, type, count)                                                              \
    ((type *)ost_allocate(memory, &(memory)->temporary, count, sizeof(type)))

void *ost_allocate(ost_memory *memory, ost_block **list, int64_t count, size_t size);

/* Has `release(thing)` called when the memory is released; at once, if it has to set `failed`. */
void ost_memory_adopt(ost_memory *memory, void *thing, void (*release)(void *thing));

/* A memory that is released along with `parent`, or sooner. NULL if `parent` has failed. */
ost_memory *ost_new_memory(ost_memory *parent);

/* For the owner to call between stages, so that their work space does not add up. */
void ost_memory_drop_temporaries(ost_memory *memory);

void ost_memory_release(ost_memory *memory);
