"""What a host's IK tools add to the solvers of `osteo.ik`.

The tools work on a pose for each frame of a range, and can be run again on their own result.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from osteo import bezier, ik
from osteo._anatomy.figure import Figure
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo.ik._body_limits import unlock_hinge
from osteo.ik._legs import Leg, find_pelvis
from osteo.ik._posture import move_joint, relink

PosePart: TypeAlias = Literal["rotations", "translations", "scales"]
LoggedChanges: TypeAlias = dict[str, dict[str, list[list[float]]]]


def ancestors(skeleton: Skeleton, joint: int) -> list[int]:
    """Returns the joint's parent, its parent's parent, and so on up to a root."""
    found = []
    while (joint := int(skeleton.parents[joint])) >= 0:
        found.append(joint)
    return found


def lift_translation(skeleton: Skeleton, poses: Pose, name: str, ancestor: str) -> None:
    """Hands a joint's translation to an ancestor, in place, so that the joint stays put."""
    joint = skeleton.index(name)
    wanted = skeleton.joint_matrices(poses)[..., joint, :3, 3]
    poses.translations[..., joint, :] = 0
    motion = np.broadcast_to(np.eye(4), (*wanted.shape[:-1], 4, 4)).copy()
    motion[..., :3, 3] = wanted - skeleton.joint_matrices(poses)[..., joint, :3, 3]
    move_joint(skeleton, poses, skeleton.index(ancestor), motion)


def pelvis_of(skeleton: Skeleton) -> str | None:
    """Returns the joint that carries a body's trunk and limbs, if the skeleton is a body."""
    figure = Figure(skeleton)
    return skeleton.names[figure.root] if figure.limbs else None


