#include "geom/tails.h"

#include "base/check.h"

static const double END_LENGTH = 0.7;
/* Joints coincide if they are within this fraction of the skeleton's size. */
static const double COINCIDENT = 1e-4;

static double size_of(const ost_skeleton *skeleton)
{
    ost_box box = ost_empty_box();
    for (int32_t j = 0; j < skeleton->count; j++) {
        if (skeleton->deform[j])
            ost_box_include(&box, skeleton->heads[j]);
    }
    return ost_box_diagonal(box);
}

ost_status ost_guess_tails(const ost_skeleton *skeleton, ost_vec3 *tails, ost_memory *memory,
                           ost_error *error)
{
    int32_t *order;
    OST_TRY(ost_check_skeleton(skeleton, &order, memory, error));
    ost_vec3 *incoming = OST_TEMP(memory, ost_vec3, skeleton->count);
    double *best_score = OST_TEMP(memory, double, skeleton->count);
    if (memory->failed)
        return OST_NO_MEMORY;

    const ost_vec3 *heads = skeleton->heads;
    double tiny = COINCIDENT * size_of(skeleton);
    for (int32_t i = 0; i < skeleton->count; i++) {
        int32_t joint = order[i], parent = skeleton->parents[joint];
        tails[joint] = heads[joint];
        if (parent < 0)
            continue;
        ost_vec3 step = ost_sub(heads[joint], heads[parent]);
        bool apart = ost_length(step) > tiny;
        incoming[joint] = apart ? step : incoming[parent];
        tails[joint] = ost_confine(ost_add_scaled(heads[joint], incoming[joint], END_LENGTH),
                                   OST_LARGEST_VALUE);

        double straightness = ost_dot(ost_normalize(step), ost_normalize(incoming[parent]));
        double score = 2 + straightness + (skeleton->deform[joint] ? 3 : 0);
        if (apart && score > best_score[parent] + 1e-6) {
            best_score[parent] = score;
            tails[parent] = heads[joint];
        }
    }
    return OST_OK;
}
