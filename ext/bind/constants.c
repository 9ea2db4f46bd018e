/* The enumerators of the core that Python uses, as integers of the module without the prefix. */
#include "bind.h"

#include "anim/tracks.h"
#include "deform/attachments.h"
#include "deform/deformer.h"
#include "geom/joint_roles.h"
#include "geom/kinematics.h"
#include "geom/spline.h"
#include "geom/surface.h"
#include "math/rotations.h"
#include "weights/auto/existing.h"
#include "weights/edit/inspect.h"
#include "weights/edit/motion.h"
#include "weights/follow.h"

#define EXPORT(name) {#name, OST_##name}

static const struct {
    const char *name;
    long value;
} CONSTANTS[] = {
    /* anim/tracks.h */
    EXPORT(KEYS_STEP),
    EXPORT(KEYS_LINEAR),
    EXPORT(KEYS_CUBIC),
    /* deform/deformer.h */
    EXPORT(UNMIRRORED),
    /* deform/attachments.h */
    EXPORT(SLOT_FOLLOWS),
    EXPORT(SLOT_RIGID),
    EXPORT(SLOT_LOOSE),
    /* geom/joint_roles.h */
    EXPORT(JOINT_OTHER),
    EXPORT(JOINT_ROOT),
    EXPORT(JOINT_HIPS),
    EXPORT(JOINT_SPINE),
    EXPORT(JOINT_NECK),
    EXPORT(JOINT_HEAD),
    EXPORT(JOINT_JAW),
    EXPORT(JOINT_EYE),
    EXPORT(JOINT_EYELID),
    EXPORT(JOINT_FACE),
    EXPORT(JOINT_MOUTH),
    EXPORT(JOINT_EAR),
    EXPORT(JOINT_CLAVICLE),
    EXPORT(JOINT_UPPER_ARM),
    EXPORT(JOINT_LOWER_ARM),
    EXPORT(JOINT_HAND),
    EXPORT(JOINT_PALM),
    EXPORT(JOINT_FINGER),
    EXPORT(JOINT_THUMB),
    EXPORT(JOINT_UPPER_LEG),
    EXPORT(JOINT_LOWER_LEG),
    EXPORT(JOINT_FOOT),
    EXPORT(JOINT_TOE),
    EXPORT(JOINT_TAIL),
    EXPORT(JOINT_WING),
    EXPORT(JOINT_TWIST),
    EXPORT(JOINT_HAIR),
    EXPORT(JOINT_CLOTH),
    EXPORT(JOINT_SOFT),
    EXPORT(JOINT_PROP),
    EXPORT(JOINT_END),
    EXPORT(JOINT_CONTROL),
    /* geom/kinematics.h */
    EXPORT(SPACE_LOCAL),
    EXPORT(SPACE_MODEL),
    EXPORT(SPACE_SKINNING),
    /* geom/spline.h */
    EXPORT(QUERY_PARAMETER),
    EXPORT(QUERY_NEAREST),
    EXPORT(QUERY_TANGENT),
    EXPORT(QUERY_NORMAL),
    /* geom/surface.h */
    EXPORT(VERTEX_WELDED),
    EXPORT(VERTEX_LOOSE),
    EXPORT(VERTEX_NON_MANIFOLD),
    EXPORT(FACE_DEGENERATE),
    EXPORT(FACE_DUPLICATE),
    EXPORT(FACE_FLIPPED),
    EXPORT(FACE_NON_MANIFOLD),
    /* math/rotations.h */
    EXPORT(FORM_EULER),
    EXPORT(FORM_VECTOR),
    EXPORT(FORM_MATRIX),
    /* weights/auto/existing.h */
    EXPORT(EXISTING_FREE),
    EXPORT(EXISTING_LOCKED),
    EXPORT(EXISTING_UNTOUCHED),
    EXPORT(EXISTING_YIELDING),
    /* weights/edit/inspect.h */
    EXPORT(VERTEX_TORN),
    EXPORT(VERTEX_STRAY),
    EXPORT(VERTEX_ASYMMETRIC),
    EXPORT(VERTEX_ABRUPT),
    /* weights/edit/motion.h */
    EXPORT(MOTION_GAP),
    EXPORT(MOTION_POKE),
    EXPORT(MOTION_SHEAR),
    EXPORT(MOTION_DRAG),
    EXPORT(PART_BODY),
    EXPORT(PART_HEAD),
    EXPORT(PART_EYE),
    EXPORT(PART_JAW),
    EXPORT(PART_HAND),
    EXPORT(PART_PROP),
    /* weights/follow.h */
    EXPORT(KIND_AUTOMATIC),
    EXPORT(KIND_SKIN),
    EXPORT(KIND_RIGID),
    EXPORT(KIND_FOLLOWS),
    EXPORT(KIND_HANGS),
};

int bind_add_constants(PyObject *module)
{
    for (size_t i = 0; i < sizeof CONSTANTS / sizeof CONSTANTS[0]; i++) {
        if (PyModule_AddIntConstant(module, CONSTANTS[i].name, CONSTANTS[i].value) < 0)
            return -1;
    }
    return 0;
}
