#include "sparse/pieces.h"

#include "base/groups.h"
#include "base/pool.h"
#include "sparse/cholesky.h"
#include "sparse/triangle.h"

/* A place is a position in the dissection's order. The rows of the cuts count from the first. */
typedef struct {
    int32_t first_place, own_count;
    int32_t *border; /* Rows of the cuts, rising. They follow its own rows in its matrix. */
    int32_t border_count;
    ost_symmetric matrix; /* It has values only while it is being factored. */
    ost_cholesky *cholesky;
    ost_memory plan_memory; /* Holds all of the above. */

    /* These are set anew by each factorisation. */
    ost_panels factor;
    ost_lower_triangle leftover; /* What eliminating its own rows adds to the border's. */
    ost_memory_mark before_leftover;
    ost_memory *memory; /* Holds the factor and the leftover. */
    ost_status status;
    ost_error error;
} piece;

struct ost_pieces {
    const ost_symmetric *whole; /* The matrix that is being planned or factored. */
    ost_dissection dissection;
    int32_t first_cut;  /* A place. */
    ost_groups entries; /* Of the whole, by the lesser of their two places. */
    int32_t *greater;   /* By entry of the whole: the other place. */
    /* By worker: where CHOLMOD writes a piece's factor. Fresh pages cost as much as the sums do. */
    double *rooms;
    int64_t room_size;
    int workers;
    piece *pieces;          /* And after them the cuts, as a piece with no border. */
    ost_cholesky *cholesky; /* Of the whole, if it is one piece. */
};

static void release_plan(void *plan)
{
    const ost_pieces *job = plan;
    for (int32_t p = 0; p < job->dissection.piece_count; p++)
        ost_memory_release(&job->pieces[p].plan_memory);
}

static ost_status reserve_pattern(int32_t size, int64_t entries, ost_symmetric *matrix,
                                  ost_memory *memory)
{
    *matrix = (ost_symmetric){size, OST_KEEP(memory, int32_t, size + 1),
                              OST_KEEP(memory, int32_t, entries > INT32_MAX ? -1 : entries), NULL};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

static ost_status place_entries(ost_pieces *job, ost_memory *memory)
{
    const ost_symmetric *whole = job->whole;
    int32_t count = whole->starts[whole->size];
    int32_t *place = OST_TEMP(memory, int32_t, whole->size);
    int32_t *lesser = OST_TEMP(memory, int32_t, count);
    job->greater = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < whole->size; i++)
        place[job->dissection.order[i]] = i;
    for (int32_t column = 0; column < whole->size; column++) {
        for (int32_t e = whole->starts[column]; e < whole->starts[column + 1]; e++) {
            int32_t a = place[column], b = place[whole->rows[e]];
            lesser[e] = a < b ? a : b;
            job->greater[e] = a < b ? b : a;
        }
    }
    return ost_group_by_key(lesser, NULL, count, whole->size, &job->entries, memory);
}

/* Its matrix has its own columns whole. Of the border's it has just the diagonal, which keeps it
 * positive definite. */
static ost_status plan_piece(const ost_pieces *job, piece *part, int worker)
{
    (void)worker;
    ost_memory *memory = &part->plan_memory;
    const int32_t *starts = job->entries.starts + part->first_place;
    const int32_t *entries = job->entries.items + starts[0];
    int32_t count = starts[part->own_count] - starts[0];
    int32_t cut_count = job->whole->size - job->first_cut;
    ost_memory_mark start = ost_mark_memory(memory);
    int32_t *row_of_cut = OST_TEMP(memory, int32_t, cut_count);
    part->border = OST_KEEP(memory, int32_t, cut_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < count; i++) {
        if (job->greater[entries[i]] >= job->first_cut)
            row_of_cut[job->greater[entries[i]] - job->first_cut] = 1;
    }
    for (int32_t cut = 0; cut < cut_count; cut++) {
        if (row_of_cut[cut]) {
            row_of_cut[cut] = part->own_count + part->border_count;
            part->border[part->border_count++] = cut;
        }
    }

    ost_symmetric *matrix = &part->matrix;
    OST_TRY(reserve_pattern(part->own_count + part->border_count, count + part->border_count,
                            matrix, memory));
    for (int32_t column = 0; column <= part->own_count; column++)
        matrix->starts[column] = starts[column] - starts[0];
    for (int32_t i = 0; i < count; i++) {
        int32_t place = job->greater[entries[i]];
        matrix->rows[i] =
            place < job->first_cut ? place - part->first_place : row_of_cut[place - job->first_cut];
    }
    for (int32_t column = part->own_count; column < matrix->size; column++) {
        matrix->rows[count++] = column;
        matrix->starts[column + 1] = count;
    }
    OST_TRY(ost_cholesky_analyse(matrix, job->dissection.stages + part->first_place,
                                 part->border_count, &part->cholesky, memory, &part->error));
    ost_rewind_memory(memory, start);
    return OST_OK;
}

