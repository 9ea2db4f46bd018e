/* Face rigs of many small bones with tails, such as Rigify's. Their bones are laid along the skin
 * for heat diffusion, and are closer together than the model's samples. */
#pragma once
#include "weights/auto/correction.h"

/* Does nothing on any other rig. Takes the correction back wherever the proposal is for the face,
 * and keeps hair and glasses with the skull. Lashes become shells that follow. */
OST_MUST_USE ost_status ost_keep_face_proposal(const ost_proposal *proposal,
                                               ost_correction *correction, ost_memory *memory);
