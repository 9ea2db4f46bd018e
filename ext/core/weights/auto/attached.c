#include "weights/auto/attached.h"

#include <string.h>

/* Where locked joints leave a node less weight than this,
 * its own heat weights make up the difference. */
static const double LEAST_LEFT = 0.02;

static bool is_chosen_to_follow(const ost_proposal *proposal, int32_t shell)
{
    return proposal->chosen[shell] && ost_policy_of(proposal->kinds[shell]).is_attached;
}

static void append_unlocked(const ost_proposal *proposal, int32_t node, ost_row row, int32_t place,
                            ost_entries *entries)
{
    int32_t first = entries->count;
    double left = 0;
    for (int32_t i = 0; i < row.count; i++) {
        if (ost_is_barred(proposal, node, row.items[i].joint))
            continue;
        ost_append_entry(entries, place, row.items[i].joint, row.items[i].value);
        left += row.items[i].value;
    }
    if (left < LEAST_LEFT)
        ost_append_row(entries, place, ost_row_of(&proposal->heat, node), LEAST_LEFT - left);
    for (int32_t e = first; e < entries->count; e++)
        entries->values[e] /= ost_max(left, LEAST_LEFT);
}

static bool has_locked_joint(const ost_proposal *proposal, int32_t node, ost_row row)
{
    bool any = false;
    for (int32_t i = 0; i < row.count; i++)
        any |= ost_is_barred(proposal, node, row.items[i].joint);
    return any;
}

/* Removes locked joints from the attached shells. A shell that follows another mesh may have taken
 * joints that are locked on its own mesh. */
static ost_status drop_locked_joints(const ost_proposal *proposal, const bool *attached,
                                     ost_node_weights *weights, ost_memory *memory)
{
    if (proposal->bars.set_count < 2)
        return OST_OK;
    int32_t *nodes = OST_TEMP(memory, int32_t, weights->node_count), count = 0;
    ost_entries entries;
    int64_t most = ost_count_influences(weights) + ost_count_influences(&proposal->heat);
    OST_TRY(ost_reserve_entries(&entries, most, memory));
    for (int32_t n = 0; n < weights->node_count; n++) {
        ost_row row = ost_row_of(weights, n);
        if (attached[proposal->surface->shell[n]] && has_locked_joint(proposal, n, row)) {
            append_unlocked(proposal, n, row, count, &entries);
            nodes[count++] = n;
        }
    }
    if (count == 0)
        return OST_OK;
    ost_node_weights fresh;
    OST_TRY(ost_gather_influences(&entries, count, weights->joint_count, &fresh, memory));
    for (int32_t i = 0; i < count; i++)
        fresh.counts[i] = ost_thin_row(ost_row_of(&fresh, i), 0);
    return ost_replace_rows(weights, nodes, &fresh, memory);
}

/* Weights the attached shells in two passes: garments first, which then become sources for the
 * rest. `attached` and `is_source` are by shell, and a shell in neither keeps its rows. */
static ost_status follow_in_two_passes(const ost_proposal *proposal, const bool *attached,
                                       bool *is_source, const bool *fixed,
                                       ost_node_weights *weights, ost_progress *progress,
                                       ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = proposal->surface;
    bool *is_target = OST_TEMP(memory, bool, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int garments = 1; garments >= 0; garments--) {
        for (int32_t s = 0; s < surface->shell_count; s++)
            is_target[s] =
                attached[s] && ost_is_garment(proposal->kinds[s], proposal->wraps[s]) == garments;
        bool has_bvh = !memcmp(is_source, proposal->wraps, (size_t)surface->shell_count);
        ost_follow_problem problem = {surface,
                                      is_source,
                                      is_target,
                                      proposal->kinds,
                                      fixed,
                                      garments,
                                      has_bvh ? &proposal->wrapping : NULL};
        OST_TRY(ost_follow(&problem, weights, progress, memory, error));
        for (int32_t s = 0; s < surface->shell_count; s++)
            is_source[s] |= is_target[s];
    }
    return OST_OK;
}

ost_status ost_weight_attached_shells(const ost_proposal *proposal, const bool *fixed,
                                      ost_node_weights *weights, ost_progress *progress,
                                      ost_memory *memory, ost_error *error)
{
    int32_t count = proposal->surface->shell_count;
    bool *is_source = OST_TEMP(memory, bool, count), *attached = OST_TEMP(memory, bool, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++) {
        is_source[s] = ost_is_weight_source(proposal->kinds[s], proposal->wraps[s]);
        attached[s] = !is_source[s];
    }
    OST_TRY(follow_in_two_passes(proposal, attached, is_source, fixed, weights, progress, memory,
                                 error));
    /* Without `fixed`, either no joint is locked, or the model runs next, and its candidates leave
     * locked joints out. */
    return fixed ? drop_locked_joints(proposal, attached, weights, memory) : OST_OK;
}

ost_status ost_weight_chosen_shells(const ost_proposal *proposal, ost_node_weights *weights,
                                    ost_progress *progress, ost_memory *memory, ost_error *error)
{
    int32_t count = proposal->surface->shell_count;
    bool *is_source = OST_TEMP(memory, bool, count), *attached = OST_TEMP(memory, bool, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    bool any = false;
    for (int32_t s = 0; s < count; s++) {
        any |= attached[s] = is_chosen_to_follow(proposal, s);
        is_source[s] =
            !attached[s] && (proposal->wraps[s] || ost_policy_of(proposal->kinds[s]).is_body);
    }
    if (!any)
        return OST_OK;
    OST_TRY(follow_in_two_passes(proposal, attached, is_source, NULL, weights, progress, memory,
                                 error));
    return drop_locked_joints(proposal, attached, weights, memory);
}
