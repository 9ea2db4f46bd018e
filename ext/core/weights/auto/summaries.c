#include "weights/auto/summaries.h"

/* A bone that heats less area than LITTLE_AREA has its radius drawn towards USUAL_RADIUS. */
static const double LITTLE_AREA = 1e-6, USUAL_RADIUS = 0.02;

/* Normalises a vector. One shorter than 1e-4 has no reliable direction, and fades to zero. */
static ost_vec3 direction_of(ost_vec3 vector)
{
    return ost_scale(vector, 1 / ost_max(ost_length(vector), 1e-4));
}

static void sort_segments(const ost_bones *bones, const ost_summaries *summaries)
{
    for (int32_t s = 0; s < bones->segment_count; s++)
        summaries->bones[bones->segments[s].bone].segment_count++;
    for (int32_t b = 0, next = 0; b < bones->count; b++) {
        summaries->bones[b].first_segment = next;
        next += summaries->bones[b].segment_count;
        summaries->bones[b].segment_count = 0;
    }
    for (int32_t s = 0; s < bones->segment_count; s++) {
        ost_bone_summary *own = &summaries->bones[bones->segments[s].bone];
        summaries->segments[own->first_segment + own->segment_count++] = bones->segments[s];
    }
}

static void describe_hierarchy(const ost_proposal *proposal, const ost_summaries *summaries)
{
    const ost_bones *bones = proposal->bones;
    const ost_skeleton *skeleton = proposal->skeleton;
    for (int32_t b = 0; b < bones->count; b++) {
        ost_bone_summary *own = &summaries->bones[b];
        own->head = ost_to_surface_frame(proposal->surface, skeleton->heads[bones->joint[b]]);
        own->tail = skeleton->tails_are_guessed && own->segment_count > 0
                        ? summaries->segments[own->first_segment].end
                        : ost_to_surface_frame(proposal->surface, skeleton->tails[bones->joint[b]]);
        own->axis = direction_of(ost_sub(own->tail, own->head));
        own->length = ost_distance(own->tail, own->head);
        own->subtree_end = b + 1, own->base = bones->parent[b];
        own->on_jaw = proposal->roles[bones->joint[b]] == OST_JOINT_JAW;
        own->area = LITTLE_AREA, own->radius = LITTLE_AREA * USUAL_RADIUS;
        own->centre = ost_scale(own->head, LITTLE_AREA);
        if (bones->parent[b] < 0)
            continue;
        ost_bone_summary *parent = &summaries->bones[bones->parent[b]];
        own->incoming = direction_of(ost_sub(own->head, parent->head));
        if (proposal->roles[bones->joint[b]] == proposal->roles[bones->joint[own->base]])
            own->base = parent->base;
        own->on_jaw |= parent->on_jaw;
        own->depth = parent->depth + 1;
        parent->child_count++;
    }
}

static void measure_bones(const ost_proposal *proposal, const ost_sample *sample,
                          const ost_summaries *summaries)
{
    const ost_bones *bones = proposal->bones;
    for (int32_t s = 0; s < sample->count; s++) {
        int32_t node = sample->nodes[s];
        ost_row row = ost_row_of(&proposal->heat, node);
        for (int32_t i = 0; i < row.count; i++) {
            ost_bone_summary *own = &summaries->bones[bones->of_joint[row.items[i].joint]];
            double area = (double)sample->areas[s] * row.items[i].value;
            own->area += area;
            own->radius += area * ost_clamp(proposal->owners[node].distance, 1e-3, 1);
            /* The point is brought within 1 of the head, so that a far-off speck cannot move the
             * centroid much. */
            ost_vec3 point = proposal->surface->points[node];
            point = ost_lerp(own->head, point, 1 / ost_max(ost_distance(own->head, point), 1));
            own->centre = ost_add_scaled(own->centre, point, area);
        }
    }
    for (int32_t b = bones->count - 1; b >= 0; b--) {
        ost_bone_summary *own = &summaries->bones[b];
        own->radius /= own->area;
        own->centre = ost_scale(own->centre, 1 / own->area);
        own->subtree_area += own->area;
        if (bones->parent[b] < 0)
            continue;
        ost_bone_summary *parent = &summaries->bones[bones->parent[b]];
        parent->subtree_area += own->subtree_area;
        parent->height = own->height >= parent->height ? own->height + 1 : parent->height;
        if (own->subtree_end > parent->subtree_end)
            parent->subtree_end = own->subtree_end;
    }
}

/* Finds the two bones with most of a shell's weight. `fractions` is work space by bone, which is
 * zero before and after. */
