"""A standing rest pose for a source that has none.

Some exporters give each joint a frame along its own bone, so that with no rotation the whole body
lies on one line. The motion still shows which way each joint faces: knees and elbows are hinges,
hips and shoulders lie across the trunk, and a planted foot is flat.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._anatomy.humanoid import ARM, LEG, SIDES, Body, Parts
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton, parents_first
from osteo._motion.figure import snapped, unit

_LEFT, _UP, _AHEAD = np.eye(3)


def stand_up(skeleton: Skeleton, parts: Parts, skinning: Doubles) -> tuple[Skeleton, Doubles]:
    """The skeleton in a T-pose, and the frames' skinning matrices from that."""
    body = Body(skeleton)
    parts = body.parts() | parts  # Its hands and feet count even if the target has none.
    heads = (skinning[..., :3, :3] @ skeleton.heads[..., None])[..., 0] + skinning[..., :3, 3]
    if (
        not all(part + side in parts for part in (ARM[2], LEG[2]) for side in SIDES)
        or body.stands(parts, heads).mean() < 0.25
    ):
        raise InputError("the source cannot be matched: it does not stand on two legs")
    turns = dict(
        _standing_turns(
            body, parts, rotations.to_matrix(rotations.from_matrix(skinning[..., :3, :3])), heads
        )
    )
    reference = np.tile(np.eye(4), (len(skeleton), 1, 1))
    for joint in parents_first(body.parents):
        above = reference[body.parents[joint]] if body.parents[joint] >= 0 else np.eye(4)
        reference[joint, :3, :3] = turn = turns.get(joint, above[:3, :3])
        reference[joint, :3, 3] = (
            above[:3] @ [*skeleton.heads[joint], 1] - turn @ skeleton.heads[joint]
        )
    placed, tails = (
        (reference[:, :3, :3] @ p[..., None])[..., 0] + reference[:, :3, 3]
        for p in (skeleton.heads, skeleton.tails)
    )
    return Skeleton(
        placed, skeleton.parents, names=skeleton.names, tails=tails
    ), skinning @ np.linalg.inv(reference)


def _standing_turns(
    body: Body, parts: Parts, turns: Doubles, heads: Doubles
) -> Iterator[tuple[int, Doubles]]:
    def own(joint: int, ways: Doubles) -> Doubles:
        """Their mean, as the joint sees them."""
        return unit(np.einsum("frc,fr->c", turns[:, joint], ways))

    def way(start: str, end: str) -> Doubles:
        difference: Doubles = heads[:, parts[end]] - heads[:, parts[start]]
        return difference

    across, rising = (
        way("upper_leg.R", "upper_leg.L") + way("upper_arm.R", "upper_arm.L"),
        way("hips", "chest"),
    )
    for joint in {parts["hips"], *body.between(parts["hips"], parts.get("head", parts["chest"]))}:
        yield (
            joint,
            _taking(snapped(own(joint, rising), 0.7), snapped(own(joint, across), 0.7), _UP, _LEFT),
        )
    up = snapped((way("foot.L", "chest") + way("foot.R", "chest")).mean(axis=0), 0)
    for side, out in zip(SIDES, (_LEFT, -_LEFT), strict=True):
        for limb, along, hinge in ((LEG, -_UP, _LEFT), (ARM, out, np.cross(out, _AHEAD))):
            bones = [way(start + side, end + side) for start, end in pairwise(limb)]
            for part, bone in zip(limb, bones, strict=False):
                yield (
                    parts[part + side],
                    _taking(
                        own(parts[part + side], bone),
                        own(parts[part + side], np.cross(bones[0], bones[1])),
                        along,
                        hinge,
                    ),
                )
        if "shoulder" + side in parts:
            joint = parts["shoulder" + side]
            yield (
                joint,
                _taking(
                    own(joint, way("shoulder" + side, "upper_arm" + side)),
                    snapped(own(joint, rising), 0.7),
                    out,
                    _UP,
                ),
            )
        foot, heights = parts["foot" + side], heads[:, parts["foot" + side]] @ up
        ahead = (
            way("foot" + side, "toes" + side) if "toes" + side in parts else np.cross(across, up)
        )
        yield (
            foot,
            _taking(
                own(foot, np.outer(heights <= np.quantile(heights, 0.2), up)),
                own(foot, ahead),
                _UP,
                _AHEAD,
            ),
        )


def _taking(first: Doubles, second: Doubles, to_first: Doubles, to_second: Doubles) -> Doubles:
    """The rotation that takes one direction exactly, and the other as nearly as it can."""
    if np.linalg.norm(third := np.cross(first, second)) < 1e-3:
        raise InputError("the source has no standing rest pose, and moves too little to show one")
    given = np.array([first, unit(third), np.cross(first, unit(third))])
    wanted = np.array(
        [to_first, np.cross(to_first, to_second), np.cross(to_first, np.cross(to_first, to_second))]
    )
    turn: Doubles = wanted.T @ given
    return turn
