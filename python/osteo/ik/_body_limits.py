"""A body's natural joint limits, in the form that the solvers take."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure
from osteo._anatomy.ranges import JointRange, joint_ranges
from osteo._base import expect
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo.ik._chain import Limit, lineage

Angles = tuple[float, float, float]

_UNLOCKED = np.radians(20)
_ROOT_EFFORT = 100.0  # A `Solver` has no feet to hold the pelvis, so its stiffness must.


@dataclass(frozen=True)
class BodyLimits:
    """What `body_limits` found. Each joint is given by name, or by index if its name is not unique.

    Attributes:
        limits: By joint, how far it turns: for the argument `limits` of any solver.
        stiffness: By joint, from 0 to 1 for each axis of its limit: for a `Solver`.
        preferred: By joint, the angles of a relaxed shoulder, hip, elbow or knee: for a `Solver`.
        hands: The hands of the arms that the body does not stand on.
        feet: The feet, paws or hooves that it stands on: for a `FootPlanter`.
    """

    __module__ = "osteo.ik"

    limits: dict[Joint, Limit]
    stiffness: dict[Joint, Angles]
    preferred: dict[Joint, Angles]
    hands: tuple[Joint, ...]
    feet: tuple[Joint, ...]


def body_limits(skeleton: Skeleton) -> BodyLimits:
    """Finds the natural limits of a body on two legs or four, from its joints' names and shape.

    Knees and elbows are hinges that fold the right way, even if they are straight at rest, and
    whatever the bones' rolls. The root, a tail, hair and the like get no limit. A skeleton that is
    no such body gets none at all.

    Args:
        skeleton: At rest, in any pose from a T to arms down.
    """
    figure = Figure(expect.instance("skeleton", skeleton, Skeleton))
    counts = Counter(skeleton.names)
    keys: list[Joint] = [name if counts[name] == 1 else j for j, name in enumerate(skeleton.names)]
    ranges = joint_ranges(figure)
    for limb in figure.limbs:
        # A foot that hangs from the root, as an IK control does, has no ankle to be limited.
        if limb.joints[0] not in lineage(skeleton, limb.last):
            ranges.pop(limb.last)
    efforts = {joint: own.effort for joint, own in ranges.items()}
    for joint in figure.ancestry(figure.root) if figure.limbs else ():
        efforts[joint] = np.full(3, _ROOT_EFFORT if joint == figure.root else 20 * _ROOT_EFFORT)
    return BodyLimits(
        {keys[joint]: limit_of(skeleton, joint, own) for joint, own in ranges.items()},
        {keys[joint]: tuple((1 - 1 / effort).tolist()) for joint, effort in efforts.items()},
        {
            keys[joint]: tuple(own.relaxed.tolist())
            for joint, own in ranges.items()
            if own.relaxed is not None
        },
        tuple(keys[limb.last] for limb in figure.limbs if not limb.stands),
        tuple(keys[limb.last] for limb in figure.legs),
    )


def unlock_hinge(figure: Figure, joint: int, poses: Pose, goals: Doubles) -> Pose:
    """Returns the poses with a nearly straight knee or elbow bent the right way, for two-bone IK.

    That IK keeps the plane in which a limb is bent, and a straight limb has none. A limb that need
    not shorten to reach its (..., 3) goal is left as it is. So is a joint that is no such hinge.
    """
    limb, skeleton = figure.limb_of(joint), figure.linked
    if limb is None or joint not in limb.joints[1:]:
        return poses
    at = limb.joints.index(joint)
    skinning = skeleton.skinning_matrices(poses)[..., :3, :]
    above, below = skinning[..., limb.joints[at - 1], :, :], skinning[..., joint, :, :]
    top, middle, end = (
        carrier @ [*point, 1]
        for carrier, point in zip((above, below, below), limb.points[at - 1 :], strict=False)
    )
    axis = limb.hinge_axis(at - 1)
    sine = (np.cross(middle - top, end - middle) * unit(above[..., :3] @ axis)).sum(axis=-1)
    bend = np.arctan2(sine, ((middle - top) * (end - middle)).sum(axis=-1))
    spans = [np.linalg.norm(point - top, axis=-1) for point in (goals, end)]
    more = np.where((spans[0] < 0.9999 * spans[1]) & (bend > -_UNLOCKED), _UNLOCKED - bend, 0)
    local_axis = axis @ rotations.to_matrix(skeleton.orientations[joint])
    turns = rotations.from_vector(np.maximum(more, 0)[..., None] * local_axis)
    unlocked = Pose(
        np.broadcast_to(poses.rotations, (*more.shape, len(skeleton), 4)), *poses._parts[1:]
    )
    unlocked.rotations[..., joint, :] = rotations.multiply(turns, unlocked.rotations[..., joint, :])
    return unlocked


def limit_of(skeleton: Skeleton, joint: int, own: JointRange) -> Limit:
    """Returns a range, whose axes are in model space, as a limit in the joint's own space."""
    to_model = rotations.to_matrix(skeleton.orientations[joint]) * np.sign(skeleton.scales[joint])
    axes = to_model.T @ own.axes * np.linalg.det(to_model)
    return Limit(
        *map(tuple, own.bounds),
        axes=tuple(rotations.from_matrix(axes)),
        neutral=tuple(rotations.from_matrix(to_model.T @ own.neutral @ to_model)),
        yields=True,
    )
