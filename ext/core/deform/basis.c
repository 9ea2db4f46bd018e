#include "deform/basis.h"

#include <string.h>

#include "base/pool.h"

enum { RUN = 256 }; /* Members at a time: their sums stay in the first cache. */

static int terms_per_group(const ost_handles *handles)
{
    return handles->partners ? 2 : 1;
}

static void find_centres(const ost_handles *handles, ost_handle_groups groups,
                         const ost_vec3 *vertices, ost_vec3 *centres)
{
    int32_t sizes[OST_MOST_TERMS] = {0};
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
    int each = terms_per_group(handles);
    if (groups.count > OST_MOST_TERMS / each)
        return OST_OK;
    int64_t size = patch->free_count;
    *basis = (ost_basis){each * groups.count, OST_KEEP(memory, ost_vec3, groups.count),
                         OST_KEEP(memory, float, size * OST_QUAD * each * groups.count)};
    ost_polyharmonic_space space;
    OST_TRY(ost_reserve_polyharmonic(system, &space, memory));
    find_centres(handles, groups, vertices, basis->centres);

    float *column = basis->columns;
    for (int32_t term = 0; term < basis->term_count; term++) {
        OST_TRY(ost_progress_update(progress, (double)term / basis->term_count));
        memset(space.values + size, 0, (size_t)(patch->count - size) * sizeof(ost_quad));
        for (int32_t g = 0; g < handles->grip_count; g++) {
            ost_grip grip = handles->grips[g];
            int32_t member = ost_member_of(patch, grip.slot);
            if (member < 0 || each * groups.of_handle[grip.handle] + grip.mirrored != term)
                continue;
            ost_vec3 arm =
                ost_sub(vertices[handles->vertices[grip.handle]], basis->centres[term / each]);
            arm = ost_scale(arm, 1 / unit);
            space.values[member] =
                ost_quad_scale((ost_quad){{arm.x, arm.y, arm.z, 1}}, grip.weight);
        }
        ost_solve_polyharmonic(system, NULL, &space);
        for (int lane = 0; lane < OST_QUAD; lane++) {
            for (int32_t m = 0; m < size; m++) {
                double value = space.values[m].lane[lane]; /* Subnormal floats are slow. */
                *column++ = fabs(value) > 1e-15 ? (float)value : 0;
            }
        }
    }
    return OST_OK;
}

/* A column of the basis, and how far it moves a member for each unit that it holds. */
typedef struct {
    const float *column;
    float x, y, z;
} factor;

typedef struct {
    const ost_patch *patch;
    ost_quad *moves;
    int count; /* A multiple of four. */
    factor factors[OST_QUAD * OST_MOST_TERMS];
} product;

OST_INLINE void multiply_run(const product *job, int64_t begin, int64_t length)
{
    float x[RUN] = {0}, y[RUN] = {0}, z[RUN] = {0};
    for (int i = 0; i < job->count; i += OST_QUAD) {
        factor a = job->factors[i], b = job->factors[i + 1], c = job->factors[i + 2],
               d = job->factors[i + 3];
        for (int64_t m = 0; m < length; m++) {
            float p = a.column[begin + m], q = b.column[begin + m], r = c.column[begin + m],
                  s = d.column[begin + m];
            x[m] += a.x * p + b.x * q + c.x * r + d.x * s;
            y[m] += a.y * p + b.y * q + c.y * r + d.y * s;
            z[m] += a.z * p + b.z * q + c.z * r + d.z * s;
        }
    }
    for (int64_t m = 0; m < length; m++)
        job->moves[job->patch->node[begin + m]] = (ost_quad){{x[m], y[m], z[m], 0}};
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
                     const ost_mat4 *matrices, double unit, ost_quad *moves)
{
    product job = {.patch = patch, .moves = moves};
    const ost_mat4 identity = ost_mat4_identity();
    int each = terms_per_group(handles);
    for (int32_t term = 0; term < basis->term_count; term++) {
        const ost_mat4 *matrix = &matrices[term / each];
        ost_vec3 centre = basis->centres[term / each];
        bool moved = false;
        for (int c = 0; c < OST_QUAD; c++) {
            ost_vec3 way =
                c < 3 ? ost_sub(ost_mat4_column(matrix, c), ost_mat4_column(&identity, c))
                      : ost_scale(ost_sub(ost_mat4_point(matrix, centre), centre), 1 / unit);
            way = term % each ? ost_reflect(way, handles->normal) : way;
            const float *column =
                basis->columns + ((int64_t)term * OST_QUAD + c) * patch->free_count;
            job.factors[job.count + c] = (factor){column, (float)way.x, (float)way.y, (float)way.z};
            moved |= ost_dot(way, way) > 0;
        }
        job.count += moved ? OST_QUAD : 0;
    }
    ost_loop loop = {
        .body = multiply, .context = &job, .count = patch->free_count, .grain = 32 * (int64_t)RUN};
#if OST_X86
    loop.body = ost_use_avx2() ? multiply_avx2 : multiply;
#endif
    ost_loop_run(&loop);
}
