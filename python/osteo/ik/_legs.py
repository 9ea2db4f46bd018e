"""The legs of a `FootPlanter`: which joints make each, and how it reaches for the ground."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from osteo import rotations
from osteo._anatomy.figure import Figure
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint
from osteo.ik._batch import Result
from osteo.ik._body_limits import unlock_hinge
from osteo.ik._chain import Effector, Limit, lineage
from osteo.ik._posture import Posture
from osteo.ik._solver import Solver
from osteo.ik._two_bone import TwoBone


class Leg:
    """One leg of the figure's `linked` skeleton.

    Attributes:
        joints: The joint at the top of each long segment.
        foot: The joint that takes the slope. On a leg with no foot it is the last of `joints`.
        ankle: The point at rest, in model space, that keeps its height above the ground.
    """

    def __init__(
        self, figure: Figure, given: Joint | tuple[Joint, ...], limits: Mapping[Any, Limit] | None
    ) -> None:
        self._figure, skeleton = figure, figure.linked
        *self.joints, self.foot = _joints_of(figure, given)
        self._has_foot = self.foot != self.joints[-1]
        self.ankle = (skeleton.heads if self._has_foot else skeleton.tails)[self.foot]
        offset = (0, 0, 0) if self._has_foot else None
        if len(self.joints) > 2:
            weight = 100.0 * self._has_foot
            ankle = Effector(
                self.foot, offset=offset, position_weight=1e3, orientation_weight=weight
            )
            self._posture = Posture(figure, [ankle], {*self.joints, self.foot}, limits=limits)
            return
        # Two-bone IK places the knee. The general solver then turns the foot and keeps the limits.
        ankle = Effector(self.foot, offset=offset, orientation_weight=1e-3 * self._has_foot)
        stiffness = dict.fromkeys(lineage(skeleton, self.foot)[1:], 1.0)
        stiffness |= dict.fromkeys(self.joints, 0.999)
        self._two_bone = TwoBone(skeleton, *self.joints, effector=ankle)
        self._general = Solver(
            skeleton, ankle, root=self.joints[0], limits=limits, stiffness=stiffness, restarts=0
        )

    def reach(self, ankles: Doubles, soles: Doubles, start: Pose) -> Result:
        """Solves for (..., 3) places of the ankle and (..., 3, 3) orientations of the foot."""
        orientations = rotations.from_matrix(soles)
        if len(self.joints) > 2:
            goals = self._posture.goals_of(start)
            goals[0][..., 0, :], goals[1][..., 0, :] = ankles, orientations
            return self._posture.solve(goals, start, start, up=self._figure.axes[:, 1])
        unlocked = unlock_hinge(self._figure, self.joints[1], start, ankles)
        bent = self._two_bone.solve(ankles, start=unlocked).pose
        return self._general.solve(ankles[..., None, :], orientations[..., None, :], start=bent)


def _joints_of(figure: Figure, given: Joint | tuple[Joint, ...]) -> list[int]:
    """Returns the joints of a leg's segments, and then its foot."""
    skeleton = figure.linked
    if isinstance(given, tuple | list):
        joints = [skeleton._index("legs", joint) for joint in given]
    else:
        foot = skeleton._index("legs", given)
        limb = figure.limb_of(foot)
        # Any joint below the knee stands for the leg, and so does a shin that has no foot.
        is_on_leg = limb and limb.stands and limb.joints[1] in figure.ancestry(foot)
        if limb and is_on_leg and (limb.joints[1] != foot or limb.last == foot):
            return [*limb.joints, limb.last]
        joints = lineage(skeleton, foot)[2::-1]
    if len(joints) < 3 or any(a not in lineage(skeleton, b)[1:] for a, b in pairwise(joints)):
        raise InputError(
            f"the leg {given!r} needs a thigh, a shin and a foot, each below the one before"
        )
    return joints


def find_pelvis(figure: Figure, legs: Sequence[Leg], given: Joint | None) -> int:
    """Returns the joint that raises and tilts the body: as given, or the lowest above all legs."""
    skeleton = figure.linked
    above = [lineage(skeleton, leg.joints[0])[1:] for leg in legs]
    shared = [joint for joint in above[0] if all(joint in line for line in above)]
    if given is not None and skeleton._index("pelvis", given) not in shared:
        raise InputError(f"the pelvis, {given!r}, must be above every leg")
    if not shared:
        raise InputError("the legs need a joint above them all, for a pelvis")
    if given is not None:
        return skeleton.index(given)
    return figure.root if figure.root in shared else shared[0]
