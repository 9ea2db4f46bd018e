"""The poses in which a skin is checked and drawn.

Turns are given in model space, about axes that come from the skeleton's own shape. So the poses do
not depend on the skeleton's rest pose, its up axis or the rolls of its bones.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from osteo import rotations
from osteo._anatomy import Role
from osteo._anatomy.build import Build, Limb, unit
from osteo._base.arrays import Doubles
from osteo._model.skeleton import Skeleton

Turns: TypeAlias = dict[int, Doubles]  # By joint: a rotation vector, in model space at rest.
Shot: TypeAlias = Literal["torso", "whole", "face"]

_MOST_BEND, _CHAIN_BEND = np.radians(30), np.radians(120)
_APPENDAGES = (Role.TAIL, Role.WING)
_BENDING = (
    *_APPENDAGES,
    *(Role.OTHER, Role.SPINE, Role.NECK, Role.HEAD, Role.FINGER, Role.THUMB),
    *(Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND, Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT),
)


@dataclass(frozen=True)
class ReviewPose:
    """One pose: its name, its (joints, 4, 4) matrices for `osteo.skin`, and how it is best seen."""

    name: str
    matrices: Doubles
    shot: Shot


class RangeOfMotion:
    """The review poses that a skeleton has the joints for, in `poses`."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.body = skeleton, Build(skeleton)
        self.poses = [
            ReviewPose(name, self._matrices(turns), shot)
            for name, shot, turns in (*self._body_poses(), *self._face_poses(), *self._bends())
            if turns
        ]

    def _body_poses(self) -> Iterator[tuple[str, Shot, Turns]]:
        body = self.body
        if body.axes is None or not body.stands:
            return
        left, up, ahead = body.axes.T
        overhead: Turns = {}
        bent: Turns = {}
        squat = self._shared(Role.SPINE, np.radians(15) * left)
        for arm, leg, side in zip(body.arms, body.legs, (1, -1), strict=True):
            out = side * left
            # The collarbone does a part of the lift, as it does in life.
            collar = np.flatnonzero(body.above([arm.upper]) & (body.roles == Role.CLAVICLE))[:1]
            shrug = np.radians(20) * len(collar) * side * ahead
            raised = (0.4 * out + up + 0.15 * ahead) @ _matrix(shrug)
            overhead |= dict.fromkeys(collar.tolist(), shrug) | _aimed(arm, raised, raised)
            bent |= _aimed(arm, 0.6 * out - up + 0.3 * ahead, ahead + 0.2 * up)
            bent |= self._fist(arm, side, ahead)
            squat |= _aimed(arm, ahead + 0.6 * out, ahead + 0.4 * out)
            squat |= _aimed(leg, ahead + 0.3 * out - 0.2 * up, -up - 0.45 * ahead, level=True)
        yield "arms overhead", "torso", overhead
        yield "elbows bent", "torso", bent
        yield "squat", "whole", squat
        yield "trunk twisted", "torso", self._shared(Role.SPINE, np.radians(35) * up + 0.3 * ahead)

    def _face_poses(self) -> Iterator[tuple[str, Shot, Turns]]:
        if self.body.axes is None:
            return
        left, up, _ = self.body.axes.T
        if self.body.head >= 0:
            for name, turn in (
                ("head turned left", np.radians(60) * up),
                ("head turned right", np.radians(-60) * up),
                ("head raised", np.radians(-35) * left),
            ):
                yield (
                    name,
                    "face",
                    self._shared(Role.NECK, 0.3 * turn) | {self.body.head: 0.7 * turn},
                )
        yield "eyes aside", "face", dict.fromkeys(self.body.topmost(Role.EYE), np.radians(30) * up)
        # Of an upper and a lower jaw, the lower one opens. Three or more jaws are the segments of
        # a jawline, which only the rig's own constraints can move.
        if 0 < len(jaws := self.body.topmost(Role.JAW)) <= 2:
            lowest = jaws[int((self.skeleton.tails[jaws] @ up).argmin())]
            yield "jaw open", "face", {lowest: np.radians(22) * left}

    def _bends(self) -> Iterator[tuple[str, Shot, Turns]]:
        """Curls every chain each way along each of the skeleton's principal axes."""
        skeleton = self.skeleton
        bends = (
            np.isin(self.body.roles, _APPENDAGES if self.body.stands else _BENDING)
            & self.body.carries
        )
        # A joint with every deforming joint in its subtree would only turn the whole character.
        deforming_below = skeleton.deform.astype(int)
        above, below = bends.astype(int), np.zeros(len(skeleton), int)
        for joint in reversed(self.body.order):
            if (parent := self.body.parents[joint]) >= 0:
                deforming_below[parent] += deforming_below[joint]
                below[parent] = max(below[parent], below[joint] + bends[joint])
        for joint in self.body.order:
            if (parent := self.body.parents[joint]) >= 0:
                above[joint] += above[parent]
        bends &= (deforming_below < skeleton.deform.sum()) & (self.body.parents >= 0)
        angles = np.minimum(_MOST_BEND, _CHAIN_BEND / np.maximum(above + below, 1)) * bends
        along, count = unit(skeleton.tails - skeleton.heads), 0
        for axis in _principal_axes(skeleton):
            turns = np.cross(along, axis) * angles[:, None]
            if np.linalg.norm(turns, axis=1).max() > 0.35 * angles.max():
                for sign in (1, -1):
                    count += 1
                    moved = {int(j): sign * turns[j] for j in np.flatnonzero(bends)}
                    yield f"bend {count}", "whole", moved

    def _fist(self, arm: Limb, side: int, ahead: Doubles) -> Turns:
        """Bends the wrist, and half closes the fingers if a thumb tells where the palm is."""
        if arm.end < 0:
            return {}
        held, heads = self.body.below([arm.end]), self.skeleton.heads
        fingers, thumb = (
            np.flatnonzero(held & (self.body.roles == role)) for role in (Role.FINGER, Role.THUMB)
        )
        if not (len(fingers) and len(thumb)):
            return {arm.end: _MOST_BEND * unit(np.cross(ahead, arm.points[2] - arm.points[1]))}
        along, aside = (heads[joints].mean(axis=0) - heads[arm.end] for joints in (fingers, thumb))
        curl = unit(np.cross(along, side * np.cross(along, aside)))
        return dict.fromkeys([arm.end, *fingers.tolist()], _MOST_BEND * curl)

    def _shared(self, role: Role, turn: Doubles) -> Turns:
        """Shares a turn among the joints of the trunk that have that role and carry no leg."""
        body = self.body
        line = body.above([body.head] if body.head >= 0 else [arm.upper for arm in body.arms])
        line &= ~body.above([leg.upper for leg in body.legs])
        joints = np.flatnonzero(line & (body.roles == role))
        return {int(joint): turn / len(joints) for joint in joints}

    def _matrices(self, turns: Turns) -> Doubles:
        matrices = np.tile(np.eye(4), (len(self.body.roles), 1, 1))
        joints = list(turns)
        pivots, turned = self.skeleton.heads[joints], _matrix(np.array(list(turns.values())))
        matrices[joints, :3, :3] = turned
        matrices[joints, :3, 3] = pivots - np.einsum("jab,jb->ja", turned, pivots)
        for joint in self.body.order:
            if (parent := self.body.parents[joint]) >= 0:
                matrices[joint] = matrices[parent] @ matrices[joint]
        return matrices


