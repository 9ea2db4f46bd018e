#include "sparse/subdomains.h"

#include "base/groups.h"
#include "base/pool.h"
#include "sparse/cholesky.h"
#include "sparse/dense_lower.h"

/* A position is an index into the dissection's order.
 * Separator rows are counted from the first of them. */
typedef struct {
    int32_t first_position, own_count;
    /* The interface: separator rows, rising. They follow the subdomain's own rows in `matrix`. */
    int32_t *interface_rows;
    int32_t interface_count;
    ost_symmetric matrix; /* Has values only while the subdomain is being factored. */
    ost_cholesky *cholesky;
    ost_memory plan_memory; /* Holds the interface, the pattern and the analysis. */

    /* The fields below are set anew by each factorisation. */
    ost_panels factor;
    /* What eliminating the subdomain's own rows adds to the interface's block. */
    ost_dense_lower schur;
    ost_memory_mark before_schur;
    ost_memory *memory; /* Holds `factor` and `schur`. */
    ost_status status;
    ost_error error;
} subdomain;

struct ost_subdomains {
    const ost_symmetric *whole; /* The matrix that is being planned or factored. */
    ost_dissection dissection;
    int32_t first_separator; /* The position of the first separator row. */
    /* The entries of `whole`, grouped by the earlier position of their row and column. */
    ost_groups entries;
    int32_t *greater; /* By entry of `whole`: the greater of its two positions. */
    /* By worker: where CHOLMOD writes a subdomain's factor. The storage is reused, because touching
     * fresh pages costs as much as the arithmetic. */
    double *storage;
    int64_t storage_size;
    int workers;
    /* After the subdomains come all the separators, as one more subdomain with no interface. */
    subdomain *subdomains;
    ost_cholesky *cholesky; /* The analysis of `whole`, if there is only one subdomain. */
};

static void release_plan(void *object)
{
    const ost_subdomains *plan = object;
    for (int32_t p = 0; p < plan->dissection.subdomain_count; p++)
        ost_memory_release(&plan->subdomains[p].plan_memory);
}

