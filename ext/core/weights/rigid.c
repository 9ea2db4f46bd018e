#include "weights/rigid.h"

#include "base/groups.h"

/* Across, in the surface's frame: 14 cm on a human. */
static const double LARGEST_SHELL = 0.1;
static const double LEAST_SHARE = 0.7;

static bool is_small(const ost_surface *surface, const int32_t *nodes, int32_t count)
{
    /* Measured from its middle: a bounding box would depend on how the model is turned. */
    ost_vec3 middle = {0, 0, 0};
    for (int32_t i = 0; i < count; i++)
        middle = ost_add_scaled(middle, surface->points[nodes[i]], 1.0 / count);
    for (int32_t i = 0; i < count; i++) {
        if (2 * ost_distance(surface->points[nodes[i]], middle) > LARGEST_SHELL)
            return false;
    }
    return true;
}

/* `held` is zero before and after. */
static int32_t main_joint(const int32_t *nodes, int32_t count, const double *areas,
                          const ost_node_weights *weights, double *held)
{
    int32_t best = 0;
    double total = 0;
    for (int32_t i = 0; i < count; i++) {
        const ost_influence *row = weights->items + weights->starts[nodes[i]];
        for (int32_t k = 0; k < weights->counts[nodes[i]]; k++) {
            total += areas[nodes[i]] * row[k].value;
            held[row[k].joint] += areas[nodes[i]] * row[k].value;
            if (held[row[k].joint] > held[best])
                best = row[k].joint;
        }
    }
    bool enough = held[best] >= LEAST_SHARE * total;
    for (int32_t i = 0; i < count; i++) {
        for (int32_t k = 0; k < weights->counts[nodes[i]]; k++)
            held[weights->items[weights->starts[nodes[i]] + k].joint] = 0;
    }
    return enough ? best : -1;
}

ost_status ost_bind_rigid_shells(const ost_surface *surface, const double *areas, const bool *fixed,
                                 int32_t joint_count, ost_node_weights *weights,
                                 int32_t *rigid_joint, ost_memory *memory)
{
    ost_groups shells;
    OST_TRY(ost_group_by_key(surface->shell, NULL, surface->node_count, surface->shell_count,
                             &shells, memory));
    double *held = OST_TEMP(memory, double, joint_count);
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int32_t s = 0; s < surface->shell_count; s++) {
        const int32_t *nodes = shells.items + shells.starts[s];
        int32_t count = shells.starts[s + 1] - shells.starts[s];
        bool eligible = is_small(surface, nodes, count);
        for (int32_t i = 0; fixed && i < count; i++)
            eligible &= !fixed[nodes[i]];
        rigid_joint[s] = eligible ? main_joint(nodes, count, areas, weights, held) : -1;
        for (int32_t i = 0; rigid_joint[s] >= 0 && i < count; i++) {
            weights->items[weights->starts[nodes[i]]] = (ost_influence){rigid_joint[s], 1};
            weights->counts[nodes[i]] = 1;
        }
    }
    return OST_OK;
}
