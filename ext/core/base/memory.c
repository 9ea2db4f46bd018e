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
    int64_t height; /* The length of the list that starts at this block. */
};

static int64_t height_of(const ost_block *list)
{
    return list ? list->height : 0;
}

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
    *block = (ost_block){*list, height_of(*list) + 1};
    *list = block;
    char *start = (char *)(block + 1);
    return start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT) % ALIGNMENT;
}

struct ost_adopted {
    ost_adopted *next;
    void *object;
    void (*release)(void *object);
};

void ost_memory_adopt(ost_memory *memory, void *object, void (*release)(void *object))
{
    ost_adopted *entry = OST_KEEP(memory, ost_adopted, 1);
    if (!entry) {
        release(object);
        return;
    }
    *entry = (ost_adopted){memory->adopted, object, release};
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

static void free_down_to(ost_block **list, int64_t height)
{
    while (*list && (*list)->height > height) {
        ost_block *next = (*list)->next;
        free(*list);
        *list = next;
    }
}

ost_memory_mark ost_mark_memory(const ost_memory *memory)
{
    return (ost_memory_mark){height_of(memory->temporary)};
}

void ost_rewind_memory(ost_memory *memory, ost_memory_mark mark)
{
    free_down_to(&memory->temporary, mark.height);
}

void ost_memory_release(ost_memory *memory)
{
    for (; memory->adopted; memory->adopted = memory->adopted->next)
        memory->adopted->release(memory->adopted->object);
    free_down_to(&memory->temporary, 0);
    free_down_to(&memory->kept, 0);
    memory->failed = false;
}
