/* The kinds of shell, and how each kind is weighted and painted. auto/kinds.c, auto/face.c and
 * auto/rigid.c choose a shell's kind, and auto/features.c encodes it for the model. All other
 * code asks this table what the kind implies. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    OST_KIND_AUTOMATIC, /* The shell's kind is not chosen yet. */
    OST_KIND_SKIN,      /* The shell takes its weights from the bones. */
    OST_KIND_RIGID,     /* The shell is wholly on one joint. */
    OST_KIND_FOLLOWS,   /* The shell takes its weights from the surface under it. */
    OST_KIND_HANGS,     /* The shell takes its weights from where it is attached. */
    OST_KIND_COUNT,
} ost_kind;

typedef struct {
    /* The shell is part of the body: it keeps its heat weights, and other shells take theirs. */
    bool is_body;
    /* The shell has one joint, and a mark moves all of it to another joint or none of it. */
    bool is_rigid;
    /* The shell's weights are those of another shell, smoothed. */
    bool is_attached;
    /* A stroke on the surface under the shell reaches it across a gap, not only at contacts. */
    bool spans_gaps;
    /* The parts of the shell that touch nothing go with its nearest part that does. */
    bool dangles;
} ost_kind_policy;

/* Returns the policy for `kind`, which is below OST_KIND_COUNT. */
static inline ost_kind_policy ost_policy_of(uint8_t kind)
{
    static const ost_kind_policy policies[OST_KIND_COUNT] = {
        [OST_KIND_SKIN] = {.is_body = true},
        [OST_KIND_RIGID] = {.is_rigid = true},
        [OST_KIND_FOLLOWS] = {.is_attached = true, .spans_gaps = true},
        [OST_KIND_HANGS] = {.is_attached = true, .dangles = true},
    };
    return policies[kind];
}

/* Whether a shell gives its weights to attached shells from the start: it is skin, or it is rigid
 * and `wraps` a bone, as a robot's limb does. */
static inline bool ost_is_weight_source(uint8_t kind, bool wraps)
{
    return ost_policy_of(kind).is_body || (ost_policy_of(kind).is_rigid && wraps);
}

/* Whether a shell is a garment: it follows the body and `wraps` a bone. Garments are weighted
 * before the other attached shells, which may then take weights from them. */
static inline bool ost_is_garment(uint8_t kind, bool wraps)
{
    return ost_policy_of(kind).spans_gaps && wraps;
}