static ost_status reserve_pattern(int32_t size, int64_t entries, ost_symmetric *matrix,
                                  ost_memory *memory)
{
    *matrix = (ost_symmetric){size, OST_KEEP(memory, int32_t, size + 1),
                              OST_KEEP(memory, int32_t, entries > INT32_MAX ? -1 : entries), NULL};
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

/* Sets the plan's `entries` and `greater`, which are temporaries. */
static ost_status group_entries(ost_subdomains *plan, ost_memory *memory)
{
    const ost_symmetric *whole = plan->whole;
    int32_t count = whole->starts[whole->size];
    int32_t *position = OST_TEMP(memory, int32_t, whole->size);
    int32_t *earlier = OST_TEMP(memory, int32_t, count);
    plan->greater = OST_TEMP(memory, int32_t, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < whole->size; i++)
        position[plan->dissection.order[i]] = i;
    for (int32_t column = 0; column < whole->size; column++) {
        for (int32_t e = whole->starts[column]; e < whole->starts[column + 1]; e++) {
            int32_t a = position[column], b = position[whole->rows[e]];
            earlier[e] = a < b ? a : b;
            plan->greater[e] = a < b ? b : a;
        }
    }
    return ost_group_by_key(earlier, NULL, count, whole->size, &plan->entries, memory);
}

/* Finds the subdomain's interface, and analyses its matrix. The matrix has the subdomain's own
 * columns whole. Of the interface's block it has just the diagonal,
 * which keeps it positive definite. */
static ost_status plan_subdomain(const ost_subdomains *plan, subdomain *domain, int worker)
{
    (void)worker;
    ost_memory *memory = &domain->plan_memory;
    const int32_t *starts = plan->entries.starts + domain->first_position;
    const int32_t *entries = plan->entries.items + starts[0];
    int32_t count = starts[domain->own_count] - starts[0];
    int32_t separator_count = plan->whole->size - plan->first_separator;
    ost_memory_mark start = ost_mark_memory(memory);
    int32_t *row_of_separator = OST_TEMP(memory, int32_t, separator_count);
    domain->interface_rows = OST_KEEP(memory, int32_t, separator_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < count; i++) {
        if (plan->greater[entries[i]] >= plan->first_separator)
            row_of_separator[plan->greater[entries[i]] - plan->first_separator] = 1;
    }
    for (int32_t separator = 0; separator < separator_count; separator++) {
        if (row_of_separator[separator]) {
            row_of_separator[separator] = domain->own_count + domain->interface_count;
            domain->interface_rows[domain->interface_count++] = separator;
        }
    }

    ost_symmetric *matrix = &domain->matrix;
    OST_TRY(reserve_pattern(domain->own_count + domain->interface_count,
                            count + domain->interface_count, matrix, memory));
    for (int32_t column = 0; column <= domain->own_count; column++)
        matrix->starts[column] = starts[column] - starts[0];
    for (int32_t i = 0; i < count; i++) {
        int32_t position = plan->greater[entries[i]];
        matrix->rows[i] = position < plan->first_separator
                              ? position - domain->first_position
                              : row_of_separator[position - plan->first_separator];
    }
    for (int32_t column = domain->own_count; column < matrix->size; column++) {
        matrix->rows[count++] = column;
        matrix->starts[column + 1] = count;
    }
    OST_TRY(ost_cholesky_analyse(matrix, plan->dissection.stages + domain->first_position,
                                 domain->interface_count, &domain->cholesky, memory,
                                 &domain->error));
    ost_rewind_memory(memory, start);
    return OST_OK;
}

/* The interface's trailing block of the factor has L22 L22' = D + S, where D is the interface's
 * diagonal. So the subdomain's term of the Schur complement is S = L22 L22' - D, which is left as a
 * temporary of the subdomain's memory. */
static ost_status find_schur_complement(subdomain *domain, const ost_supernodal *factor)
{
    ost_dense_lower *trailing = &domain->schur;
    domain->before_schur = ost_mark_memory(domain->memory);
    OST_TRY(ost_reserve_dense_lower(domain->interface_count, trailing, domain->memory));
    int32_t own = domain->own_count;
    for (int32_t s = factor->supernode_count - 1; s >= 0 && ost_end_column(factor, s) > own; s--) {
        ost_supernode block = factor->supernodes[s];
        for (int32_t c = block.width - 1; c >= 0 && block.rows[c] >= own; c--) {
            for (int32_t r = c; r < block.height; r++)
                *ost_dense_lower_entry(*trailing, block.rows[r] - own, block.rows[c] - own) =
                    block.values[(int64_t)c * block.height + r];
        }
    }
    ost_dense_lower_times_transpose(*trailing);
    for (int32_t b = 0; b < domain->interface_count; b++)
        *ost_dense_lower_entry(*trailing, b, b) -= *ost_diagonal(&domain->matrix, own + b);
    return OST_OK;
}

/* Factors the subdomain. Its panels and Schur complement go into its own memory,
 * and all else into `scratch`. */
static ost_status eliminate(const ost_subdomains *plan, subdomain *domain, double *storage,
                            ost_memory *scratch)
{
    ost_supernodal factor;
    int32_t *positions = OST_TEMP(scratch, int32_t, domain->matrix.size);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t row = 0; row < domain->own_count; row++)
        positions[row] = domain->first_position + row;
    for (int32_t b = 0; b < domain->interface_count; b++)
        positions[domain->own_count + b] = plan->first_separator + domain->interface_rows[b];
    OST_TRY(ost_cholesky_factor(domain->cholesky, &domain->matrix, storage, &factor, scratch,
                                &domain->error));
    ost_memory_mark start = ost_mark_memory(domain->memory);
    OST_TRY(
        ost_pack_panels(&factor, domain->own_count, positions, &domain->factor, domain->memory));
    ost_rewind_memory(domain->memory, start);
    return find_schur_complement(domain, &factor);
}

static ost_status fill_subdomain(const ost_subdomains *plan, subdomain *domain, ost_memory *scratch)
{
    const int32_t *entries = plan->entries.items + plan->entries.starts[domain->first_position];
    const int32_t *separators = plan->dissection.order + plan->first_separator;
    int32_t count = domain->matrix.starts[domain->own_count];
    domain->matrix.values = OST_TEMP(scratch, double, domain->matrix.starts[domain->matrix.size]);
    if (scratch->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < count; i++)
        domain->matrix.values[i] = plan->whole->values[entries[i]];
    for (int32_t b = 0; b < domain->interface_count; b++)
        domain->matrix.values[count + b] =
            *ost_diagonal(plan->whole, separators[domain->interface_rows[b]]);
    return OST_OK;
}

static ost_status factor_subdomain(const ost_subdomains *plan, subdomain *domain, int worker)
{
    ost_memory scratch = {0};
    ost_status status = fill_subdomain(plan, domain, &scratch);
    if (status == OST_OK)
        status = eliminate(plan, domain, plan->storage + worker * plan->storage_size, &scratch);
    ost_cholesky_forget_values(domain->cholesky);
    ost_memory_release(&scratch);
    return status;
}

