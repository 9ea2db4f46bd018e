#include "weights/auto/features.h"

#include <string.h>

/* The length of the rays along a sample's normal: 40 cm on a human. */
static const double FREE_PATH = 0.3;

/* Returns half the logarithm of a ratio of lengths or areas, clamped to about -3 to 3. */
static float log_ratio(double value, double usual)
{
    return 0.5F * logf((float)ost_clamp((value + 1e-12) / (usual + 1e-12), 0.0025, 400));
}

/* A softsign: returns about `value` near zero, and levels off at -2 and 2. */
static float softsign(double value)
{
    return (float)(2 * value / (2 + fabs(value)));
}

void ost_describe_bone(const ost_proposal *proposal, const ost_graph *graph, int32_t bone)
{
    const ost_bone_summary *own = &graph->summaries.bones[bone];
    int32_t above = proposal->bones->parent[bone];
    const ost_bone_summary *parent = above < 0 ? own : &graph->summaries.bones[above];
    ost_vec3 nearest = ost_nearest_on_summary(&graph->summaries, bone, own->centre);
    const float features[OST_BONE_FEATURES - OST_JOINT_ROLE_COUNT] = {
        log_ratio(own->length + 2e-3, 0.06),
        log_ratio(own->radius, 0.04),
        log_ratio(own->length + 2e-3, own->radius),
        log_ratio(own->area, 0.01) / 2,
        log_ratio(own->subtree_area, 0.03) / 2,
        log_ratio(own->radius, parent->radius) * 2,
        log_ratio(own->area, parent->area) / 2,
        softsign(own->child_count - 1),
        softsign(above < 0 ? 0 : parent->child_count - 1),
        softsign(own->depth / 4.0) - 0.5F,
        softsign(own->height / 2.0) - 0.5F,
        (float)(above < 0),
        (float)ost_dot(own->axis, own->incoming),
        softsign(ost_distance(own->head, above < 0 ? own->head : parent->tail) / parent->radius),
        softsign(2 * ost_distance(own->centre, nearest) / own->radius),
        (float)(!proposal->skeleton->tails_are_guessed),
    };
    float *row = ost_tensor_row(graph->bone_features, bone);
    memcpy(row, features, sizeof features);
    row[sizeof features / sizeof *features + proposal->roles[proposal->bones->joint[bone]]] = 1;
}

/* The sums of a row's weights on one bone and on each class of its relatives. */
typedef struct {
    float own, parent, children, siblings, ancestors, descendants;
} family_weights;

static family_weights weigh_family(const ost_bones *bones, const ost_bone_summary *summaries,
                                   ost_row row, int32_t bone)
{
    family_weights sums = {0};
    for (int32_t i = 0; i < row.count; i++) {
        int32_t other = bones->of_joint[row.items[i].joint];
        float weight = row.items[i].value;
        if (other == bone)
            sums.own += weight;
        else if (other == bones->parent[bone])
            sums.parent += weight;
        else if (bones->parent[other] == bone)
            sums.children += weight;
        else if (bones->parent[other] == bones->parent[bone])
            sums.siblings += weight;
        else if (other < bone && bone < summaries[other].subtree_end)
            sums.ancestors += weight;
        else if (bone < other && other < summaries[bone].subtree_end)
            sums.descendants += weight;
    }
    return sums;
}

static void describe_pair(const ost_proposal *proposal, const ost_graph *graph, int32_t sample,
                          int32_t pair)
{
    const ost_summaries *summaries = &graph->summaries;
    const ost_candidates *list = &graph->candidates[sample];
    ost_candidate candidate = list->items[pair - graph->first_pair[sample]];
    const ost_bone_summary *bone = &summaries->bones[candidate.bone];
    int32_t node = graph->sample.nodes[sample];
    const ost_shell *shell = &proposal->shells[proposal->surface->shell[node]];
    family_weights family = weigh_family(proposal->bones, summaries->bones,
                                         ost_row_of(&proposal->weights, node), candidate.bone);
    double heat =
        ost_weight_in(ost_row_of(&proposal->heat, node), proposal->bones->joint[candidate.bone]);

    ost_vec3 point = proposal->surface->points[node], normal = proposal->normals[node];
    ost_vec3 outward = ost_sub(point, ost_nearest_on_summary(summaries, candidate.bone, point));
    ost_vec3 from_head = ost_sub(point, bone->head);
    double distance = ost_length(outward) + 1e-3, to_head = ost_length(from_head) + 1e-3;
    double along = ost_dot(from_head, bone->axis),
           along_incoming = ost_dot(from_head, bone->incoming);
    double across = ost_length(ost_add_scaled(from_head, bone->axis, -along)) + 1e-3;
    ost_vec3 shell_nearest = ost_nearest_on_summary(summaries, candidate.bone, shell->middle);
    double shell_radius = shell->radius + 1e-3;

    const float features[OST_PAIR_FEATURES] = {
        2 * family.own,
        graph->priors[pair] / 2 + 1,
        (float)(2 * heat),
        log_ratio(heat + 0.03, 0.2),
        2 * family.parent,
        2 * family.children,
        2 * family.siblings,
        2 * family.ancestors,
        2 * family.descendants,
        4 * log_ratio(distance, list->nearest) - 1,
        2 * log_ratio(distance, bone->radius),
        log_ratio(distance, 0.05),
        2 * log_ratio(to_head, distance),
        2 * log_ratio(across, bone->radius),
        softsign(2 * along / (bone->length + 2e-3) - 1),
        softsign(along / bone->radius),
        softsign((along - bone->length) / bone->radius),
        softsign(2 * along / (across + 0.2 * bone->radius)),
        softsign(along_incoming / bone->radius),
        (float)(along_incoming / to_head),
        (float)(along / to_head),
        softsign(4 * (along + along_incoming) / to_head),
        (float)(ost_dot(normal, outward) / distance),
        (float)ost_dot(normal, bone->axis),
        (float)(ost_dot(normal, from_head) / to_head),
        (float)(candidate.occlusion == OST_BEHIND_OWN_SHELL),
        (float)(candidate.occlusion == OST_BEHIND_OTHER_SHELL),
        log_ratio(ost_distance(shell->middle, bone->head) + 0.1 * shell_radius, shell_radius),
        log_ratio(ost_distance(shell->middle, shell_nearest) + 0.1 * shell_radius, shell_radius),
        log_ratio(bone->length + 2e-3, shell_radius),
        2 * log_ratio(ost_distance(point, bone->centre) + 1e-3, bone->radius + bone->length / 2),
        /* This feature tells the inner side of a bent joint from the outer, such as a jaw's side
         * towards the skull. */
        softsign(2 * (along_incoming - along * ost_dot(bone->axis, bone->incoming)) / bone->radius),
    };
    memcpy(ost_tensor_row(graph->pair_features, pair), features, sizeof features);
}

