#include "base/task.h"

static void run(void *context, int64_t begin, int64_t end, int worker)
{
    (void)begin, (void)end, (void)worker;
    ost_task *task = context;
    task->status = task->work(task->context, &task->memory, &task->error);
}

void ost_task_start(ost_task *task, ost_task_function work, void *context)
{
    task->work = work, task->context = context;
    task->loop = (ost_loop){.body = run, .context = task, .count = 1, .grain = 1};
    ost_loop_start(&task->loop);
}

ost_status ost_task_join(ost_task *task, ost_status caller_status, ost_error *error)
{
    if (caller_status != OST_OK) {
        ost_loop_abandon(&task->loop);
        return caller_status;
    }
    ost_loop_finish(&task->loop);
    *error = task->error;
    return task->status;
}
