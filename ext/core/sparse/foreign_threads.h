/* Keeps CHOLMOD's OpenMP regions and OpenBLAS on the calling thread.
 *
 * Their threads would fight our pool for the processors, and a child forked after an OpenMP region
 * has run hangs in the next one. Both libraries may be the host's own, so its settings come back
 * afterwards. Whichever of the two is absent is passed over. */
#pragma once
#include "base/system.h"

/* Looks up the thread settings of OpenMP and OpenBLAS. `library` is any function of the library
 * that uses them. */
void ost_foreign_threads_init(ost_function library);

/* The hold turns off the threads of OpenMP and OpenBLAS. Pass its result to
 * ost_foreign_threads_restore, on the same thread. Several threads may hold at once. */
int ost_foreign_threads_hold(void);
void ost_foreign_threads_restore(int held);