def _aimed(limb: Limb, upper: Doubles, lower: Doubles, *, level: bool = False) -> Turns:
    """Points a limb's two long bones along `upper` and `lower`. `level` keeps its end unturned."""
    bones = np.diff(limb.points, axis=0)
    first = _arc(bones[0], upper)
    second = _arc(bones[1], lower @ _matrix(first))
    turns = {limb.upper: first} | ({limb.lower: second} if limb.lower >= 0 else {})
    if level and limb.end >= 0:
        both = _matrix(first) @ _matrix(turns.get(limb.lower, np.zeros(3)))
        turns[limb.end] = rotations.to_vector(rotations.from_matrix(both.T))
    return turns


def _arc(start: Doubles, end: Doubles) -> Doubles:
    """Returns the rotation vector of the shortest arc from one direction to another."""
    axis = np.cross(unit(start), unit(end))
    turn: Doubles = unit(axis) * np.arctan2(np.linalg.norm(axis), unit(start) @ unit(end))
    return turn


def _principal_axes(skeleton: Skeleton) -> Doubles:
    """Returns the principal axes of the skeleton's heads and tails, as rows.

    Where the axes are not unique, as for a straight chain, the first joint's frame decides.
    """
    points = np.vstack([skeleton.heads, skeleton.tails])
    points = points - points.mean(axis=0)
    points /= max(np.abs(points).max(), 1e-300)
    spread, frame = points.T @ points, rotations.to_matrix(skeleton.orientations[0])
    spread += 1e-6 * np.trace(spread) * (frame * [1, 2, 3]) @ frame.T
    axes: Doubles = np.linalg.eigh(spread)[1].T
    return axes * np.where(axes @ frame @ [1, 0.7, 0.4] < 0, -1, 1)[:, None]


def _matrix(vector: Doubles) -> Doubles:
    return rotations.to_matrix(rotations.from_vector(vector))
