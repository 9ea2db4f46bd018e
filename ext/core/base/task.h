/* One piece of work that the pool does while the caller does another. */
#pragma once
#include "base/memory.h"
#include "base/pool.h"

typedef ost_status (*ost_task_work)(void *context, ost_memory *memory, ost_error *error);

/* Start it at zero. It may be run several times, and its owner then releases its memory. */
typedef struct {
    ost_memory memory;

    ost_task_work work;
    void *context;
    ost_loop loop;
    ost_status status;
    ost_error error;
} ost_task;

/* ost_task_join must follow. */
void ost_task_start(ost_task *task, ost_task_work work, void *context);

/* `meanwhile` is the status of the caller's own work. If that is a failure it is returned, and the
 * task is dropped unless it has begun. Otherwise the task's status is, with its error. */
OST_MUST_USE ost_status ost_task_join(ost_task *task, ost_status meanwhile, ost_error *error);
