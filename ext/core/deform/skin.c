#include "deform/skin.h"

#include "base/check.h"
#include "base/pool.h"
#include "deform/skin_kernels.h"

/* A block is checked, converted and skinned while it is in the first-level cache. */
enum { BLOCK = 256, CHUNK = 32 * BLOCK };

typedef struct {
    const ost_skinning *skinning;
    ost_skin_kernel kernel;
    ost_palette_entry *palette;
    int64_t pose, first_output;
    /* Precise points are skinned relative to these origins, at rest and posed. */
    ost_vec3 rest_origin, posed_origin;
    /* By chunk: whether a kernel met bad input. A separate pass to check the input would cost as
     * much as the skinning. */
    bool *chunk_is_faulty;
} skin_work;

static void set_lanes(float lanes[4], ost_quat value)
{
    lanes[0] = (float)value.x;
    lanes[1] = (float)value.y;
    lanes[2] = (float)value.z;
    lanes[3] = (float)value.w;
}

static void fill_entry(const skin_work *work, const ost_mat4 *matrix, ost_palette_entry *entry)
{
    ost_quat rotation =
        work->skinning->dual_quaternion ? ost_mat4_rotation(matrix) : ost_quat_identity();
    set_lanes(entry->rotation, rotation);
    for (int c = 0; c < 4; c++) {
        ost_vec3 column =
            c < 3 ? ost_mat4_column(matrix, c)
                  : ost_sub(ost_mat4_point(matrix, work->rest_origin), work->posed_origin);
        set_lanes(entry->columns[c], ost_quat_multiply(ost_quat_pure(column), rotation));
    }
}

static bool skin_precisely(const skin_work *work, ost_skin_block block, const ost_vec3 *points,
                           int64_t first)
{
    ost_vec3 *moved = (ost_vec3 *)work->skinning->moved_points + work->first_output + first;
    float before[BLOCK][3], after[BLOCK][3];
    for (int32_t v = 0; v < block.count; v++) {
        ost_vec3 p = ost_sub(points[v], work->rest_origin);
        before[v][0] = (float)p.x;
        before[v][1] = (float)p.y;
        before[v][2] = (float)p.z;
    }
    block.points = (const float *)before;
    block.moved_points = (float *)after;
    if (!work->kernel(&block))
        return false;
    for (int32_t v = 0; v < block.count; v++) {
        ost_vec3 p = ost_add((ost_vec3){after[v][0], after[v][1], after[v][2]}, work->posed_origin);
        moved[v] = block.values[(int64_t)v * block.width] > 0 ? p : points[v];
    }
    return true;
}

static bool skin_block(const skin_work *work, const ost_span *span, int64_t offset)
{
    const ost_skinning *skinning = work->skinning;
    int64_t first = span->first + offset;
    const ost_weights *weights = &skinning->weights;
    ost_skin_block block = {
        .palette = work->palette,
        .joint_count = weights->joint_count,
        .count = (int32_t)(span->count - offset < BLOCK ? span->count - offset : BLOCK),
        .width = weights->width,
        .joints = weights->joints + first * weights->width,
        .values = weights->values + first * weights->width,
    };
    if (skinning->normals && span->normals) {
        block.normals = span->normals + 3 * offset;
        block.moved_normals = skinning->moved_normals + 3 * (work->first_output + first);
    }
    if (skinning->precise)
        return skin_precisely(work, block, (const ost_vec3 *)span->points + offset, first);
    block.points = (const float *)span->points + 3 * offset;
    block.moved_points = (float *)skinning->moved_points + 3 * (work->first_output + first);
    return work->kernel(&block);
}

static void skin_chunk(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const skin_work *work = context;
    const ost_skinning *skinning = work->skinning;
    double points[3 * OST_SPAN];
    float normals[3 * OST_SPAN];
    for (int64_t first = begin; first < end; first += OST_SPAN) {
        ost_span span = {work->pose, first,
                         (int32_t)(end - first < OST_SPAN ? end - first : OST_SPAN), points,
                         normals};
        if (skinning->fetch) {
            skinning->fetch(skinning->context, &span);
        } else {
            span.points = (char *)skinning->points + first * (skinning->precise ? 24 : 12);
            span.normals = skinning->normals ? (float *)skinning->normals + 3 * first : NULL;
        }
        for (int64_t offset = 0; offset < span.count; offset += BLOCK) {
            if (!skin_block(work, &span, offset))
                work->chunk_is_faulty[begin / CHUNK] = true;
        }
    }
}