typedef ost_status subdomain_step(const ost_subdomains *plan, subdomain *domain, int worker);

typedef struct {
    const ost_subdomains *plan;
    subdomain_step *step;
    /* The largest subdomains go first, so that the threads end together. */
    subdomain *queue[OST_MAX_SUBDOMAINS];
} step_work;

static void step_subdomains(void *context, int64_t begin, int64_t end, int worker)
{
    const step_work *work = context;
    for (int64_t i = begin; i < end; i++)
        work->queue[i]->status = work->step(work->plan, work->queue[i], worker);
}

static ost_status for_each_subdomain(const ost_subdomains *plan, subdomain_step *step,
                                     ost_error *error)
{
    int32_t count = plan->dissection.subdomain_count;
    step_work work = {plan, step, {0}};
    for (int32_t p = 0; p < count; p++) {
        int32_t at = p;
        for (; at > 0 && work.queue[at - 1]->own_count < plan->subdomains[p].own_count; at--)
            work.queue[at] = work.queue[at - 1];
        work.queue[at] = &plan->subdomains[p];
    }
    ost_loop loop = {.body = step_subdomains, .context = &work, .count = count, .grain = 1};
    loop.worker_limit = plan->workers;
    ost_loop_run(&loop);
    for (int32_t p = 0; p < count; p++) {
        *error = plan->subdomains[p].error;
        OST_TRY(plan->subdomains[p].status);
    }
    return OST_OK;
}

typedef struct {
    ost_symmetric *matrix;
    int32_t *entry_of; /* By row: its latest entry, plus one. */
    int32_t count;
} assembly_work;

/* Returns the value at (row, column), and appends the entry if the column does not have it yet. */
static double *entry_at(assembly_work *work, int32_t row, int32_t column)
{
    if (work->entry_of[row] <= work->matrix->starts[column]) {
        work->matrix->rows[work->count] = row;
        work->entry_of[row] = ++work->count;
    }
    return &work->matrix->values[work->entry_of[row] - 1];
}

/* Assembles the Schur complement: the separators' own entries, plus a dense block from each
 * subdomain. Its values are a temporary. */
static ost_status assemble_schur_complement(const ost_subdomains *plan, ost_symmetric *schur,
                                            ost_memory *memory)
{
    const int32_t *starts = plan->entries.starts + plan->first_separator;
    int32_t size = plan->whole->size - plan->first_separator,
            subdomain_count = plan->dissection.subdomain_count;
    int64_t capacity = starts[size] - starts[0];
    for (int32_t p = 0; p < subdomain_count; p++)
        capacity += (int64_t)plan->subdomains[p].interface_count *
                    (plan->subdomains[p].interface_count + 1) / 2;
    /* By subdomain: how many of its interface's columns are assembled. */
    int32_t *assembled = OST_TEMP(memory, int32_t, subdomain_count);
    assembly_work work = {schur, OST_TEMP(memory, int32_t, size), 0};
    double *values = OST_TEMP(memory, double, capacity);
    OST_TRY(reserve_pattern(size, capacity, schur, memory));
    schur->values = values;

    for (int32_t column = 0; column < size; column++) {
        for (int32_t i = starts[column]; i < starts[column + 1]; i++) {
            int32_t e = plan->entries.items[i];
            *entry_at(&work, plan->greater[e] - plan->first_separator, column) +=
                plan->whole->values[e];
        }
        for (int32_t p = 0; p < subdomain_count; p++) {
            const subdomain *domain = &plan->subdomains[p];
            if (assembled[p] == domain->interface_count ||
                domain->interface_rows[assembled[p]] != column)
                continue;
            for (int32_t b = assembled[p]; b < domain->interface_count; b++)
                *entry_at(&work, domain->interface_rows[b], column) +=
                    *ost_dense_lower_entry(domain->schur, b, assembled[p]);
            assembled[p]++;
        }
        schur->starts[column + 1] = work.count;
    }
    return OST_OK;
}

static ost_status factor_separators(const ost_subdomains *plan, subdomain *separators,
                                    ost_memory *scratch)
{
    separators->first_position = plan->first_separator,
    separators->own_count = plan->whole->size - plan->first_separator;
    if (separators->own_count == 0)
        return OST_OK;
    OST_TRY(assemble_schur_complement(plan, &separators->matrix, scratch));
    for (int32_t p = 0; p < plan->dissection.subdomain_count; p++)
        ost_rewind_memory(plan->subdomains[p].memory, plan->subdomains[p].before_schur);
    OST_TRY(ost_cholesky_analyse(
        &separators->matrix, plan->dissection.stages + plan->first_separator, separators->own_count,
        &separators->cholesky, scratch, &separators->error));
    return eliminate(plan, separators, NULL, scratch);
}

