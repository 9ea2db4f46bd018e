#include "weights/auto/candidates.h"

#include <string.h>

#include "base/pool.h"

/* A bone that scores less than this is no candidate. Scores only rank the bones of one sample. */
static const float LEAST_SCORE = 0.4F;

/* A bone's affinity measures how closely it is related to the sample's proposed bones. With less
 * affinity than this, a bone is a candidate only for being near. */
static const float RELATED_AFFINITY = 0.1F;

/* No visibility ray is cast to a related bone that is over this many times as far
 * as the nearest bone. */
static const double FARTHEST_RAY = 1.5;

/* The fraction of a loose part's weight that makes a bone a candidate all over that part. A shell
 * that wraps bones needs more than half, or one trouser leg could be given to the other leg. */
static const double DOMINANT = 0.2, DOMINANT_IF_WRAPPING = 0.6;

typedef struct {
    const ost_proposal *proposal;
    const ost_sample *sample;
    const ost_summaries *summaries;
    ost_candidates *found;
    float *workspace; /* By worker: a distance, an affinity and a weight for each bone. */
} candidates_work;

typedef struct {
    float *distances, *affinities, *weights;
} bone_scores;

static float measure_distances(const candidates_work *job, int32_t node, float *distances)
{
    const ost_proposal *proposal = job->proposal;
    const bool *barred = proposal->bars.barred;
    if (barred)
        barred += (int64_t)proposal->bars.set[node] * proposal->bones->count;
    ost_vec3 point = proposal->surface->points[node];
    float nearest = INFINITY;
    for (int32_t b = 0; b < proposal->bones->count; b++) {
        distances[b] = INFINITY;
        if (job->summaries->bones[b].segment_count == 0 || (barred && barred[b]))
            continue;
        ost_vec3 on = ost_nearest_on_summary(job->summaries, b, point);
        distances[b] = (float)(ost_distance(point, on) + 1e-3);
        nearest = distances[b] < nearest ? distances[b] : nearest;
    }
    return nearest;
}

/* The model has never seen a lock, and is unreliable on surface that is far from every bone that it
 * may use. So where a locked bone is under half as far as the nearest free one, this leaves only
 * the nearest, the proposed bones, and the locked bone's nearest free ancestor. */
static void narrow_near_locks(const ost_proposal *proposal, int32_t node, float nearest,
                              bone_scores scores)
{
    if (!proposal->bars.barred)
        return;
    const ost_bones *bones = proposal->bones;
    ost_vec3 point = proposal->surface->points[node];
    int32_t heir = ost_nearest_bone(bones, NULL, point);
    if (2 * ost_distance(point, ost_nearest_on_bone(bones, heir, point)) >= nearest)
        return;
    while (heir >= 0 && ost_is_barred(proposal, node, bones->joint[heir]))
        heir = bones->parent[heir];
    for (int32_t b = 0; b < bones->count; b++) {
        if (b != heir && scores.weights[b] == 0 && scores.distances[b] > nearest)
            scores.distances[b] = INFINITY;
    }
}

static void raise_to(float *affinities, int32_t bone, double affinity)
{
    if (bone >= 0 && affinities[bone] < affinity)
        affinities[bone] = (float)affinity;
}

static void score_row(const candidates_work *job, ost_row row, double factor, bone_scores scores)
{
    const ost_bones *bones = job->proposal->bones;
    for (int32_t i = 0; i < row.count; i++) {
        int32_t bone = bones->of_joint[row.items[i].joint], parent = bones->parent[bone];
        double weight = factor * row.items[i].value;
        raise_to(scores.weights, bone, weight);
        raise_to(scores.affinities, bone, ost_min(10 * weight, 0.5) + weight);
        raise_to(scores.affinities, parent, 0.7 * weight);
        raise_to(scores.affinities, parent < 0 ? -1 : bones->parent[parent], 0.35 * weight);
        int role = job->proposal->roles[row.items[i].joint];
        if (role >= OST_JOINT_JAW && role <= OST_JOINT_MOUTH) {
            /* Teeth and skull lie among the joints of the face, so the bone that the face hangs
             * from is a candidate however long the chains are. */
            raise_to(scores.affinities, job->summaries->bones[bone].base, 0.5 + 0.5 * weight);
            raise_to(scores.weights, job->summaries->bones[bone].base, weight);
        }
    }
}

/* Inserts a candidate into the list, which stays sorted by score. Of two scores that differ only by
 * rounding, the one inserted first stays first. */
static void insert_candidate(ost_candidates *list, ost_candidate next)
{
    int32_t place = list->count;
    for (; place > 0 && list->items[place - 1].score < next.score - 1e-4F; place--) {
        if (place < OST_MOST_CANDIDATES)
            list->items[place] = list->items[place - 1];
    }
    if (place < OST_MOST_CANDIDATES)
        list->items[place] = next;
    list->count += list->count < OST_MOST_CANDIDATES;
}