static ost_status check_floats(const char *name, const float *values, int64_t rows,
                               ost_error *error)
{
    for (int64_t v = 0; values && v < rows; v++) {
        if (!ost_all_finite(values + 3 * v, 3))
            return OST_REJECT(error, "%s[%ld] holds NaN or infinity; every number must be finite",
                              name, (long)v);
    }
    return OST_OK;
}

static ost_status name_the_fault(const ost_skinning *skinning, ost_error *error)
{
    const ost_weights *weights = &skinning->weights;
    int32_t count = weights->vertex_count;
    OST_TRY(skinning->precise ? ost_check_finite("vertices", skinning->points, count, 3, error)
                              : check_floats("vertices", skinning->points, count, error));
    OST_TRY(check_floats("normals", skinning->normals, count, error));
    OST_TRY(ost_check_indices("weights.joints", weights->joints, count, weights->width,
                              weights->joint_count, "matrices", error));
    return OST_REJECT(error, "the vertices are too far out to be skinned");
}

static ost_skin_kernel choose_kernel(bool dual_quaternion)
{
#if OST_X86
    if (ost_use_avx2())
        return dual_quaternion ? ost_skin_dual_quaternion_avx2 : ost_skin_linear_avx2;
#endif
    return dual_quaternion ? ost_skin_dual_quaternion : ost_skin_linear;
}

static void fill_palette(skin_work *work, const ost_mat4 *matrices)
{
    const ost_skinning *skinning = work->skinning;
    const ost_weights *weights = &skinning->weights;
    if (skinning->precise) {
        /* The origin is one of the closest pair among three vertices, so that it is never a stray
         * vertex far from the mesh. */
        const ost_vec3 *points = skinning->points;
        int64_t a = weights->vertex_count / 4, b = weights->vertex_count / 2, c = a + b;
        double ab = ost_distance(points[a], points[b]), ac = ost_distance(points[a], points[c]);
        int64_t anchor = ost_distance(points[b], points[c]) < ost_min(ab, ac) ? b : a;
        int32_t joint = weights->joints[anchor * weights->width];
        work->rest_origin = points[anchor];
        if (joint >= 0 && joint < weights->joint_count)
            work->posed_origin = ost_mat4_point(&matrices[joint], work->rest_origin);
    }
    ost_mat4 identity = ost_mat4_identity();
    for (int32_t j = -1; j < weights->joint_count; j++)
        fill_entry(work, j < 0 ? &identity : &matrices[j], &work->palette[j]);
}

ost_status ost_skin(const ost_skinning *skinning, ost_memory *memory, ost_error *error)
{
    int32_t count = skinning->weights.vertex_count, joint_count = skinning->weights.joint_count;
    OST_TRY(ost_check_finite("matrices", (const double *)skinning->matrices,
                             (int64_t)skinning->pose_count * joint_count, 16, error));
    ost_palette_entry *entries = OST_TEMP(memory, ost_palette_entry, (int64_t)joint_count + 1);
    skin_work work = {.skinning = skinning, .kernel = choose_kernel(skinning->dual_quaternion)};
    work.chunk_is_faulty = OST_TEMP(memory, bool, count / CHUNK + 1);
    if (memory->failed)
        return OST_NO_MEMORY;
    work.palette = entries + 1;

    for (int64_t pose = 0; pose < skinning->pose_count && count > 0; pose++) {
        work.pose = pose, work.first_output = pose * count;
        fill_palette(&work, skinning->matrices + pose * joint_count);
        ost_loop_run(
            &(ost_loop){.body = skin_chunk, .context = &work, .count = count, .grain = CHUNK});
        for (int32_t chunk = 0; chunk <= count / CHUNK; chunk++) {
            if (work.chunk_is_faulty[chunk])
                return name_the_fault(skinning, error);
        }
    }
    return OST_OK;
}
