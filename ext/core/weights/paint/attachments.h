/* Finds which shells lie on or hang from which others, and where.
 *
 * Shells are sorted into layers. Layer 0 is the body: skin, and the rigid shells that have a bone
 * of their own inside, such as a robot's head or an eyeball. The other shells are layered by area,
 * and each is anchored to the layers before its own. So a button is attached to a shirt, and the
 * shirt to the skin, but never the other way round. */
#pragma once
#include "weights/paint/paint.h"

enum { OST_LAYER_COUNT = 6 };

/* The point of another shell that a node is attached to. */
typedef struct {
    int32_t corners[3];
    float barycentric[3];
    float coupling; /* The fraction of a change at the anchor that reaches the node. */
    /* The stiffness of the spring to the anchor. It is 0 on the parts of a hanging or rigid shell
     * that touch nothing, which go with the parts that do touch. */
    float stiffness;
} ost_anchor;

struct ost_attachments {
    uint8_t *layers;            /* By shell: its layer. */
    bool used[OST_LAYER_COUNT]; /* By layer: it has a shell. */
    bool any;                   /* Some shell is not in layer 0. */
    ost_anchor *anchors;        /* By node: its anchor. NULL unless `any` is set. */
};

/* Sets `paint_state->attachments`, from the paint state's other fields. */
OST_MUST_USE ost_status ost_find_attachments(ost_paint_state *paint_state, ost_memory *memory);

static inline int ost_layer_of(const ost_paint_state *paint_state, int32_t node)
{
    return paint_state->attachments->layers[paint_state->surface->shell[node]];
}