/* The border's corner of the factor is the root of its diagonal plus the leftover. */
static ost_status find_leftover(piece *part, const ost_supernodal *factor)
{
    ost_lower_triangle *corner = &part->leftover;
    part->before_leftover = ost_mark_memory(part->memory);
    OST_TRY(ost_reserve_triangle(part->border_count, corner, part->memory));
    int32_t own = part->own_count;
    for (int32_t s = factor->supernode_count - 1; s >= 0 && ost_end_column(factor, s) > own; s--) {
        ost_supernode block = factor->supernodes[s];
        for (int32_t c = block.width - 1; c >= 0 && block.rows[c] >= own; c--) {
            for (int32_t r = c; r < block.height; r++)
                *ost_triangle_entry(*corner, block.rows[r] - own, block.rows[c] - own) =
                    block.values[(int64_t)c * block.height + r];
        }
    }
    ost_square_triangle(*corner);
    for (int32_t b = 0; b < part->border_count; b++)
        *ost_triangle_entry(*corner, b, b) -= *ost_diagonal(&part->matrix, own + b);
    return OST_OK;
}

/* Leaves the piece's panels and its leftover in its memory, and all else in `scratch`. */
static ost_status eliminate(const ost_pieces *job, piece *part, double *room, ost_memory *scratch)
{
    ost_supernodal factor;
    int32_t *places = OST_TEMP(scratch, int32_t, part->matrix.size);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < part->own_count; row++)
        places[row] = part->first_place + row;
    for (int32_t b = 0; b < part->border_count; b++)
        places[part->own_count + b] = job->first_cut + part->border[b];
    OST_TRY(
        ost_cholesky_factor(part->cholesky, &part->matrix, room, &factor, scratch, &part->error));
    ost_memory_mark start = ost_mark_memory(part->memory);
    OST_TRY(ost_pack_panels(&factor, part->own_count, places, &part->factor, part->memory));
    ost_rewind_memory(part->memory, start);
    return find_leftover(part, &factor);
}

static ost_status fill_piece(const ost_pieces *job, piece *part, ost_memory *scratch)
{
    const int32_t *entries = job->entries.items + job->entries.starts[part->first_place];
    const int32_t *cuts = job->dissection.order + job->first_cut;
    int32_t count = part->matrix.starts[part->own_count];
    part->matrix.values = OST_TEMP(scratch, double, part->matrix.starts[part->matrix.size]);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < count; i++)
        part->matrix.values[i] = job->whole->values[entries[i]];
    for (int32_t b = 0; b < part->border_count; b++)
        part->matrix.values[count + b] = *ost_diagonal(job->whole, cuts[part->border[b]]);
    return OST_OK;
}

static ost_status factor_piece(const ost_pieces *job, piece *part, int worker)
{
    ost_memory scratch = {0};
    ost_status status = fill_piece(job, part, &scratch);
    if (status == OST_OK)
        status = eliminate(job, part, job->rooms + worker * job->room_size, &scratch);
    ost_cholesky_forget_values(part->cholesky);
    ost_memory_release(&scratch);
    return status;
}

typedef ost_status piece_step(const ost_pieces *job, piece *part, int worker);

