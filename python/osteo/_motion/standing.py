"""Infers a standing rest pose for a source skeleton that has none.

Some exporters give each joint a frame along its own bone, so that with no rotation the whole body
lies on one line. The motion still shows which way each joint faces: knees and elbows are hinges,
hips and shoulders lie across the trunk, and a planted foot is flat.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._anatomy.humanoid import ARM, LEG, SIDES, Body, Parts
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton, parents_first
from osteo._motion.matched_body import snap_to_axis

_LEFT, _UP, _FORWARD = np.eye(3)


def infer_t_pose(skeleton: Skeleton, parts: Parts, skinning: Doubles) -> tuple[Skeleton, Doubles]:
    """Returns the skeleton in a T-pose, and the (joints, 4, 4) skinning matrices of that pose."""
    body = Body(skeleton)
    parts = body.parts() | parts  # Uses the source's hands and feet, even if unmatched.
    heads = (skinning[..., :3, :3] @ skeleton.heads[..., None])[..., 0] + skinning[..., :3, 3]
    if (
        not all(part + side in parts for part in (ARM[2], LEG[2]) for side in SIDES)
        or body.stands(parts, heads).mean() < 0.25
    ):
        raise InputError("the source cannot be matched: it does not stand on two legs")
    joint_rotations = dict(
        _t_pose_rotations(
            body, parts, rotations.to_matrix(rotations.from_matrix(skinning[..., :3, :3])), heads
        )
    )
    reference = np.tile(np.eye(4), (len(skeleton), 1, 1))
    for joint in parents_first(body.parents):
        above = reference[body.parents[joint]] if body.parents[joint] >= 0 else np.eye(4)
        reference[joint, :3, :3] = rotation = joint_rotations.get(joint, above[:3, :3])
        reference[joint, :3, 3] = (
            above[:3] @ [*skeleton.heads[joint], 1] - rotation @ skeleton.heads[joint]
        )
    placed, tails = (
        (reference[:, :3, :3] @ p[..., None])[..., 0] + reference[:, :3, 3]
        for p in (skeleton.heads, skeleton.tails)
    )
    return Skeleton(placed, skeleton.parents, names=skeleton.names, tails=tails), reference


def _t_pose_rotations(
    body: Body, parts: Parts, joint_rotations: Doubles, heads: Doubles
) -> Iterator[tuple[int, Doubles]]:
    """Yields joints, each with the model-space rotation that takes it from rest to the T-pose."""

    def rest_direction(joint: int, directions: Doubles) -> Doubles:
        """Returns the mean of model-space directions, one a frame, in the joint's rest space."""
        return unit(np.einsum("frc,fr->c", joint_rotations[:, joint], directions))

    def vector(start: str, end: str) -> Doubles:
        difference: Doubles = heads[:, parts[end]] - heads[:, parts[start]]
        return difference

    across, rising = (
        vector("upper_leg.R", "upper_leg.L") + vector("upper_arm.R", "upper_arm.L"),
        vector("hips", "chest"),
    )
    for joint in {
        parts["hips"],
        *body.chain_between(parts["hips"], parts.get("head", parts["chest"])),
    }:
        yield (
            joint,
            _triad(
                snap_to_axis(rest_direction(joint, rising), 0.7),
                snap_to_axis(rest_direction(joint, across), 0.7),
                _UP,
                _LEFT,
            ),
        )
    up = snap_to_axis((vector("foot.L", "chest") + vector("foot.R", "chest")).mean(axis=0), 0)
    for side, out in zip(SIDES, (_LEFT, -_LEFT), strict=True):
        for limb, along, hinge in ((LEG, -_UP, _LEFT), (ARM, out, np.cross(out, _FORWARD))):
            bones = [vector(start + side, end + side) for start, end in pairwise(limb)]
            for part, bone in zip(limb, bones, strict=False):
                yield (
                    parts[part + side],
                    _triad(
                        rest_direction(parts[part + side], bone),
                        rest_direction(parts[part + side], np.cross(bones[0], bones[1])),
                        along,
                        hinge,
                    ),
                )
        if "shoulder" + side in parts:
            joint = parts["shoulder" + side]
            yield (
                joint,
                _triad(
                    rest_direction(joint, vector("shoulder" + side, "upper_arm" + side)),
                    snap_to_axis(rest_direction(joint, rising), 0.7),
                    out,
                    _UP,
                ),
            )
        foot, heights = parts["foot" + side], heads[:, parts["foot" + side]] @ up
        forward = (
            vector("foot" + side, "toes" + side) if "toes" + side in parts else np.cross(across, up)
        )
        yield (
            foot,
            _triad(
                rest_direction(foot, np.outer(heights <= np.quantile(heights, 0.2), up)),
                rest_direction(foot, forward),
                _UP,
                _FORWARD,
            ),
        )


def _triad(first: Doubles, second: Doubles, to_first: Doubles, to_second: Doubles) -> Doubles:
    """Returns the rotation that aligns `first` exactly, and `second` as nearly as it can.

    This is the TRIAD method. `to_first` and `to_second` are the orthonormal directions
    to align with.
    """
    if np.linalg.norm(third := np.cross(first, second)) < 1e-3:
        raise InputError("the source has no standing rest pose, and moves too little to show one")
    given = np.array([first, unit(third), np.cross(first, unit(third))])
    wanted = np.array(
        [to_first, np.cross(to_first, to_second), np.cross(to_first, np.cross(to_first, to_second))]
    )
    rotation: Doubles = wanted.T @ given
    return rotation
