"""Moves the end of one limb of retargeted poses, and leaves its hand or foot turned as it was."""

from __future__ import annotations

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._motion.matched_body import END, MIDDLE, TOP, MatchedBody, part_of, poses_of
from osteo.ik import Effector, TwoBone

# A hinge is bent by at least this much before the solve, so that a straight one bends correctly.
_LEAST_BEND = np.radians(10)


class LimbIk:
    """Two-bone IK on a copy of just the limb's joints and their ancestors, which is quicker."""

    def __init__(self, body: MatchedBody, limb: int) -> None:
        whole, corners = body.skeleton, body.corners[limb]
        self.joints = joints = body.body.ancestry(int(body.carriers[limb, -1]))[::-1]
        self.skeleton = part_of(whole, joints)
        self._upper, self._lower, self._end = map(joints.index, body.carriers[limb, :3].tolist())
        self._corners = np.insert(corners[:3], 3, 1, axis=1)
        effector = Effector(self._end, offset=None if self._end == self._lower else (0, 0, 0))
        self._solver = TwoBone(self.skeleton, self._upper, self._lower, effector=effector)
        first, second = unit(np.diff(corners[:3], axis=0))
        self._hinge = np.cross(
            first, body.axes[:, 2] * (-1 if limb < 2 or body.on_four_legs else 1)
        )
        if np.linalg.norm(np.cross(first, second)) > 0.3:
            self._hinge = np.cross(first, second)

    def own(self, pose: Pose) -> Pose:
        return poses_of(pose, self.joints)

    def move(self, pose: Pose, offsets: Doubles, middle_offsets: Doubles | None = None) -> None:
        """Moves the limb's end by (frames, 3) offsets, in place, and its knee or elbow if given."""
        lengths = (
            np.abs(offsets) if middle_offsets is None else np.abs(offsets) + np.abs(middle_offsets)
        )
        if not len(frames := np.flatnonzero(lengths.any(axis=1))):
            return
        own = Pose._around(part[frames] for part in self.own(pose)._parts)
        before = self.skeleton.skinning_matrices(own)
        points = [
            before[:, joint, :3] @ corner
            for joint, corner in zip(
                (self._upper, self._lower, self._end), self._corners, strict=True
            )
        ]
        self._unlock(own, before, points)
        poles = (
            None
            if middle_offsets is None
            else self._poles(own, offsets[frames], middle_offsets[frames])
        )
        own = self._solver.solve(points[END] + offsets[frames], start=own, poles=poles).pose
        if self._end != self._lower:
            after = self.skeleton.skinning_matrices(own)
            self.turn(
                own,
                self._end,
                _rotation(after[:, self._end]).swapaxes(1, 2) @ _rotation(before[:, self._end]),
            )
        pose.rotations[frames[:, None], self.joints] = own.rotations

    def turn(self, own: Pose, joint: int, turns: Doubles) -> None:
        """Turns a joint of the limb's own poses by (frames, 3, 3), given in its space at rest."""
        frame = rotations.to_matrix(self.skeleton.orientations[joint]) * np.sign(
            self.skeleton.scales[joint]
        )
        local = rotations.from_matrix(frame.T @ turns @ frame)
        own.rotations[:, joint] = rotations.multiply(own.rotations[:, joint], local)

    def _unlock(self, own: Pose, skinning: Doubles, points: list[Doubles]) -> None:
        hinge = unit(skinning[:, self._upper, :3, :3] @ self._hinge)
        first, second = unit(points[MIDDLE] - points[TOP]), unit(points[END] - points[MIDDLE])
        normals = np.cross(first, second)
        bend = np.arctan2((normals * hinge).sum(axis=1), (first * second).sum(axis=1))
        # A limb that is clearly bent in some other plane is left in that plane.
        is_straight = (np.linalg.norm(normals, axis=1) < 0.35) & (np.abs(bend) < np.pi / 2)
        missing = np.where(is_straight, np.maximum(_LEAST_BEND - bend, 0), 0)
        at_rest = unit((hinge[:, None] @ skinning[:, self._lower, :3, :3])[:, 0])
        self.turn(
            own, self._lower, rotations.to_matrix(rotations.from_vector(at_rest * missing[:, None]))
        )

    def _poles(self, own: Pose, offsets: Doubles, middle_offsets: Doubles) -> Doubles:
        middles = self.skeleton.skinning_matrices(own)[:, self._lower, :3] @ self._corners[MIDDLE]
        poles: Doubles = middles + offsets / 2 + middle_offsets
        return poles


def _rotation(matrices: Doubles) -> Doubles:
    return rotations.to_matrix(rotations.from_matrix(matrices[:, :3, :3]))
