#include "deform/basis.h"

#include <string.h>

#include "base/pool.h"

/* So many members are summed at a time, to stay in the first-level cache. */
enum { RUN = 256 };

static int terms_per_group(const ost_handles *handles)
{
    return handles->partners ? 2 : 1;
}

static void find_centres(const ost_handles *handles, ost_handle_groups groups,
                         const ost_vec3 *vertices, ost_vec3 *centres)
{
    int32_t sizes[OST_MAX_TERMS] = {0};
    for (int32_t h = 0; h < handles->count; h++) {
        int32_t g = groups.of_handle[h];
        centres[g] = ost_lerp(centres[g], vertices[handles->vertices[h]], 1.0 / ++sizes[g]);
    }
}

ost_status ost_build_basis(const ost_polyharmonic *system, const ost_handles *handles,
                           ost_handle_groups groups, const ost_vec3 *vertices, double unit,
                           ost_basis *basis, ost_progress *progress, ost_memory *memory)
{
    const ost_patch *patch = system->patch;
    int per_group = terms_per_group(handles);
    if (groups.count > OST_MAX_TERMS / per_group)
        return OST_OK;
    int64_t size = patch->free_count;
    *basis = (ost_basis){per_group * groups.count, OST_KEEP(memory, ost_vec3, groups.count),
                         OST_KEEP(memory, float, size * OST_QUAD * per_group * groups.count)};
    ost_polyharmonic_space space;
    OST_TRY(ost_reserve_polyharmonic(system, &space, memory));
    find_centres(handles, groups, vertices, basis->centres);

    float *column = basis->columns;
    for (int32_t term = 0; term < basis->term_count; term++) {
        OST_TRY(ost_progress_update(progress, (double)term / basis->term_count));
        memset(space.values + size, 0, (size_t)(patch->count - size) * sizeof(ost_vec4));
        for (int32_t g = 0; g < handles->constraint_count; g++) {
            ost_handle_constraint constraint = handles->constraints[g];
            int32_t member = ost_member_of(patch, constraint.slot);
            if (member < 0 ||
                per_group * groups.of_handle[constraint.handle] + constraint.mirrored != term)
                continue;
            ost_vec3 offset = ost_sub(vertices[handles->vertices[constraint.handle]],
                                      basis->centres[term / per_group]);
            offset = ost_scale(offset, 1 / unit);
            space.values[member] =
                ost_vec4_scale((ost_vec4){{offset.x, offset.y, offset.z, 1}}, constraint.weight);
        }
        ost_solve_polyharmonic(system, NULL, &space);
        for (int lane = 0; lane < OST_QUAD; lane++) {
            for (int32_t m = 0; m < size; m++) {
                double value = space.values[m].lane[lane];
                /* Tiny values become 0, because subnormal floats are slow. */
                *column++ = fabs(value) > 1e-15 ? (float)value : 0;
            }
        }
    }
    return OST_OK;
}

/* A column of the basis, and the displacement (x, y, z) that it multiplies. */
typedef struct {
    const float *column;
    float x, y, z;
} scaled_column;

typedef struct {
    const ost_patch *patch;
    ost_vec4 *displacements;
    int count; /* Of `columns`: a multiple of four. */
    scaled_column columns[OST_QUAD * OST_MAX_TERMS];
} product_work;

OST_INLINE void multiply_run(const product_work *work, int64_t begin, int64_t length)
{
    float x[RUN] = {0}, y[RUN] = {0}, z[RUN] = {0};
    for (int i = 0; i < work->count; i += OST_QUAD) {
        scaled_column a = work->columns[i], b = work->columns[i + 1], c = work->columns[i + 2],
                      d = work->columns[i + 3];
        for (int64_t m = 0; m < length; m++) {
            float p = a.column[begin + m], q = b.column[begin + m], r = c.column[begin + m],
                  s = d.column[begin + m];
            x[m] += a.x * p + b.x * q + c.x * r + d.x * s;
            y[m] += a.y * p + b.y * q + c.y * r + d.y * s;
            z[m] += a.z * p + b.z * q + c.z * r + d.z * s;
        }
    }
    for (int64_t m = 0; m < length; m++)
        work->displacements[work->patch->node[begin + m]] = (ost_vec4){{x[m], y[m], z[m], 0}};
}

static void multiply(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    for (; begin < end; begin += RUN)
        multiply_run(context, begin, end - begin < RUN ? end - begin : RUN);
}

#if OST_X86
OST_AVX2 static void multiply_avx2(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    for (; begin < end; begin += RUN)
        multiply_run(context, begin, end - begin < RUN ? end - begin : RUN);
}
#endif

void ost_apply_basis(const ost_basis *basis, const ost_patch *patch, const ost_handles *handles,
                     const ost_mat4 *matrices, double unit, ost_vec4 *displacements)
{
    product_work work = {.patch = patch, .displacements = displacements};
    const ost_mat4 identity = ost_mat4_identity();
    int per_group = terms_per_group(handles);
    for (int32_t term = 0; term < basis->term_count; term++) {
        const ost_mat4 *matrix = &matrices[term / per_group];
        ost_vec3 centre = basis->centres[term / per_group];
        bool moved = false;
        for (int c = 0; c < OST_QUAD; c++) {
            ost_vec3 coefficient =
                c < 3 ? ost_sub(ost_mat4_column(matrix, c), ost_mat4_column(&identity, c))
                      : ost_scale(ost_sub(ost_mat4_point(matrix, centre), centre), 1 / unit);
            coefficient =
                term % per_group ? ost_reflect(coefficient, handles->normal) : coefficient;
            const float *column =
                basis->columns + ((int64_t)term * OST_QUAD + c) * patch->free_count;
            work.columns[work.count + c] = (scaled_column){
                column, (float)coefficient.x, (float)coefficient.y, (float)coefficient.z};
            moved |= ost_dot(coefficient, coefficient) > 0;
        }
        work.count += moved ? OST_QUAD : 0;
    }
    ost_loop loop = {
        .body = multiply, .context = &work, .count = patch->free_count, .grain = 32 * (int64_t)RUN};
#if OST_X86
    loop.body = ost_use_avx2() ? multiply_avx2 : multiply;
#endif
    ost_loop_run(&loop);
}
