/* Keeps CHOLMOD's OpenMP regions and OpenBLAS on the calling thread.
 *
 * Their threads would fight our pool for the processors, and a child forked after an OpenMP region
 * has run hangs in the next one. Both libraries may be the host's own, so its settings come back
 * afterwards. Whichever of the two is absent is passed over. */
#pragma once
#include "base/system.h"

/* `library` is any function of the library whose threads are meant. */
void ost_foreign_threads_init(ost_function library);

/* Pass what `hold` returned to `restore`, on the same thread. Several threads may hold at once. */
int ost_foreign_threads_hold(void);
void ost_foreign_threads_restore(int held);
