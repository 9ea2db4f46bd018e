/* Handles face rigs of many small bones with tails, such as Rigify's. Their bones are laid along
 * the skin to suit heat diffusion, and are closer together than the model's samples. */
#pragma once
#include "weights/auto/correction.h"

/* On a dense face rig, undoes the correction wherever the proposal has weight on face joints, keeps
 * hair and glasses on the skull, and makes lashes follow the skin.
 * Does nothing on any other rig. */
OST_MUST_USE ost_status ost_keep_face_proposal(const ost_proposal *proposal,
                                               ost_correction *correction, ost_memory *memory);
