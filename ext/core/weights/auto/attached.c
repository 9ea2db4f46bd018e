#include "weights/auto/attached.h"

#include <string.h>

static bool is_garment(const ost_proposal *proposal, int32_t shell)
{
    return proposal->wraps[shell] && proposal->kinds[shell] == OST_KIND_FOLLOWS;
}

static bool is_chosen_to_follow(const ost_proposal *proposal, int32_t shell)
{
    return proposal->chosen[shell] &&
           (proposal->kinds[shell] == OST_KIND_FOLLOWS || proposal->kinds[shell] == OST_KIND_HANGS);
}

/* `attached` is by shell, and those that neither carry nor are attached keep their rows. */
static ost_status follow_in_turn(const ost_proposal *proposal, const bool *attached, bool *carries,
                                 const bool *fixed, ost_node_weights *weights,
                                 ost_progress *progress, ost_memory *memory, ost_error *error)
{
    const ost_surface *surface = proposal->surface;
    bool *follows = OST_TEMP(memory, bool, surface->shell_count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int garments = 1; garments >= 0; garments--) {
        for (int32_t s = 0; s < surface->shell_count; s++)
            follows[s] = attached[s] && is_garment(proposal, s) == garments;
        bool at_hand = !memcmp(carries, proposal->wraps, (size_t)surface->shell_count);
        ost_following following = {surface,
                                   carries,
                                   follows,
                                   proposal->kinds,
                                   fixed,
                                   garments,
                                   at_hand ? &proposal->wrapping : NULL};
        OST_TRY(ost_follow(&following, weights, progress, memory, error));
        for (int32_t s = 0; s < surface->shell_count; s++)
            carries[s] |= follows[s];
    }
    return OST_OK;
}

ost_status ost_weight_attached_shells(const ost_proposal *proposal, const bool *fixed,
                                      ost_node_weights *weights, ost_progress *progress,
                                      ost_memory *memory, ost_error *error)
{
    int32_t count = proposal->surface->shell_count;
    bool *carries = OST_TEMP(memory, bool, count), *attached = OST_TEMP(memory, bool, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t s = 0; s < count; s++) {
        carries[s] = proposal->kinds[s] == OST_KIND_SKIN ||
                     (proposal->kinds[s] == OST_KIND_RIGID && proposal->wraps[s]);
        attached[s] = !carries[s];
    }
    return follow_in_turn(proposal, attached, carries, fixed, weights, progress, memory, error);
}

ost_status ost_weight_chosen_shells(const ost_proposal *proposal, ost_node_weights *weights,
                                    ost_progress *progress, ost_memory *memory, ost_error *error)
{
    int32_t count = proposal->surface->shell_count;
    bool *carries = OST_TEMP(memory, bool, count), *attached = OST_TEMP(memory, bool, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    bool any = false;
    for (int32_t s = 0; s < count; s++) {
        any |= attached[s] = is_chosen_to_follow(proposal, s);
        carries[s] = !attached[s] && (proposal->wraps[s] || proposal->kinds[s] == OST_KIND_SKIN);
    }
    return any ? follow_in_turn(proposal, attached, carries, NULL, weights, progress, memory, error)
               : OST_OK;
}
