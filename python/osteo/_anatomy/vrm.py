"""Which joints of a skeleton stand for the bones of VRM 1.0's humanoid."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from osteo._anatomy.build import Build, Limb
from osteo._anatomy.hand import FINGERS
from osteo._anatomy.humanoid import SIDES, Body
from osteo._anatomy.role import Role
from osteo._model.skeleton import Skeleton

_FINGER_NAMES = {
    f"{finger}_{place}": finger.capitalize() + word
    for finger in FINGERS
    for place, word in enumerate(
        ("Metacarpal", "Proximal", "Distal")
        if finger == "thumb"
        else ("Proximal", "Intermediate", "Distal"),
        1,
    )
}
_LIMB_NAMES = {
    "shoulder": "Shoulder",
    "upper_arm": "UpperArm",
    "lower_arm": "LowerArm",
    "hand": "Hand",
    "upper_leg": "UpperLeg",
    "lower_leg": "LowerLeg",
    "foot": "Foot",
    "toes": "Toes",
}


def declared_parts(humanoid: Mapping[str, int]) -> dict[str, int]:
    """Returns a file's own table of VRM bones as body parts, such as "upper_arm.L"."""
    names = {
        part + side: word + name
        for part, name in (_LIMB_NAMES | _FINGER_NAMES).items()
        for side, word in SIDES.items()
    }
    return {
        part: humanoid[name]
        for part, name in (names | {"head": "head"}).items()
        if name in humanoid
    }


def vrm_joints(skeleton: Skeleton, build: Build) -> dict[str, int]:
    """Returns the joint for each VRM name, or nothing unless there are two arms and two legs.

    On four legs the forelegs are the arms. The spine between the hips and the neck is not named.
    """
    limbs = (*build.arms, *build.legs)
    if build.axes is None or len(build.arms) != 2 or len(build.legs) != 2:
        return {}
    if min(limb.lower for limb in limbs) < 0:
        return {}
    left, joints = build.axes[:, 0], dict[str, int]()
    parts = Body(skeleton).parts() if build.stands else {}

    def left_first(pair: list[Limb]) -> list[Limb]:
        return sorted(pair, key=lambda limb: -float(limb.points[0] @ left))

    for side, arm, leg in zip(
        SIDES.values(), left_first(build.arms), left_first(build.legs), strict=True
    ):
        own = {"UpperArm": arm.upper, "LowerArm": arm.lower, "Hand": arm.end}
        own |= {"UpperLeg": leg.upper, "LowerLeg": leg.lower, "Foot": leg.end}
        clavicles = [j for j in build.topmost(Role.CLAVICLE) if build.above([arm.upper])[j]]
        toes = [j for j in build.topmost(Role.TOE) if build.below([leg.lower])[j]]
        own |= {
            n: found[0] for n, found in (("Shoulder", clavicles), ("Toes", toes)) if len(found) == 1
        }
        for suffix in (s for s in SIDES if parts.get("hand" + s, -2) == arm.end):
            own |= {n: parts[p + suffix] for p, n in _FINGER_NAMES.items() if p + suffix in parts}
        joints |= {side + name: joint for name, joint in own.items() if joint >= 0}
    if len(eyes := build.topmost(Role.EYE)) == 2:
        eyes.sort(key=lambda eye: -float(skeleton.heads[eye] @ left))
        joints |= {side + "Eye": eye for side, eye in zip(SIDES.values(), eyes, strict=True)}

    pelvis = np.mean([leg.points[0] for leg in build.legs], axis=0)
    shared = build.above([build.legs[0].upper]) & build.above([build.legs[1].upper])
    hips = build.topmost(Role.HIPS) or np.flatnonzero(shared).tolist()
    if not hips:
        return {}
    joints["hips"] = min(hips, key=lambda j: float(np.linalg.norm(skeleton.heads[j] - pelvis)))
    for name, role in (("neck", Role.NECK), ("head", Role.HEAD)):
        joints |= dict.fromkeys([name], found[0]) if (found := build.topmost(role)) else {}
    return joints


def vrm_spine(joints: dict[str, int], build: Build) -> dict[str, int]:
    """Returns the joints of "spine", "chest" and "upperChest", for the result of `vrm_joints`."""
    if (top := joints.get("neck", joints.get("head"))) is None:
        return {}
    between = build.above([top]) & ~build.above([joints["hips"]])
    spine = [joint for joint in build.order if between[joint] and joint != top]
    chosen = spine if len(spine) < 3 else [spine[0], spine[len(spine) // 2], spine[-1]]
    return dict(zip(("spine", "chest", "upperChest"), chosen, strict=False))