static void drop_occluded(const candidates_work *job, int32_t node, const float *affinities,
                          ost_candidates *list)
{
    const ost_visibility *visibility = &job->proposal->visibility;
    const ost_surface *surface = job->proposal->surface;
    int32_t kept = 0;
    for (int32_t i = 0; i < list->count; i++) {
        ost_candidate next = list->items[i];
        ost_vec3 target = ost_nearest_on_summary(job->summaries, next.bone, surface->points[node]);
        bool is_related = affinities[next.bone] > RELATED_AFFINITY;
        ost_vec3 outward = ost_sub(surface->points[node], target);
        if (!is_related && kept + list->count - i > 1 &&
            ost_dot(outward, job->proposal->normals[node]) < -1e-6)
            continue;
        bool is_far = ost_length(outward) > FARTHEST_RAY * list->nearest;
        int32_t shell = is_related && is_far
                            ? -1
                            : ost_occluding_shell(visibility, node, target, OST_FIRST_SHELL);
        next.occlusion = shell == surface->shell[node] ? OST_BEHIND_OWN_SHELL
                         : shell >= 0                  ? OST_BEHIND_OTHER_SHELL
                                                       : OST_CLEAR;
        bool allowed =
            is_related ||
            (next.occlusion == OST_CLEAR && !ost_is_walled_off(visibility, node, target)) ||
            (next.occlusion == OST_BEHIND_OTHER_SHELL &&
             ost_is_visible_from(visibility, node, target));
        list->items[kept] = next;
        kept += allowed;
    }
    list->count = kept > 0 ? kept : 1;
}

static void choose(const candidates_work *job, int64_t s, bone_scores scores)
{
    const ost_proposal *proposal = job->proposal;
    const ost_bones *bones = proposal->bones;
    int32_t node = job->sample->nodes[s];
    ost_candidates *list = &job->found[s];
    list->nearest = measure_distances(job, node, scores.distances);
    score_row(job, ost_row_of(&proposal->weights, node), 1, scores);
    score_row(job, ost_row_of(&proposal->heat, node), 0.7, scores);
    narrow_near_locks(proposal, node, list->nearest, scores);
    const ost_shell_summary *shell = &job->summaries->shells[job->summaries->shell_of_sample[s]];
    bool wraps = proposal->wraps[shell->shell];
    double least = wraps ? DOMINANT_IF_WRAPPING : DOMINANT;
    for (int k = 0; k < OST_DOMINANT_BONES && shell->fractions[k] > least &&
                    ost_may_be_loose_part(shell->area);
         k++) {
        raise_to(scores.affinities, shell->dominant_bones[k], 0.3 + shell->fractions[k]);
        raise_to(scores.affinities, bones->parent[shell->dominant_bones[k]],
                 0.6 * shell->fractions[k]);
    }
    for (int32_t b = 0; b < bones->count; b++) {
        bool is_jaw = proposal->roles[bones->joint[b]] == OST_JOINT_JAW;
        if (bones->parent[b] >= 0)
            raise_to(scores.affinities, b, (is_jaw ? 0.6 : 0.2) * scores.weights[bones->parent[b]]);
        float score = scores.affinities[b] + 0.8F * list->nearest / scores.distances[b];
        if (scores.distances[b] < INFINITY && score >= LEAST_SCORE)
            insert_candidate(list, (ost_candidate){.bone = b, .score = score});
    }
    drop_occluded(job, node, scores.affinities, list);
}

static void choose_some(void *context, int64_t begin, int64_t end, int worker)
{
    const candidates_work *job = context;
    int64_t count = job->proposal->bones->count;
    float *workspace = job->workspace + worker * (3 * count + 16);
    for (int64_t s = begin; s < end; s++) {
        memset(workspace + count, 0, 2 * (size_t)count * sizeof *workspace);
        choose(job, s, (bone_scores){workspace, workspace + count, workspace + 2 * count});
    }
}

ost_status ost_find_candidates(const ost_proposal *proposal, const ost_sample *sample,
                               const ost_summaries *summaries, ost_candidates **candidates,
                               ost_memory *memory)
{
    candidates_work job = {proposal, sample, summaries, NULL, NULL};
    ost_loop loop = {.body = choose_some, .context = &job, .count = sample->count, .grain = 32};
    loop.worker_limit = ost_thread_count();
    *candidates = job.found = OST_KEEP(memory, ost_candidates, sample->count);
    job.workspace =
        OST_TEMP(memory, float, loop.worker_limit * (3 * (int64_t)proposal->bones->count + 16));
    if (memory->failed)
        return OST_NO_MEMORY;
    ost_loop_run(&loop);
    return OST_OK;
}