def legs_of(skeleton: Skeleton, feet: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the joints that `ik.FootPlanter` turns for these feet, and those that it moves.

    The pelvis comes first in both. A foot that does not hang from its shin is moved too.
    """
    figure = Figure(skeleton)
    legs = [Leg(figure, foot, None) for foot in feet]
    pelvis = find_pelvis(figure, legs, None)
    joints = [joint for leg in legs for joint in (*leg.joints, leg.foot)]
    loose = np.flatnonzero(figure.parents != skeleton.parents).tolist()
    turned = dict.fromkeys([*[pelvis] * (len(legs) > 2), *joints, *loose])
    return [skeleton.names[j] for j in turned], [skeleton.names[j] for j in (pelvis, *loose)]


def unlocked(skeleton: Skeleton, lower: str, poses: Pose, goals: Doubles) -> Pose:
    """Returns the poses with a straight knee or elbow bent the right way, for `ik.TwoBone`."""
    figure = Figure(skeleton)
    bent = unlock_hinge(
        figure, skeleton.index(lower), relink(poses, skeleton, figure.linked), goals
    )
    result = Pose(*poses._parts)
    result.rotations[..., skeleton.index(lower), :] = bent.rotations[..., skeleton.index(lower), :]
    return result


def look_at_shares(skeleton: Skeleton, stiffness: Mapping[str, Doubles]) -> dict[str, float]:
    """Returns each joint's share of the rotation, for `ik.LookAt`.

    `stiffness` has (3,) values for each joint that takes part. A joint's share is the larger, the
    less stiff it is and the more of those joints are above it.
    """
    shares = {}
    for name, own in stiffness.items():
        above = ancestors(skeleton, skeleton.index(name))
        rank = 1 + sum(skeleton.names[joint] in stiffness for joint in above)
        shares[name] = rank * (1 - float(own.mean()))
    return shares


def limit_two_bone(
    unlimited: ik.Result,
    solver: ik.Solver,
    skeleton: Skeleton,
    lower: str,
    *,
    upper: str,
    softness: float,
    has_pole: bool,
) -> ik.Result:
    """Brings a result of `ik.TwoBone.track`, whose closed form knows no limits, within limits.

    Args:
        unlimited: The result, with a pose for each frame.
        solver: A solver for the same two joints, which has their limits.
        skeleton: The whole skeleton.
        lower: The name of the lower joint.
        upper: The name of the upper joint.
        softness: The softness that the limb was solved with.
        has_pole: Whether the limb was solved with a pole.
    """
    joints = [skeleton.index(name) for name in (upper, lower)]
    lengths = np.linalg.norm(skeleton.tails[joints] - skeleton.heads[joints], axis=1)
    matrices = skeleton.joint_matrices(unlimited.pose)[:, skeleton.index(lower), :3]
    # With the limb's own knee as the pole, a pose that is within the limits stays as it is.
    knees = matrices[..., 3] if has_pole else None
    tips = matrices[:, None] @ [0, lengths[1], 0, 1]
    limited = solver.track(tips, start=unlimited.pose, poles=knees)
    # Within its reach, a soft limb falls short by less than half of its soft zone.
    tolerance = sum(lengths) * (softness / 2 + 1e-4)
    return replace(
        limited,
        reached=limited.reached & (unlimited.error[:, 0] <= tolerance),
        singular=unlimited.singular,
        lagging=unlimited.lagging | limited.lagging,
    )


class ChainFit:
    """`ik.AlongSpline` for a host whose connected bones cannot move away from their parents.

    Args:
        skeleton: The whole skeleton.
        joints: The chain, from its root to its tip.
        connected: For each of those joints, whether its head is tied to its parent's tail.
        stretch: Make the chain end where the curve does.

    Attributes:
        translated: The joints whose translations the host must write, besides all the rotations.
        scaled: The joints whose scales the host must write.
    """

    def __init__(
        self, skeleton: Skeleton, joints: list[int], connected: Sequence[bool], *, stretch: bool
    ) -> None:
        self._solver = ik.AlongSpline(skeleton, joints[0], joints[-1], stretch=stretch)
        self._skeleton, self._joints, self._stretch = skeleton, joints, stretch
        self._root_is_connected = connected[0]
        # Connected bones cannot move apart, so such a chain stretches by the scale of its root.
        self._scales_root = stretch and any(connected[1:])
        self.translated = [] if connected[0] else joints[:1]
        if stretch and not self._scales_root:
            self.translated += joints[1:]
        self.scaled = joints[:1] * self._scales_root + joints[-1:] * stretch

    def solve(self, curves: Sequence[Doubles], start: Pose, twist: float) -> ik.Result:
        """Lays the chain along a curve at each frame.

        Args:
            curves: By frame, the segments of a `bezier.Spline` in the skeleton's model space.
            start: A pose for each frame. The chain's own part of it is reset, in place.
            twist: The twist of the last joint, which is spread along the chain.
        """
        joints = self._joints
        if self._root_is_connected:  # The root cannot go to the curve, so the curve comes to it.
            heads = self._skeleton.joint_matrices(start)[:, joints[0], :3, 3]
            curves = [c - c[0, 0] + head for c, head in zip(curves, heads, strict=True)]
        start.rotations[:, joints] = 1, 0, 0, 0  # Otherwise each run would add its twist again.
        start.translations[:, joints[1:]] = 0
        if self._stretch:
            start.scales[:, joints[-1]] = 1
        result = self._solver.solve(list(map(bezier.Spline, curves)), twist=twist, start=start)
        if self._scales_root:
            growth = self._chain_lengths(result.pose) / self._chain_lengths(start)
            result.pose.scales[:, joints[0]] *= growth[:, None]
            result.pose.translations[:, joints[1:]] = 0
            result.pose.scales[:, joints[-1]] = 1
        result.reached[:] = True  # A chain that does not stretch is not meant to reach the end.
        return result

    def _chain_lengths(self, poses: Pose) -> Doubles:
        heads = self._skeleton.joint_matrices(poses)[..., :3, 3][:, self._joints]
        lengths: Doubles = np.linalg.norm(np.diff(heads, axis=1), axis=2).sum(axis=1)
        return lengths


class PoseLog:
    """What a tool did to a pose, so that its next run can start from the pose as it was before.

    Plant Feet needs that, because it takes a pose that was made on a flat floor.

    Args:
        skeleton: The whole skeleton.
        parts: The names of the joints that the tool changes, each with the part that it changes.
        changes: The attribute `changes` of the last run's log, or an empty dictionary.

    Attributes:
        changes: Fit for JSON: by frame, and by joint and part, the numbers before and after. The
            frame "" is the last run that was not baked, whose pose shows at any frame.
    """

    def __init__(
        self, skeleton: Skeleton, parts: Sequence[tuple[str, PosePart]], changes: LoggedChanges
    ) -> None:
        self.changes = changes
        self._size = float(np.ptp(skeleton.heads, axis=0).max())
        self._parts = [(f"{name} {part}", skeleton.index(name), part) for name, part in parts]

    def revert(self, frames: Sequence[int], poses: Pose) -> None:
        """Undoes the logged changes in place, wherever a joint is still as the tool left it."""
        for key, joint, part in self._parts:
            for frame, value in zip(frames, getattr(poses, part)[:, joint], strict=True):
                logged = (self.changes.get(when, {}).get(key) for when in (str(frame), ""))
                for before, after in filter(None, logged):
                    if part == "rotations":
                        gap = min(np.abs(value - after).max(), np.abs(value + after).max())
                    else:
                        gap = np.abs(value - after).max() / (
                            self._size if part == "translations" else 1
                        )
                    if gap < 1e-4:
                        value[:] = before
                        break

    def record(self, frames: Sequence[int], before: Pose, after: Pose, *, baked: bool) -> None:
        """Logs a run of the tool, from its poses at each frame."""
        for key, joint, part in self._parts:
            pairs = np.stack([getattr(p, part)[:, joint] for p in (before, after)], axis=1)
            for frame, pair in zip(frames, pairs.round(8).tolist(), strict=True):
                for when in [str(frame)] if baked else [str(frame), ""]:
                    self.changes.setdefault(when, {})[key] = pair


def first_mismatch(
    skeleton: Skeleton, pose: Pose, shown: Doubles, joints: Sequence[int], lengths: Sequence[float]
) -> int | None:
    """Returns the joint nearest to the root whose tip the host does not show where it was solved.

    Args:
        skeleton: The whole skeleton.
        pose: The pose that was solved and written.
        shown: (joints, 4, 4), the host's own joint matrices in model space, in single precision.
        joints: The joints to check.
        lengths: The bone length of each joint of the skeleton.
    """
    solved = skeleton.joint_matrices(pose)
    ordered = sorted(joints, key=lambda joint: len(ancestors(skeleton, joint)))
    tolerance = 5e-5 * sum(lengths[j] for j in ordered) + 2e-6 * np.abs(shown[ordered, :3, 3]).max()
    for joint in ordered:
        if np.abs((solved[joint] - shown[joint]) @ [0, lengths[joint], 0, 1]).max() > tolerance:
            return joint
    return None
