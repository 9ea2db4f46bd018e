#include "weights/auto/existing.h"

#include "base/check.h"

static const uint8_t *roles_at(const ost_existing *existing, int32_t vertex)
{
    return existing->roles + (int64_t)existing->mesh[vertex] * existing->table.joint_count;
}

int32_t ost_existing_row(const ost_existing *existing, int32_t vertex, ost_influence *row)
{
    const ost_weights *table = &existing->table;
    int32_t count = 0;
    for (int64_t i = (int64_t)vertex * table->width; i < (int64_t)(vertex + 1) * table->width;
         i++) {
        if (table->values[i] > 0)
            row[count++] = (ost_influence){table->joints[i], table->values[i]};
    }
    ost_sort_influences(row, count);
    return count;
}

static ost_status bar_locked_bones(const ost_existing *existing, const ost_bones *bones,
                                   bool *barred, ost_error *error)
{
    for (int64_t m = 0; m < existing->mesh_count; m++) {
        const uint8_t *roles = existing->roles + m * existing->table.joint_count;
        bool any_free = false;
        for (int32_t b = 0; b < bones->count; b++) {
            barred[m * bones->count + b] = roles[bones->joint[b]] == OST_EXISTING_LOCKED;
            any_free |= roles[bones->joint[b]] != OST_EXISTING_LOCKED;
        }
        if (!any_free)
            return OST_REJECT(error, "every deforming bone is locked on mesh %ld", (long)m);
    }
    return OST_OK;
}

/* Fixes the node to the vertex's existing weights,
 * unless the vertex has none on an unlocked bone. */
static void anchor_node(const ost_existing *existing, const ost_bones *bones, int32_t vertex,
                        int32_t node, ost_influence *row, ost_constraints *constraints)
{
    const uint8_t *roles = roles_at(existing, vertex);
    ost_entries *known = &constraints->known;
    int32_t first = known->count, count = ost_existing_row(existing, vertex, row);
    double total = 0;
    for (int32_t i = 0; i < count; i++) {
        if (roles[row[i].joint] == OST_EXISTING_LOCKED || bones->of_joint[row[i].joint] < 0)
            continue;
        ost_append_entry(known, node, bones->of_joint[row[i].joint], row[i].value);
        total += row[i].value;
    }
    for (int32_t e = first; e < known->count; e++)
        known->values[e] /= total;
    constraints->fixed[node] = total > 0;
    constraints->anchor[node] = vertex;
}

ost_status ost_find_constraints(const ost_existing *existing, const ost_surface *surface,
                                const ost_bones *bones, ost_constraints *constraints,
                                ost_memory *memory, ost_error *error)
{
    *constraints = (ost_constraints){0};
    if (existing->mesh_count == 0)
        return OST_OK;
    const ost_weights *table = &existing->table;
    OST_TRY(ost_check_weights(table, error));
    OST_TRY(ost_check_indices("mesh", existing->mesh, table->vertex_count, 1, existing->mesh_count,
                              "meshes", error));

    bool *barred = OST_KEEP(memory, bool, (int64_t)existing->mesh_count * bones->count);
    int32_t *mesh_of_node = OST_KEEP(memory, int32_t, surface->node_count);
    ost_influence *row = OST_TEMP(memory, ost_influence, table->width);
    constraints->bars = (ost_bars){barred, mesh_of_node, existing->mesh_count};
    constraints->fixed = OST_KEEP(memory, bool, surface->node_count);
    constraints->anchor = OST_KEEP(memory, int32_t, surface->node_count);
    int64_t most = (int64_t)surface->node_count * table->width;
    OST_TRY(ost_reserve_entries(&constraints->known, most, memory));
    OST_TRY(bar_locked_bones(existing, bones, barred, error));

    for (int32_t v = table->vertex_count - 1; v >= 0; v--) {
        int32_t node = surface->node[v];
        if (node < 0)
            continue;
        mesh_of_node[node] = existing->mesh[v];
        if (!existing->chosen[v] && !constraints->fixed[node])
            anchor_node(existing, bones, v, node, row, constraints);
    }
    return OST_OK;
}

typedef struct {
    const uint8_t *roles;
    ost_influence *row;
    int32_t count;
} merge_work;

enum {
    FREE = 1 << OST_EXISTING_FREE,
    LOCKED = 1 << OST_EXISTING_LOCKED,
    UNTOUCHED = 1 << OST_EXISTING_UNTOUCHED,
    YIELDING = 1 << OST_EXISTING_YIELDING,
};

typedef struct {
    const ost_influence *items;
    int32_t count;
} span;

static bool has_role(const merge_work *job, ost_influence item, int wanted)
{
    return wanted >> (job->roles[item.joint] & 3) & 1;
}

/* Returns the start of the span, up to its first `most` items whose policy is
 * in the mask `wanted`. */
static span first_of(const merge_work *job, span from, int wanted, int32_t most)
{
    int32_t end = 0;
    for (; end < from.count && most > 0; end++)
        most -= has_role(job, from.items[end], wanted);
    return (span){from.items, end};
}

static double sum_of(const merge_work *job, span from, int wanted)
{
    double sum = 0;
    for (int32_t i = 0; i < from.count; i++)
        sum += has_role(job, from.items[i], wanted) ? from.items[i].value : 0;
    return sum;
}

static void append(merge_work *job, span from, int wanted, double factor)
{
    for (int32_t i = 0; i < from.count && factor > 0; i++) {
        if (has_role(job, from.items[i], wanted))
            job->row[job->count++] =
                (ost_influence){from.items[i].joint, (float)(factor * from.items[i].value)};
    }
}

int32_t ost_merge_row(const ost_existing *existing, int32_t vertex, const ost_influence *fresh,
                      int32_t count, int32_t limit, ost_influence *row)
{
    ost_influence *spare = row + count + existing->table.width;
    span old = {spare, ost_existing_row(existing, vertex, spare)};
    merge_work job = {roles_at(existing, vertex), row, 0};

    append(&job, old, LOCKED, 1);
    int32_t slots = limit <= 0 ? INT32_MAX : limit - job.count > 1 ? limit - job.count : 1;
    span solved = first_of(&job, (span){fresh, count}, ~LOCKED, slots);
    double total = sum_of(&job, solved, ~LOCKED);
    bool concerned = sum_of(&job, solved, FREE) > 0 || sum_of(&job, old, FREE) > 0;
    if (!existing->chosen[vertex] || !concerned || total == 0)
        return ost_existing_row(existing, vertex, row);

    double room = 1 - sum_of(&job, old, LOCKED);
    double factor = room > 1e-6 ? room / total : 0;
    int32_t before = job.count;
    append(&job, solved, FREE, factor);
    span yielding = sum_of(&job, old, YIELDING) > 0 ? old : solved;
    yielding = first_of(&job, yielding, YIELDING, slots - (job.count - before));
    double rest = factor * sum_of(&job, solved, YIELDING),
           yielding_sum = sum_of(&job, yielding, YIELDING);
    append(&job, yielding, YIELDING, yielding_sum > 0 ? rest / yielding_sum : 0);
    append(&job, old, UNTOUCHED, 1);
    ost_sort_influences(row, job.count);
    return job.count;
}
