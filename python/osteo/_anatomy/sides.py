"""Left and right, in names and in skeletons."""

from __future__ import annotations

import re

import numpy as np

from osteo import _core
from osteo._base.arrays import Doubles, Indices
from osteo._model.skeleton import Skeleton

_OTHER = {"l": "r", "r": "l", "left": "right", "right": "left"}
# A side is a whole word, or a letter that is set off by a sign or a change of case.
_SIDE = re.compile(
    r"Left(?![a-z])|Right(?![a-z])|LEFT|RIGHT|(?<![a-z])(?:left|right)(?![a-z])"
    r"|(?<![A-Za-z])[lrLR](?![A-Za-z])|(?<![A-Z])[LR](?![A-Za-z])|(?<![A-Za-z])[lrLR](?=[A-Z][a-z])"
)


def flipped(name: str) -> str:
    """Returns the name for the other side: "arm.R" for "arm.L", "RightHand" for "LeftHand"."""

    def swap(match: re.Match[str]) -> str:
        word, other = match[0], _OTHER[match[0].lower()]
        return other.upper() if word.isupper() else other.title() if word.istitle() else other

    return _SIDE.sub(swap, name)


def joint_images(skeleton: Skeleton, plane: Doubles) -> Indices:
    """Returns each joint's mirror image: by name, or else by position, or else the joint itself."""
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    named = [index.get(flipped(name), joint) for joint, name in enumerate(skeleton.names)]
    images = np.array(named, np.int32)
    _core.pair_joints(skeleton._arrays, plane, images)
    return images