static void find_dominant_bones(const ost_proposal *proposal, const ost_sample *sample,
                                const ost_pooling *members, int32_t index, ost_shell_summary *shell,
                                double *fractions)
{
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t e = members->begins[index]; e < members->ends[index]; e++) {
            ost_row row = ost_row_of(&proposal->weights, sample->nodes[members->columns[e]]);
            for (int32_t i = 0; i < row.count; i++) {
                int32_t bone = proposal->bones->of_joint[row.items[i].joint];
                if (pass == 0) {
                    fractions[bone] += (double)members->weights[e] * row.items[i].value;
                    continue;
                }
                if (fractions[bone] > shell->fractions[1] + 1e-5)
                    shell->dominant_bones[1] = bone, shell->fractions[1] = fractions[bone];
                if (fractions[bone] > shell->fractions[0] + 1e-5) {
                    shell->dominant_bones[1] = shell->dominant_bones[0],
                    shell->fractions[1] = shell->fractions[0];
                    shell->dominant_bones[0] = bone, shell->fractions[0] = fractions[bone];
                }
                fractions[bone] = 0;
            }
        }
    }
}

static void measure_shell(const ost_proposal *proposal, const ost_sample *sample,
                          const ost_pooling *members, int32_t index, ost_shell_summary *shell)
{
    const ost_shell *shape = &proposal->shells[shell->shell];
    double mean = 0, square = 0;
    for (int32_t e = members->begins[index]; e < members->ends[index]; e++) {
        int32_t s = members->columns[e];
        double distance = ost_distance(proposal->surface->points[sample->nodes[s]], shape->middle);
        mean += members->weights[e] * distance;
        square += members->weights[e] * distance * distance;
        shell->contact += (double)members->weights[e] * sample->contact[s];
    }
    shell->area = ost_max(shape->area, 1e-12);
    shell->spread = sqrt(ost_max(square / ost_max(mean * mean, 1e-24) - 1, 0) + 1e-3);
    shell->openness /= sqrt(shell->area);
}

static ost_status summarize_shells(const ost_proposal *proposal, const ost_sample *sample,
                                   ost_summaries *summaries, ost_memory *memory)
{
    const ost_surface *surface = proposal->surface;
    /* By shell: the index of its summary, plus one. */
    int32_t *places = OST_TEMP(memory, int32_t, surface->shell_count);
    double *fractions = OST_TEMP(memory, double, proposal->bones->count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < sample->count; s++) {
        int32_t shell = surface->shell[sample->nodes[s]];
        if (!places[shell]) {
            summaries->shells[summaries->shell_count] =
                (ost_shell_summary){.shell = shell, .dominant_bones = {-1, -1}};
            places[shell] = ++summaries->shell_count;
        }
        summaries->shell_of_sample[s] = places[shell] - 1;
    }
    for (int32_t e = 0; e < surface->edges.count; e++) {
        ost_edge ends = surface->edges.ends[e];
        if (ost_side_count(&surface->edges, e) == 1 && places[surface->shell[ends.low]])
            summaries->shells[places[surface->shell[ends.low]] - 1].openness +=
                ost_distance(surface->points[ends.low], surface->points[ends.high]);
    }
    ost_pooling *members = &summaries->shell_samples;
    OST_TRY(ost_pool_by_key(summaries->shell_of_sample, sample->areas, sample->count,
                            summaries->shell_count, members, memory));
    ost_normalize_pooling(members);
    for (int32_t i = 0; i < summaries->shell_count; i++) {
        measure_shell(proposal, sample, members, i, &summaries->shells[i]);
        find_dominant_bones(proposal, sample, members, i, &summaries->shells[i], fractions);
    }
    return OST_OK;
}

ost_status ost_summarize(const ost_proposal *proposal, const ost_sample *sample,
                         ost_summaries *summaries, ost_memory *memory)
{
    int32_t shells = proposal->surface->shell_count;
    *summaries = (ost_summaries){
        .bones = OST_KEEP(memory, ost_bone_summary, proposal->bones->count),
        .segments = OST_KEEP(memory, ost_segment, proposal->bones->segment_count),
        .shells =
            OST_KEEP(memory, ost_shell_summary, shells < sample->count ? shells : sample->count),
        .shell_of_sample = OST_KEEP(memory, int32_t, sample->count),
    };
    if (memory->failed)
        return OST_NO_MEMORY;
    sort_segments(proposal->bones, summaries);
    describe_hierarchy(proposal, summaries);
    measure_bones(proposal, sample, summaries);
    return summarize_shells(proposal, sample, summaries, memory);
}
