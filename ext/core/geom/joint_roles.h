/* What a joint is, as the package's `_anatomy` decides it. On four legs, the forelegs are the arms.
 * The numbers are inputs of the shipped network, and so are fixed. */
#pragma once

typedef enum {
    OST_JOINT_OTHER,
    OST_JOINT_ROOT, /* A root carries the whole rig, and is no part of the body. */
    OST_JOINT_HIPS,
    OST_JOINT_SPINE,
    OST_JOINT_NECK,
    OST_JOINT_HEAD,
    OST_JOINT_JAW,
    OST_JOINT_EYE,
    OST_JOINT_EYELID,
    OST_JOINT_FACE,  /* Lips, cheeks, brows and nose. */
    OST_JOINT_MOUTH, /* Tongue and teeth. */
    OST_JOINT_EAR,   /* Ears, horns and antennae. */
    OST_JOINT_CLAVICLE,
    OST_JOINT_UPPER_ARM,
    OST_JOINT_LOWER_ARM,
    OST_JOINT_HAND,
    OST_JOINT_PALM, /* Metacarpals. */
    OST_JOINT_FINGER,
    OST_JOINT_THUMB,
    OST_JOINT_UPPER_LEG,
    OST_JOINT_LOWER_LEG,
    OST_JOINT_FOOT,
    OST_JOINT_TOE,
    OST_JOINT_TAIL,
    OST_JOINT_WING, /* Wings and fins. */
    OST_JOINT_TWIST,
    OST_JOINT_HAIR,
    OST_JOINT_CLOTH,
    OST_JOINT_SOFT, /* Breast, belly, and muscle and corrective helpers. */
    OST_JOINT_PROP,
    OST_JOINT_END,     /* A leaf that only marks where its parent's bone ends. */
    OST_JOINT_CONTROL, /* IK targets, poles and mechanism bones. */
    OST_JOINT_ROLE_COUNT,
} ost_joint_role;
