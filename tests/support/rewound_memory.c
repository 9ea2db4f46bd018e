/* Reads one of four arrays after a rewind, as its argument says.
 * It is built with AddressSanitizer. */
#include <stdlib.h>

#include "base/memory.h"

int main(int count, char **arguments)
{
    ost_memory memory = {0};
    char *before = OST_TEMP(&memory, char, 8);
    ost_memory_mark mark = ost_mark_memory(&memory);
    char *rewound = OST_TEMP(&memory, char, 8), *kept = OST_KEEP(&memory, char, 8);
    ost_rewind_memory(&memory, mark);
    char *after = OST_TEMP(&memory, char, 8);
    volatile char *arrays[] = {before, kept, after, rewound};
    int value = count == 2 ? arrays[atoi(arguments[1])][7] : 1;
    ost_memory_release(&memory);
    return value;
}
