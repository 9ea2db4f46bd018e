#include "base/memory.h"

#include <stdlib.h>

#include "base/system.h"

/* AddressSanitizer sees an overrun only if the array ends where the allocation does. */
#if defined(__SANITIZE_ADDRESS__)
enum { ALIGNMENT = 1 };
#else
enum { ALIGNMENT = 64 };
#endif

struct ost_block {
    _Alignas(16) ost_block *next;
};

void *ost_allocate(ost_memory *memory, ost_block **list, int64_t count, size_t size)
{
    const size_t overhead = sizeof(ost_block) + ALIGNMENT - 1;
    bool fits = count >= 0 && (uint64_t)count <= (PTRDIFF_MAX - overhead) / size;
    ost_block *block = fits ? calloc(1, overhead + (size_t)count * size) : NULL;
    if (!block) {
        memory->failed = true;
        return NULL;
    }
    ost_prefer_large_pages(block, (size_t)count * size);
    block->next = *list;
    *list = block;
    char *start = (char *)(block + 1);
    return start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT) % ALIGNMENT;
}

struct ost_adopted {
    ost_adopted *next;
    void *thing;
    void (*release)(void *thing);
};

void ost_memory_adopt(ost_memory *memory, void *thing, void (*release)(void *thing))
{
    ost_adopted *entry = OST_KEEP(memory, ost_adopted, 1);
    if (!entry) {
        release(thing);
        return;
    }
    *entry = (ost_adopted){memory->adopted, thing, release};
    memory->adopted = entry;
}

static void release_child(void *child)
{
    ost_memory_release(child);
}

ost_memory *ost_new_memory(ost_memory *parent)
{
    ost_memory *child = OST_KEEP(parent, ost_memory, 1);
    if (child)
        ost_memory_adopt(parent, child, release_child);
    return parent->failed ? NULL : child;
}

static void free_list(ost_block **list)
{
    while (*list) {
        ost_block *next = (*list)->next;
        free(*list);
        *list = next;
    }
}

void ost_memory_drop_temporaries(ost_memory *memory)
{
    free_list(&memory->temporary);
}

void ost_memory_release(ost_memory *memory)
{
    for (; memory->adopted; memory->adopted = memory->adopted->next)
        memory->adopted->release(memory->adopted->thing);
    free_list(&memory->temporary);
    free_list(&memory->kept);
    memory->failed = false;
}
