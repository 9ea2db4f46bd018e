/* One piece of work that the pool does while the caller does another. */
#pragma once
#include "base/memory.h"
#include "base/pool.h"

typedef ost_status (*ost_task_function)(void *context, ost_memory *memory, ost_error *error);

/* A task must start zeroed. It may be run several times, and its owner then releases its memory. */
typedef struct {
    ost_memory memory;

    ost_task_function work;
    void *context;
    ost_loop loop;
    ost_status status;
    ost_error error;
} ost_task;

/* Offers `work` to the pool, and returns at once. ost_task_join must follow. */
void ost_task_start(ost_task *task, ost_task_function work, void *context);

/* Waits for the task, and returns its status and error. If `caller_status`, the status of the
 * caller's own work, is a failure, returns that instead, and drops the task unless it has begun. */
OST_MUST_USE ost_status ost_task_join(ost_task *task, ost_status caller_status, ost_error *error);