typedef struct {
    const ost_pieces *job;
    piece_step *step;
    piece *queue[OST_MOST_PIECES]; /* The largest first, so that the threads end together. */
} stepping;

static void step_pieces(void *context, int64_t begin, int64_t end, int worker)
{
    const stepping *task = context;
    for (int64_t i = begin; i < end; i++)
        task->queue[i]->status = task->step(task->job, task->queue[i], worker);
}

static ost_status for_each_piece(const ost_pieces *job, piece_step *step, ost_error *error)
{
    int32_t count = job->dissection.piece_count;
    stepping task = {job, step, {0}};
    for (int32_t p = 0; p < count; p++) {
        int32_t at = p;
        for (; at > 0 && task.queue[at - 1]->own_count < job->pieces[p].own_count; at--)
            task.queue[at] = task.queue[at - 1];
        task.queue[at] = &job->pieces[p];
    }
    ost_loop loop = {.body = step_pieces, .context = &task, .count = count, .grain = 1};
    loop.worker_limit = job->workers;
    ost_loop_run(&loop);
    for (int32_t p = 0; p < count; p++) {
        *error = job->pieces[p].error;
        OST_TRY(job->pieces[p].status);
    }
    return OST_OK;
}

typedef struct {
    ost_symmetric *matrix;
    int32_t *entry_of; /* By row: its latest entry, plus one. */
    int32_t count;
} filling;

/* Lists the row in the column if it is new there. */
static double *entry_at(filling *state, int32_t row, int32_t column)
{
    if (state->entry_of[row] <= state->matrix->starts[column]) {
        state->matrix->rows[state->count] = row;
        state->entry_of[row] = ++state->count;
    }
    return &state->matrix->values[state->entry_of[row] - 1];
}

/* The cuts' own entries, and a full block for each border. */
static ost_status assemble_cuts(const ost_pieces *job, ost_symmetric *cuts, ost_memory *memory)
{
    const int32_t *starts = job->entries.starts + job->first_cut;
    int32_t size = job->whole->size - job->first_cut, piece_count = job->dissection.piece_count;
    int64_t most = starts[size] - starts[0];
    for (int32_t p = 0; p < piece_count; p++)
        most += (int64_t)job->pieces[p].border_count * (job->pieces[p].border_count + 1) / 2;
    int32_t *passed = OST_TEMP(memory, int32_t, piece_count); /* Of each border. */
    filling state = {cuts, OST_TEMP(memory, int32_t, size), 0};
    double *values = OST_TEMP(memory, double, most);
    OST_TRY(reserve_pattern(size, most, cuts, memory));
    cuts->values = values;

    for (int32_t column = 0; column < size; column++) {
        for (int32_t i = starts[column]; i < starts[column + 1]; i++) {
            int32_t e = job->entries.items[i];
            *entry_at(&state, job->greater[e] - job->first_cut, column) += job->whole->values[e];
        }
        for (int32_t p = 0; p < piece_count; p++) {
            const piece *part = &job->pieces[p];
            if (passed[p] == part->border_count || part->border[passed[p]] != column)
                continue;
            for (int32_t b = passed[p]; b < part->border_count; b++)
                *entry_at(&state, part->border[b], column) +=
                    *ost_triangle_entry(part->leftover, b, passed[p]);
            passed[p]++;
        }
        cuts->starts[column + 1] = state.count;
    }
    return OST_OK;
}

static ost_status factor_cuts(const ost_pieces *job, piece *cuts, ost_memory *scratch)
{
    cuts->first_place = job->first_cut, cuts->own_count = job->whole->size - job->first_cut;
    if (cuts->own_count == 0)
        return OST_OK;
    OST_TRY(assemble_cuts(job, &cuts->matrix, scratch));
    for (int32_t p = 0; p < job->dissection.piece_count; p++)
        ost_rewind_memory(job->pieces[p].memory, job->pieces[p].before_leftover);
    OST_TRY(ost_cholesky_analyse(&cuts->matrix, job->dissection.stages + job->first_cut,
                                 cuts->own_count, &cuts->cholesky, scratch, &cuts->error));
    return eliminate(job, cuts, NULL, scratch);
}

