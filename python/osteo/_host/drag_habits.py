"""What a body does by itself as it is dragged: elbows hang, knees give, and an idle arm sinks.

Each habit grows from nothing with the drag, so the pose never jumps. Most leave alone a limb that
has been posed.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import dist

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure, Segments
from osteo._base.arrays import Doubles
from osteo._base.numerics import smoothstep
from osteo._model.pose import Pose
from osteo.ik._posture import Posture, move_joint

_PARTING = np.radians(20)  # How far a hip turns outwards in a deep squat.
# A straight knee would hold the body up until it buckled at once. So it sets out to bend this far.
_GIVE = np.radians(70)
_LEAN = np.radians(35)  # How far the pelvis tips forwards in a deep squat.
_MOST_FOLD = np.radians(140)
_HANGING = np.radians(20)  # The angle between an idle arm and the vertical.


class Habits:
    """The habits for one drag.

    Args:
        figure: The body.
        posture: Its solver, whose first effectors are the dragged points.
        start: The pose when the drag began.
        dragged: The dragged joint, and its mirror image if that is dragged too.
        pins: The pinned joints.
        up: The unit direction against gravity.
    """

    def __init__(
        self,
        figure: Figure,
        posture: Posture,
        start: Pose,
        dragged: Sequence[int],
        pins: Collection[int],
        up: Doubles,
    ) -> None:
        self._figure, self._start, self._up = figure, start, up
        self._skinning = figure.linked.skinning_matrices(start)
        self._relaxed_arms = [
            (limb, posture.relaxed_rotation(limb.joints[0]))
            for limb in figure.limbs
            if not limb.stands
            and self.is_unposed(limb)
            and any(limb.joints[1] in figure.ancestry(joint) for joint in dragged)
        ]
        self._folding = [
            (row, limb)
            for row, joint in enumerate(dragged)
            if (limb := figure.limb_of(joint))
            and len(limb.joints) == 2
            and limb.joints[1] in figure.ancestry(joint)
        ]
        self._moves_pelvis = dragged[0] == figure.root
        pinned = [figure.limb_of(pin) for pin in pins]
        self._legs = [
            leg for leg in figure.legs if figure.build.stands and any(leg is p for p in pinned)
        ]
        # The dragged limb reaches this far from its top before the body has to follow.
        self._from_top, self._reach = np.zeros(3), 0.0
        if limb := figure.limb_of(dragged[0]):
            top = self._skinning[limb.joints[0], :3] @ [*limb.points[0], 1]
            self._from_top = posture.goals_of(start)[0][0] - top
            lever = posture.goals_of(figure.linked.pose())[0][0] - limb.points[0]
            self._reach = max(float(np.linalg.norm(own)) for own in (self._from_top, lever))

    def reference(self, offsets: Doubles) -> Pose:
        """Returns the pose that the body would rather have, for an offset of each dragged joint."""
        offset = offsets[0]
        pose, distance = Pose(*self._start._parts), float(np.linalg.norm(offset))
        for arm, relaxed in self._relaxed_arms:
            share, top = ease(distance / (0.7 * arm.length)), arm.joints[0]
            pose.rotations[top] = rotations.slerp(pose.rotations[top], relaxed, share)
        for row, limb in self._folding:
            self._turn(pose, limb.joints[1], self._fold(limb, offsets[row]) * limb.hinge_axis())
        rise = float(offset @ self._up)
        beyond = np.linalg.norm(self._from_top + offset - max(rise, 0) * self._up) - self._reach
        for leg in self._legs:
            hip, knee = leg.joints[:2]
            bent = rotations.to_vector(pose.rotations[knee]) @ self._in_local(
                knee, leg.hinge_axis()
            )
            share = min(max(float(beyond) / (0.6 * leg.length), 0), 1)
            self._turn(pose, knee, max(_GIVE - bent, 0) * share * leg.hinge_axis())
            if self.is_unposed(leg):
                parting = _PARTING * max(ease(-rise / (0.5 * leg.length)), share)
                self._turn(pose, hip, parting * leg.side * self._figure.axes[:, 1:].sum(axis=1))
        if self._moves_pelvis and self._legs:
            self._crouch(pose, rise)
        return pose

    def droop(self, arm: Segments, pose: Pose) -> Doubles:
        """Returns the rotation in model space by which an idle arm drops as the trunk stoops."""
        carrier = int(self._figure.parents[arm.joints[0]])
        before, now = (
            self._skinning[carrier, :3],
            self._figure.linked.skinning_matrices(pose)[carrier, :3],
        )
        trunk_up = unit(now[:, :3] @ np.linalg.pinv(before[:, :3]) @ self._up)
        lean = np.arccos(np.clip(trunk_up @ self._up, -1, 1))
        lean += (
            max((before - now) @ [*arm.points[0], 1] @ self._up, 0) / self._figure.legs[0].length
        )
        bone = unit(self._skinning[arm.joints[0], :3, :3] @ (arm.points[1] - arm.points[0]))
        raised = max(np.arccos(np.clip(-bone @ self._up, -1, 1)) - _HANGING, 0)
        angle = raised * ease((float(lean) - 0.1) / 0.7) * self.is_unposed(arm)
        return rotations.from_vector(unit(np.cross(self._up, bone)) * angle)

    def is_unposed(self, limb: Segments) -> bool:
        """Whether the limb is still as at rest, which for an arm is often a T-pose."""
        return bool((np.abs(self._start.rotations[limb.joints, 0]) > np.cos(0.02)).all())

    def _crouch(self, pose: Pose, rise: float) -> None:
        """Leans the trunk forwards as the pelvis sinks, and straightens the body as it rises."""
        figure, leg = self._figure, self._legs[0]
        hip, ankle = (
            self._skinning[j, :3] @ [*leg.points[at], 1]
            for j, at in ((leg.joints[0], 0), (leg.last, -1))
        )
        depth = max(dist(leg.points[0], leg.points[-1]) - (hip - ankle) @ self._up, 0)
        carried = self._skinning[figure.root, :3, :3]
        left, up, _ = unit((carried @ figure.axes).T)
        if rise > 0:
            share = min(rise / max(depth, 0.2 * leg.length), 1)
            axis = np.cross(up, self._up)
            turn = share * unit(axis) * np.arctan2(np.linalg.norm(axis), up @ self._up)
            joints = [*figure.spine, *(j for own in self._legs for j in (*own.joints, own.last))]
            pose.rotations[joints] = rotations.slerp(pose.rotations[joints], (1, 0, 0, 0), share)
        else:
            before, after = (min(own / (0.55 * leg.length), 1) for own in (depth, depth - rise))
            turn = _LEAN * (after - before) * left
        motion = np.eye(4)
        motion[:3, :3] = rotations.to_matrix(rotations.from_vector(turn))
        translation = pose.translations[figure.root].copy()
        move_joint(figure.linked, pose, figure.root, motion)
        pose.translations[figure.root] = translation

    def _fold(self, limb: Segments, offset: Doubles) -> float:
        """Returns how much further a limb would fold if it alone moved its end by the offset.

        Without this a straight limb would stay so while its wrist or ankle gave, and then snap.
        """
        carriers = self._skinning[[*limb.joints, limb.joints[1]], :3]
        top, middle, end = (carriers @ np.insert(limb.points, 3, 1, axis=1)[..., None])[..., 0]
        upper, lower = dist(top, middle), dist(middle, end)
        spans = np.array([dist(top, end), dist(top, end + offset)])
        cosines = (spans**2 - upper**2 - lower**2) / max(2 * upper * lower, 1e-300)
        before, after = np.arccos(np.clip(cosines, np.cos(_MOST_FOLD), 1))
        return float(after - before)

    def _in_local(self, joint: int, vector: Doubles) -> Doubles:
        local: Doubles = vector @ rotations.to_matrix(self._figure.skeleton.orientations[joint])
        return local

    def _turn(self, pose: Pose, joint: int, vector: Doubles) -> None:
        """Turns a joint further, by a rotation vector in the model space of the rest pose."""
        turn = rotations.from_vector(self._in_local(joint, vector))
        pose.rotations[joint] = rotations.multiply(turn, pose.rotations[joint])


def ease(value: float) -> float:
    """Returns the smoothstep of a value, clamped to between 0 and 1."""
    return float(smoothstep(value))
