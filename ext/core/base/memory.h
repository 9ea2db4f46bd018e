/* Checked allocation, released as a group.
 *
 * Whoever starts a computation owns one zero-initialised ost_memory and releases it on every path.
 * The functions that it calls allocate several arrays, and then test `failed` once.
 * An ost_memory serves one thread at a time.
 *
 * There are two lifetimes. An array from OST_KEEP lives until the memory is released. An array from
 * OST_TEMP lies on a stack, and lives until the stack is rewound to a mark that was taken before
 * it. A function rewinds only to marks that it took itself, so it can never free its caller's
 * arrays. It may leave its scratch arrays on the stack, for a caller to rewind. A function that
 * hands a temporary to its caller says so in its header; any other result is kept. */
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

/* OST_KEEP and OST_TEMP give a zeroed array that starts on a cache line, or NULL on failure. */
#define OST_KEEP(memory, type, count)                                                              \
    ((type *)ost_allocate(memory, &(memory)->kept, count, sizeof(type)))
#define OST_TEMP(memory, type, count)                                                              \
    ((type *)ost_allocate(memory, &(memory)->temporary, count, sizeof(type)))

void *ost_allocate(ost_memory *memory, ost_block **list, int64_t count, size_t size);

/* The height of a memory's stack of temporaries at some moment. */
typedef struct {
    int64_t height;
} ost_memory_mark;

ost_memory_mark ost_mark_memory(const ost_memory *memory);

/* Frees the temporaries that were allocated since the mark. The mark stays valid. Each temporary is
 * a block of its own, so AddressSanitizer poisons it, and stops at any later use. A path that fails
 * need not rewind. */
void ost_rewind_memory(ost_memory *memory, ost_memory_mark mark);

/* Has `release(object)` called when the memory is released. If the request cannot be recorded,
 * `release` is called at once, and `failed` is set. */
void ost_memory_adopt(ost_memory *memory, void *object, void (*release)(void *object));

/* Returns a child memory that is released along with `parent`, or NULL if `parent` has failed. The
 * child may also be released sooner. */
ost_memory *ost_new_memory(ost_memory *parent);

void ost_memory_release(ost_memory *memory);