static ost_status join_factors(const ost_subdomains *plan, ost_panels *factor, ost_memory *memory)
{
    const subdomain *end = plan->subdomains + plan->dissection.subdomain_count + 1;
    int32_t count = 0;
    for (const subdomain *domain = plan->subdomains; domain < end; domain++)
        count += domain->factor.count;
    *factor = (ost_panels){plan->whole->size, 0, OST_KEEP(memory, int32_t, plan->whole->size),
                           OST_KEEP(memory, ost_panel, count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (const subdomain *domain = plan->subdomains; domain < end; domain++) {
        const int32_t *order = plan->dissection.order + domain->first_position;
        for (int32_t row = 0; row < domain->own_count; row++)
            factor->original[domain->first_position + row] = order[domain->factor.original[row]];
        for (int32_t p = 0; p < domain->factor.count; p++)
            factor->panels[factor->count++] = domain->factor.panels[p];
    }
    return OST_OK;
}

ost_status ost_plan_subdomains(const ost_symmetric *matrix, ost_embedding embedding,
                               ost_subdomains **result, ost_memory *memory, ost_error *error)
{
    ost_subdomains *plan = *result = OST_KEEP(memory, ost_subdomains, 1);
    ost_memory_mark start = ost_mark_memory(memory);
    OST_TRY(memory->failed ? OST_NO_MEMORY
                           : ost_dissect(matrix, embedding, &plan->dissection, memory));
    ost_rewind_memory(memory, start);
    plan->whole = matrix;
    int32_t count = plan->dissection.subdomain_count;
    if (count == 1)
        return ost_cholesky_analyse(matrix, NULL, 0, &plan->cholesky, memory, error);

    const int32_t *starts = plan->dissection.starts;
    plan->workers = ost_thread_count() < count ? ost_thread_count() : count;
    plan->first_separator = starts[count];
    plan->subdomains = OST_KEEP(memory, subdomain, count + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t p = 0; p < count; p++)
        plan->subdomains[p] =
            (subdomain){.first_position = starts[p], .own_count = starts[p + 1] - starts[p]};
    ost_memory_adopt(memory, plan, release_plan);
    OST_TRY(group_entries(plan, memory));
    return for_each_subdomain(plan, plan_subdomain, error);
}

static ost_status factor_whole(const ost_subdomains *plan, ost_panels *factor, ost_memory *scratch,
                               ost_memory *memory, ost_error *error)
{
    ost_supernodal whole;
    OST_TRY(ost_cholesky_factor(plan->cholesky, plan->whole, NULL, &whole, scratch, error));
    return ost_pack_panels(&whole, whole.size, NULL, factor, memory);
}

static ost_status factor_by_subdomains(ost_subdomains *plan, ost_panels *factor,
                                       ost_memory *scratch, ost_memory *memory, ost_error *error)
{
    int32_t count = plan->dissection.subdomain_count;
    for (int32_t p = 0; p <= count; p++)
        plan->subdomains[p].memory = ost_new_memory(memory);
    for (int32_t p = 0; p < count; p++) {
        int64_t size =
            /* Rounding up to a cache line aligns every worker's storage alike. */
            (ost_cholesky_storage_size(plan->subdomains[p].cholesky) + 7) / 8 * 8;
        plan->storage_size = size > plan->storage_size ? size : plan->storage_size;
    }
    plan->storage = OST_TEMP(scratch, double, plan->workers * plan->storage_size);
    if (memory->failed || scratch->failed)
        return OST_NO_MEMORY;
    OST_TRY(for_each_subdomain(plan, factor_subdomain, error));
    ost_memory_release(scratch);
    ost_status status = factor_separators(plan, &plan->subdomains[count], scratch);
    *error = plan->subdomains[count].error;
    return status == OST_OK ? join_factors(plan, factor, memory) : status;
}

ost_status ost_factor_subdomains(ost_subdomains *plan, const ost_symmetric *matrix,
                                 ost_panels *factor, ost_memory *memory, ost_error *error)
{
    ost_memory scratch = {0};
    ost_status status;
    plan->whole = matrix;
    if (plan->dissection.subdomain_count == 1) {
        status = factor_whole(plan, factor, &scratch, memory, error);
        ost_cholesky_forget_values(plan->cholesky);
    } else {
        status = factor_by_subdomains(plan, factor, &scratch, memory, error);
    }
    ost_memory_release(&scratch);
    return status;
}
