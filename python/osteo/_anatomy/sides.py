"""Left and right, in names and in skeletons."""

from __future__ import annotations

import re

import numpy as np

from osteo._base.arrays import Doubles, Indices
from osteo._model.skeleton import Skeleton

_OTHER = {"l": "r", "r": "l", "left": "right", "right": "left"}
# The word, unless it is part of another; or the letter, set off by a sign or a change of case.
_SIDE = re.compile(
    r"Left(?![a-z])|Right(?![a-z])|LEFT|RIGHT|(?<![a-z])(?:left|right)(?![a-z])"
    r"|(?<![A-Za-z])[lrLR](?![A-Za-z])|(?<![A-Z])[LR](?![A-Za-z])|(?<![A-Za-z])[lrLR](?=[A-Z][a-z])"
)


def flipped(name: str) -> str:
    """Such as "arm.R" for "arm.L", and "RightHand" for "LeftHand"."""

    def swap(match: re.Match[str]) -> str:
        word, other = match[0], _OTHER[match[0].lower()]
        return other.upper() if word.isupper() else other.title() if word.istitle() else other

    return _SIDE.sub(swap, name)


def joint_images(skeleton: Skeleton, plane: Doubles) -> Indices:
    """Each joint's other side: by name, or else by place, or else itself."""
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    own = np.arange(len(skeleton), dtype=np.int32)
    images = np.array(
        [index.get(flipped(name), j) for j, name in enumerate(skeleton.names)], np.int32
    )

    point, normal = plane
    heights = (skeleton.heads - point) @ normal
    tolerance = 1e-3 * float(np.linalg.norm(np.ptp(skeleton.heads, axis=0)))
    nameless = own[(images == own) & (np.abs(heights) > tolerance)]
    for joint in nameless:
        image = skeleton.heads[joint] - 2 * heights[joint] * normal
        tail = skeleton.tails[joint] - 2 * ((skeleton.tails[joint] - point) @ normal) * normal
        near = nameless[np.linalg.norm(skeleton.heads[nameless] - image, axis=1) <= tolerance]
        if len(near):
            images[joint] = near[np.linalg.norm(skeleton.tails[near] - tail, axis=1).argmin()]
    return np.where(images[images] == own, images, own)
