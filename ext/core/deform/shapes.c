#include "deform/shapes.h"

#include <string.h>

#include "base/check.h"
#include "base/cpu.h"
#include "base/pool.h"

#if OST_X86
#include <immintrin.h>
#endif

ost_status ost_build_shapes(const ost_sparse_shapes *given, ost_shapes *shapes, ost_memory *memory,
                            ost_error *error)
{
    int64_t total = 0, cells = ((int64_t)given->vertex_count / OST_SPAN + 1) * given->shape_count;
    for (int32_t s = 0; s < given->shape_count; s++)
        total += given->counts[s] < 0 ? INT32_MAX + 1LL : given->counts[s];
    if (total != given->entry_count || given->vertex_count < 0)
        return OST_REJECT(error, "the counts of the shapes do not add up");
    OST_TRY(ost_check_indices("shapes", given->vertices, total, 1, given->vertex_count, "vertices",
                              error));
    int32_t *starts = OST_KEEP(memory, int32_t, cells + 2);
    *shapes = (ost_shapes){given->vertex_count, given->shape_count, starts,
                           OST_KEEP(memory, ost_shape_entry, total)};
    if (memory->failed)
        return OST_NO_MEMORY;

    /* A counting sort: the first pass counts two places ahead, and the second fills. */
    for (int filling = 0; filling < 2; filling++) {
        for (int32_t s = 0, e = 0; s < given->shape_count; s++) {
            for (int32_t end = e + given->counts[s]; e < end; e++) {
                int64_t cell = (int64_t)(given->vertices[e] / OST_SPAN) * given->shape_count + s;
                int32_t place = starts[cell + 2 - filling]++;
                const float *d = given->deltas + 3 * (int64_t)e;
                if (filling)
                    shapes->entries[place] =
                        (ost_shape_entry){{d[0], d[1], d[2]}, given->vertices[e] % OST_SPAN};
            }
        }
        for (int64_t cell = 1; !filling && cell < cells + 2; cell++)
            starts[cell] += starts[cell - 1];
    }
    return OST_OK;
}

typedef float span_sums[OST_SPAN][4];

static void add_entries(const ost_shape_entry *entry, const ost_shape_entry *end, float amount,
                        span_sums sums)
{
    for (; entry < end; entry++) {
        for (int k = 0; k < 3; k++)
            sums[entry->place][k] += amount * entry->delta[k];
    }
}

#if OST_X86
/* An entry's `place` is masked out, because as a float it would be subnormal,
 * which is slow to multiply. */
OST_AVX2 static void add_entries_avx2(const ost_shape_entry *entry, const ost_shape_entry *end,
                                      float amount, span_sums sums)
{
    __m128 factor = _mm_set1_ps(amount), zero = _mm_setzero_ps();
    for (; entry < end; entry++) {
        __m128 delta = _mm_blend_ps(_mm_loadu_ps((const float *)entry), zero, 8);
        float *sum = sums[entry->place];
        _mm_storeu_ps(sum, _mm_fmadd_ps(delta, factor, _mm_loadu_ps(sum)));
    }
}
#endif

static void sum_span(const ost_shapes *shapes, const double *amounts, const ost_span *span,
                     span_sums sums)
{
    void (*add)(const ost_shape_entry *, const ost_shape_entry *, float, span_sums) = add_entries;
#if OST_X86
    add = ost_use_avx2() ? add_entries_avx2 : add;
#endif
    memset(sums, 0, (size_t)span->count * sizeof sums[0]);
    for (int32_t s = 0; shapes && s < shapes->shape_count; s++) {
        const int32_t *range = shapes->starts + span->first / OST_SPAN * shapes->shape_count + s;
        if (amounts[s] != 0 && range[0] < range[1])
            add(shapes->entries + range[0], shapes->entries + range[1], (float)amounts[s], sums);
    }
}

/* out = base + sums. Each store but the last writes four floats, as one SIMD vector, and the next
 * store overwrites the fourth. */
static void add_to_floats(const float *base, span_sums sums, int32_t count, float *out)
{
    for (int64_t v = 0; v < count - 1; v++) {
        float sum[4];
        for (int k = 0; k < 4; k++)
            sum[k] = base[3 * v + k] + sums[v][k];
        memcpy(out + 3 * v, sum, sizeof sum);
    }
    for (int64_t k = 0, v = count - 1; v >= 0 && k < 3; k++)
        out[3 * v + k] = base[3 * v + k] + sums[v][k];
}

static void fetch_span(const void *context, const ost_span *span)
{
    const ost_morphing *morphing = context;
    const ost_skinning *base = &morphing->skinning;
    const double *amounts = morphing->amounts + span->pose * morphing->of_points->shape_count;
    _Alignas(16) span_sums sums;
    sum_span(morphing->of_points, amounts, span, sums);
    if (!base->precise)
        add_to_floats((const float *)base->points + 3 * span->first, sums, span->count,
                      span->points);
    for (int32_t v = 0; base->precise && v < span->count; v++)
        ((ost_vec3 *)span->points)[v] = ost_add(((const ost_vec3 *)base->points)[span->first + v],
                                                (ost_vec3){sums[v][0], sums[v][1], sums[v][2]});
    if (!base->normals || !span->normals)
        return;
    sum_span(morphing->of_normals, amounts, span, sums);
    add_to_floats(base->normals + 3 * span->first, sums, span->count, span->normals);
}

static void morph_spans(void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const ost_skinning *base = &((const ost_morphing *)context)->skinning;
    int64_t total = base->weights.vertex_count, spans = (total + OST_SPAN - 1) / OST_SPAN;
    for (int64_t i = begin; i < end; i++) {
        int64_t first = i % spans * OST_SPAN, at = 3 * (i / spans * total + first);
        ost_span span = {i / spans, first,
                         (int32_t)(total - first < OST_SPAN ? total - first : OST_SPAN),
                         (char *)base->moved_points + at * (base->precise ? 8 : 4),
                         base->moved_normals ? base->moved_normals + at : NULL};
        fetch_span(context, &span);
        for (int64_t v = 0; span.normals && v < span.count; v++) {
            float *n = span.normals + 3 * v,
                  length = sqrtf(n[0] * n[0] + n[1] * n[1] + n[2] * n[2]);
            for (int k = 0; k < 3; k++)
                n[k] *= length > 0 ? 1 / length : 0;
        }
    }
}

ost_status ost_morph(const ost_morphing *morphing, ost_memory *memory, ost_error *error)
{
    ost_skinning skinning = morphing->skinning;
    OST_TRY(ost_check_finite("values", morphing->amounts, skinning.pose_count,
                             morphing->of_points->shape_count, error));
    if (skinning.matrices) {
        skinning.fetch = fetch_span;
        skinning.context = morphing;
        return ost_skin(&skinning, memory, error);
    }
    int64_t spans = ((int64_t)skinning.weights.vertex_count + OST_SPAN - 1) / OST_SPAN;
    ost_loop_run(&(ost_loop){.body = morph_spans,
                             .context = (void *)morphing,
                             .count = spans * skinning.pose_count,
                             .grain = 8});
    return OST_OK;
}
