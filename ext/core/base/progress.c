#include "base/progress.h"

static ost_status report(ost_progress *progress, double fraction)
{
    progress->next_report = fraction + 1.0 / 64;
    bool go_on = !progress->listener || progress->listener(progress->context, fraction);
    return go_on ? OST_OK : OST_CANCELLED;
}

ost_status ost_progress_stage(ost_progress *progress, double end)
{
    progress->stage_start = progress->stage_end;
    progress->stage_end = end;
    return report(progress, progress->stage_start);
}

ost_status ost_progress_update(ost_progress *progress, double done)
{
    double fraction = progress->stage_start + done * (progress->stage_end - progress->stage_start);
    bool due = fraction >= progress->next_report && fraction < progress->stage_end;
    return due ? report(progress, fraction) : OST_OK;
}
