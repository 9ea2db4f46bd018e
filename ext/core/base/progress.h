/* Progress and cancellation of a long call. Used from the calling thread only. */
#pragma once
#include <stdbool.h>

#include "base/status.h"

typedef struct {
    /* Is given a fraction that never falls, and returns false to cancel. May be NULL. */
    bool (*listener)(void *context, double fraction);
    void *context;

    /* Start these at zero. */
    double stage_start, stage_end, next_report;
} ost_progress;

/* Ends the current stage, and opens one that runs until `end` of the whole call. */
OST_MUST_USE ost_status ost_progress_stage(ost_progress *progress, double end);

/* Says how much of the current stage is done. The listener hears of it 64 times a call at most. */
OST_MUST_USE ost_status ost_progress_update(ost_progress *progress, double done);
