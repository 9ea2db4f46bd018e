/* Progress and cancellation of a long call. Used from the calling thread only. */
#pragma once
#include <stdbool.h>

#include "base/status.h"

typedef struct {
    /* The listener is given a fraction that never falls, and returns false to cancel.
     * It may be NULL. */
    bool (*listener)(void *context, double fraction);
    void *context;

    /* The fields below must start at zero. */
    double stage_start, stage_end, next_report;
} ost_progress;

/* Ends the current stage, and opens one that runs until `end` of the whole call. */
OST_MUST_USE ost_status ost_progress_stage(ost_progress *progress, double end);

/* Reports the fraction of the current stage that is `done`. The listener gets at most 64 such
 * updates over the whole call. */
OST_MUST_USE ost_status ost_progress_update(ost_progress *progress, double done);
