"""The points that the networks find, and the classes that they tell apart.

A landmark has its joint's name in VRM 1.0's humanoid. One that ends in "Tip" is the end of a last
bone. On four legs the forelegs are the arms, `Foot` is the hock and `Toes` the paw. The orders here
are those of the shipped networks' outputs.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

SIDES = ("left", "right")
TRUNK = ("hips", "spine", "chest", "upperChest", "neck", "head", "headTip")
ARM = ("Shoulder", "UpperArm", "LowerArm", "Hand", "HandTip")
LEG = ("UpperLeg", "LowerLeg", "Foot", "Toes", "ToesTip")
BODY = (*TRUNK, *(side + part for side in SIDES for part in (*ARM, *LEG)))

# A hand with fewer fingers has the first ones.
FINGERS = {
    "Thumb": ("ThumbMetacarpal", "ThumbProximal", "ThumbDistal", "ThumbTip"),
    **{
        finger: tuple(finger + part for part in ("Proximal", "Intermediate", "Distal", "Tip"))
        for finger in ("Index", "Middle", "Ring", "Little")
    },
}
HAND = ("Hand", "HandTip", *(name for chain in FINGERS.values() for name in chain))

BODY_KINDS = ("humanoid", "quadruped", "any")


class Part(IntEnum):
    """What a piece of the surface belongs to."""

    TRUNK = 0
    HEAD = 1
    ARM = 2
    HAND = 3
    LEG = 4
    FOOT = 5
    TAIL = 6
    WING = 7
    EAR = 8
    WORN = 9  # Props, hair, and cloth that hangs free.


def split_side(name: str) -> tuple[str, str]:
    """Returns a name's side, or "" if it has none, and the rest of it."""
    side = next((side for side in SIDES if name.startswith(side)), "")
    return side, name.removeprefix(side)


def other_side(name: str) -> str:
    """Returns the name of a landmark's mirror image."""
    left, right = SIDES
    return name.replace(left, right) if name.startswith(left) else name.replace(right, left)


BODY_IMAGES = np.array([BODY.index(other_side(name)) for name in BODY])