typedef struct {
    float length;
    /* 1 if the ray hits the node's own shell, -1 if another, and 0 if nothing. */
    float shell;
} free_path;

static free_path cast_along_normal(const ost_proposal *proposal, int32_t node, double sign)
{
    const ost_bvh *bvh = &proposal->visibility.surface;
    ost_vec3 point = proposal->surface->points[node];
    ost_ray ray = {point, ost_add_scaled(point, proposal->normals[node], sign * FREE_PATH),
                   OST_ANY_GROUP, node, OST_MAX_RAY_STEPS};
    ost_hit hit = ost_first_hit(bvh, &ray);
    if (hit.triangle < 0)
        return (free_path){log_ratio(FREE_PATH, 0.05), 0};
    bool own = bvh->groups[bvh->triangles[hit.triangle].v[0]] == bvh->groups[node];
    return (free_path){log_ratio(hit.fraction * FREE_PATH + 2e-3, 0.05), own ? 1.0F : -1.0F};
}

void ost_describe_sample(const ost_proposal *proposal, const ost_graph *graph, int32_t sample,
                         bool on_rim)
{
    int32_t node = graph->sample.nodes[sample];
    const ost_shell_summary *summary =
        &graph->summaries.shells[graph->summaries.shell_of_sample[sample]];
    const ost_shell *shell = &proposal->shells[summary->shell];
    free_path inward = cast_along_normal(proposal, node, -1);
    free_path outward = cast_along_normal(proposal, node, 1);
    double from_middle = ost_distance(proposal->surface->points[node], shell->middle);

    /* The shell's features come first, so that training can add noise to them shell by shell. */
    const float features[OST_SAMPLE_FEATURES] = {
        log_ratio(sqrt(summary->area), 0.2),
        log_ratio(shell->radius, 0.15),
        log_ratio(sqrt(summary->area), shell->radius + 1e-6),
        (float)(3 * ost_flatness(shell) - 1.5),
        softsign(summary->openness / 2),
        softsign(4 * summary->spread) - 0.5F,
        (float)(2 * summary->contact),
        (float)(2 * summary->fractions[0] - 1),
        (float)(3 * summary->fractions[1]),
        (float)(proposal->kinds[summary->shell] == OST_KIND_FOLLOWS),
        (float)(proposal->kinds[summary->shell] == OST_KIND_HANGS),
        (float)(proposal->wraps[summary->shell] || proposal->surface->shell_count == 1),

        log_ratio(graph->candidates[sample].nearest, 0.04),
        4 * log_ratio(proposal->owners[node].distance + 1e-3, graph->candidates[sample].nearest),
        proposal->owners[node].hidden,
        inward.length,
        inward.shell,
        outward.length,
        outward.shell,
        on_rim,
        graph->sample.contact[sample],
        log_ratio(sqrt(proposal->areas[node]), 0.015),
        log_ratio(sqrt((double)graph->sample.areas[sample]), 0.025),
        (float)(2 * from_middle / (shell->radius + 1e-6) - 1),
    };
    memcpy(ost_tensor_row(graph->sample_features, sample), features, sizeof features);
    for (int32_t p = graph->first_pair[sample]; p < graph->first_pair[sample + 1]; p++)
        describe_pair(proposal, graph, sample, p);
}

void ost_local_terms(const ost_proposal *proposal, const ost_summaries *summaries, int32_t node,
                     int32_t bone, float terms[OST_LOCAL_TERMS])
{
    const ost_bone_summary *own = &summaries->bones[bone];
    ost_vec3 point = proposal->surface->points[node];
    double weight =
        ost_weight_in(ost_row_of(&proposal->weights, node), proposal->bones->joint[bone]);
    double distance = ost_distance(point, ost_nearest_on_summary(summaries, bone, point));
    terms[0] = logf((float)weight + 0.05F);
    terms[1] = 2 * logf((float)distance + 1e-3F);
    terms[2] = 2 * softsign(ost_dot(ost_sub(point, own->head), own->axis) / own->radius);
}