static ost_status join_factors(const ost_pieces *job, ost_panels *factor, ost_memory *memory)
{
    const piece *end = job->pieces + job->dissection.piece_count + 1;
    int32_t count = 0;
    for (const piece *part = job->pieces; part < end; part++)
        count += part->factor.count;
    *factor = (ost_panels){job->whole->size, 0, OST_KEEP(memory, int32_t, job->whole->size),
                           OST_KEEP(memory, ost_panel, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (const piece *part = job->pieces; part < end; part++) {
        const int32_t *order = job->dissection.order + part->first_place;
        for (int32_t row = 0; row < part->own_count; row++)
            factor->original[part->first_place + row] = order[part->factor.original[row]];
        for (int32_t p = 0; p < part->factor.count; p++)
            factor->panels[factor->count++] = part->factor.panels[p];
    }
    return OST_OK;
}

ost_status ost_plan_pieces(const ost_symmetric *matrix, ost_layout layout, ost_pieces **pieces,
                           ost_memory *memory, ost_error *error)
{
    ost_pieces *job = *pieces = OST_KEEP(memory, ost_pieces, 1);
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(memory->failed ? OST_NO_MEMORY : ost_dissect(matrix, layout, &job->dissection, memory));
    ost_rewind_memory(memory, start);
    job->whole = matrix;
    int32_t count = job->dissection.piece_count;
    if (count == 1)
        return ost_cholesky_analyse(matrix, NULL, 0, &job->cholesky, memory, error);

    const int32_t *starts = job->dissection.starts;
    job->workers = ost_thread_count() < count ? ost_thread_count() : count;
    job->first_cut = starts[count];
    job->pieces = OST_KEEP(memory, piece, count + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t p = 0; p < count; p++)
        job->pieces[p] = (piece){.first_place = starts[p], .own_count = starts[p + 1] - starts[p]};
    ost_memory_adopt(memory, job, release_plan);
    OST_TRY(place_entries(job, memory));
    return for_each_piece(job, plan_piece, error);
}

static ost_status factor_whole(const ost_pieces *job, ost_panels *factor, ost_memory *scratch,
                               ost_memory *memory, ost_error *error)
{
    ost_supernodal whole;
    OST_TRY(ost_cholesky_factor(job->cholesky, job->whole, NULL, &whole, scratch, error));
    return ost_pack_panels(&whole, whole.size, NULL, factor, memory);
}

static ost_status factor_in_pieces(ost_pieces *job, ost_panels *factor, ost_memory *scratch,
                                   ost_memory *memory, ost_error *error)
{
    int32_t count = job->dissection.piece_count;
    for (int32_t p = 0; p <= count; p++)
        job->pieces[p].memory = ost_new_memory(memory);
    for (int32_t p = 0; p < count; p++) {
        int64_t size =
            (ost_cholesky_room(job->pieces[p].cholesky) + 7) / 8 * 8; /* Aligned alike. */
        job->room_size = size > job->room_size ? size : job->room_size;
    }
    job->rooms = OST_TEMP(scratch, double, job->workers * job->room_size);
    if (memory->failed || scratch->failed)
        return OST_NO_MEMORY;
    OST_TRY(for_each_piece(job, factor_piece, error));
    ost_memory_release(scratch);
    ost_status status = factor_cuts(job, &job->pieces[count], scratch);
    *error = job->pieces[count].error;
    return status == OST_OK ? join_factors(job, factor, memory) : status;
}

ost_status ost_factor_pieces(ost_pieces *pieces, const ost_symmetric *matrix, ost_panels *factor,
                             ost_memory *memory, ost_error *error)
{
    ost_memory scratch = {0};
    ost_status status;
    pieces->whole = matrix;
    if (pieces->dissection.piece_count == 1) {
        status = factor_whole(pieces, factor, &scratch, memory, error);
        ost_cholesky_forget_values(pieces->cholesky);
    } else {
        status = factor_in_pieces(pieces, factor, &scratch, memory, error);
    }
    ost_memory_release(&scratch);
    return status;
}
