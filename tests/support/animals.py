"""A horse's skeleton, with dead straight cannons, and measures of how limbs are bent."""

import numpy as np

import osteo

_TRUNK = {
    "hips": (None, (0, 1.3, -0.5)),
    "spine": ("hips", (0, 1.3, -0.1)),
    "chest": ("spine", (0, 1.3, 0.35)),
    "neck": ("chest", (0, 1.45, 0.7)),
    "head": ("neck", (0, 1.8, 1.0)),
}
_LEGS = {
    "chest": {
        "upper_arm": (1.15, 0.65),
        "forearm": (0.9, 0.5),
        "hand": (0.5, 0.5),
        "finger": (0.12, 0.5),
    },
    "hips": {
        "thigh": (1.2, -0.6),
        "shin": (0.88, -0.45),
        "foot": (0.52, -0.72),
        "toe": (0.12, -0.72),
    },
}


def horse():
    """Returns a skeleton that faces +Z. Its hooves are the joints "finger" and "toe"."""
    joints = dict(_TRUNK)
    for side, x in ((".L", 0.18), (".R", -0.18)):
        for parent, leg in _LEGS.items():
            for name, (y, z) in leg.items():
                joints[name + side], parent = (parent, (x, y, z)), name + side
            joints[parent + "_end"] = parent, (x, 0, z + 0.08)
    parents, heads = zip(*joints.values(), strict=True)
    return osteo.Skeleton(heads, parents, names=list(joints))


def fold(skeleton, skinning, names, forward=(0, 0, 1)):
    """Returns the degrees by which the second of three joints swings the third forwards.

    Forwards is as the first joint carries it from rest, so a knee's fold is negative.
    """
    joints = [skeleton.index(name) for name in names]
    top, middle, end = (skinning[..., j, :3, :] @ [*skeleton.heads[j], 1] for j in joints)
    hinge = np.cross(skeleton.heads[joints[1]] - skeleton.heads[joints[0]], forward)
    hinge = skinning[..., joints[0], :3, :3] @ (hinge / np.linalg.norm(hinge))
    sine = (np.cross(middle - top, end - middle) * hinge).sum(axis=-1) / np.linalg.norm(
        hinge, axis=-1
    )
    return np.degrees(np.arctan2(sine, ((middle - top) * (end - middle)).sum(axis=-1)))
