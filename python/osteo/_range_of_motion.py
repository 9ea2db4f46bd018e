"""The poses in which a skin is checked and drawn.

Turns are given in model space, about axes that come from the skeleton's own shape. So the poses do
not depend on its rest pose, its up axis or the rolls of its bones.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from osteo import rotations
from osteo._anatomy import Role, joint_roles
from osteo._anatomy.humanoid import ARM, LEG, NEEDED, Body
from osteo._arrays import Bools, Doubles, Indices
from osteo._errors import InputError
from osteo._motion.figure import Figure, arc, unit
from osteo._skeleton import Skeleton, parents_first

Turns: TypeAlias = dict[int, Doubles]  # By joint: a rotation vector, in model space at rest.
Shot: TypeAlias = Literal["torso", "whole", "face"]

_SIDES = {".L": 1, ".R": -1}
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
    """A skeleton's review poses.

    Attributes:
        roles: By joint.
        parents: The skeleton's, but with each limb joined up where the rig uses constraints.
        figure: The skeleton as a body that stands on two legs, or `None`.
        head: The joint that carries the skull, or -1.
        axes: The body's left, up and ahead as columns; `None` if its shape does not tell them.
        poses: Those that the skeleton has the joints for.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.roles = skeleton, joint_roles(skeleton)
        body = Body(skeleton)
        self.figure = _standing_figure(skeleton, body)
        self.parents: Indices = np.array(
            (self.figure.body if self.figure else body).parents, np.int32
        )
        self._order = parents_first(self.parents.tolist())
        self._carries = self._above(skeleton.deform)
        self.head = next(iter(self._topmost(Role.HEAD)), -1)
        self.axes = self.figure.axes if self.figure else self._creature_axes()
        self.poses = [
            ReviewPose(name, self._matrices(turns), shot)
            for name, shot, turns in (*self._body_poses(), *self._face_poses(), *self._bends())
            if turns
        ]

    def _body_poses(self) -> Iterator[tuple[str, Shot, Turns]]:
        if self.figure is None:
            return
        left, up, ahead = self.figure.axes.T
        overhead: Turns = {}
        bent: Turns = {}
        squat = self._shared(Role.SPINE, np.radians(15) * left)
        for side, sign in _SIDES.items():
            out = sign * left
            # The collarbone does a part of the lift, as it does in life.
            collar = self.figure.parts.get("shoulder" + side)
            shrug = np.radians(0 if collar is None else 20) * sign * ahead
            overhead |= {} if collar is None else {collar: shrug}
            raised = (0.4 * out + up + 0.15 * ahead) @ _matrix(shrug)
            overhead |= self._aimed(ARM, side, raised, raised)
            bent |= self._aimed(ARM, side, 0.6 * out - up + 0.3 * ahead, ahead + 0.2 * up)
            bent |= self._fist(side)
            squat |= self._aimed(ARM, side, ahead + 0.6 * out, ahead + 0.4 * out)
            squat |= self._aimed(LEG, side, ahead + 0.3 * out - 0.2 * up, -up - 0.45 * ahead)
        yield "arms overhead", "torso", overhead
        yield "elbows bent", "torso", bent
        yield "squat", "whole", squat
        yield "trunk twisted", "torso", self._shared(Role.SPINE, np.radians(35) * up + 0.3 * ahead)

    def _face_poses(self) -> Iterator[tuple[str, Shot, Turns]]:
        if self.axes is None:
            return
        left, up, _ = self.axes.T
        if self.head >= 0:
            for name, turn in (
                ("head turned left", np.radians(60) * up),
                ("head turned right", np.radians(-60) * up),
                ("head raised", np.radians(-35) * left),
            ):
                yield name, "face", self._shared(Role.NECK, 0.3 * turn) | {self.head: 0.7 * turn}
        yield "eyes aside", "face", dict.fromkeys(self._topmost(Role.EYE), np.radians(30) * up)
        yield "jaw open", "face", dict.fromkeys(self._topmost(Role.JAW)[:1], np.radians(22) * left)

    def _bends(self) -> Iterator[tuple[str, Shot, Turns]]:
        """Curls every chain each way along each of the skeleton's principal axes."""
        skeleton = self.skeleton
        bends = np.isin(self.roles, _APPENDAGES if self.figure else _BENDING) & self._carries
        # A joint that carries all the rest would only turn the whole character.
        load = skeleton.deform.astype(int)
        above, below = bends.astype(int), np.zeros(len(skeleton), int)
        for joint in reversed(self._order):
            if (parent := self.parents[joint]) >= 0:
                load[parent] += load[joint]
                below[parent] = max(below[parent], below[joint] + bends[joint])
        for joint in self._order:
            if (parent := self.parents[joint]) >= 0:
                above[joint] += above[parent]
        bends &= (load < skeleton.deform.sum()) & (self.parents >= 0)
        angles = np.minimum(_MOST_BEND, _CHAIN_BEND / np.maximum(above + below, 1)) * bends
        along, count = unit(skeleton.tails - skeleton.heads), 0
        for axis in _principal_axes(skeleton):
            turns = np.cross(along, axis) * angles[:, None]
            if np.linalg.norm(turns, axis=1).max() > 0.35 * angles.max():
                for sign in (1, -1):
                    count += 1
                    moved = {int(j): sign * turns[j] for j in np.flatnonzero(bends)}
                    yield f"bend {count}", "whole", moved

    def _aimed(self, limb: tuple[str, ...], side: str, upper: Doubles, lower: Doubles) -> Turns:
        """Points a limb's two long bones in those directions."""
        assert self.figure
        top, middle, end = self.figure.limb(limb, side, self.skeleton.heads, self.skeleton.tails)
        first = arc(middle - top, upper)
        second = arc(end - middle, lower @ first)
        joints = [self.figure.parts.get(part + side, -1) for part in limb]
        turns = {joints[0]: _vector(first), joints[1]: _vector(second)}
        if limb == LEG and joints[2] >= 0:  # The sole stays level.
            turns[joints[2]] = _vector((first @ second).T)
        return turns

    def _fist(self, side: str) -> Turns:
        """Bends the wrist and half closes the fingers, if a thumb tells where the palm is."""
        assert self.figure
        parts, heads = self.figure.parts, self.skeleton.heads
        hand = parts.get("hand" + side)
        if hand is None:
            return {}
        held = self.below(np.arange(len(heads)) == hand)
        fingers, thumb = (
            np.flatnonzero(held & (self.roles == role)) for role in (Role.FINGER, Role.THUMB)
        )
        if not (len(fingers) and len(thumb)):
            along = heads[hand] - heads[parts["lower_arm" + side]]
            return {hand: np.radians(30) * unit(np.cross(self.figure.axes[:, 2], along))}
        along, aside = (heads[joints].mean(axis=0) - heads[hand] for joints in (fingers, thumb))
        curl = unit(np.cross(along, _SIDES[side] * np.cross(along, aside)))
        return {int(joint): np.radians(30) * curl for joint in (hand, *fingers)}

    def _shared(self, role: Role, turn: Doubles) -> Turns:
        """Shares a turn among the joints of the trunk that have that role and carry no leg."""
        chest = self.figure.parts["chest"] if self.figure else -1
        top = self.head if self.head >= 0 else chest
        legs = self._above(self.roles == Role.UPPER_LEG)
        line = self._above(np.arange(len(self.roles)) == top)
        joints = np.flatnonzero(line & ~legs & (self.roles == role))
        return {int(joint): turn / len(joints) for joint in joints}

    def _topmost(self, role: Role) -> list[int]:
        """The joints with that role that move some skin, and hang from no other such joint."""
        found, covered = [], np.zeros(len(self.roles), bool)
        for joint in self._order:
            covered[joint] = self.parents[joint] >= 0 and covered[self.parents[joint]]
            if not covered[joint] and self.roles[joint] == role and self._carries[joint]:
                covered[joint] = True
                found.append(joint)
        return found

    def _above(self, chosen: Bools) -> Bools:
        """Those joints and their ancestors."""
        marked = chosen.copy()
        for joint in reversed(self._order):
            if marked[joint] and self.parents[joint] >= 0:
                marked[self.parents[joint]] = True
        return marked

    def below(self, chosen: Bools) -> Bools:
        """Those joints and their descendants."""
        marked = chosen.copy()
        for joint in self._order:
            marked[joint] |= self.parents[joint] >= 0 and marked[self.parents[joint]]
        return marked

    def _creature_axes(self) -> Doubles | None:
        """Up runs from the lower legs to the upper ones, and ahead from those to the head."""
        heads = self.skeleton.heads
        upper, lower = (heads[self.roles == role] for role in (Role.UPPER_LEG, Role.FOOT))
        if self.head < 0 or not (len(upper) and len(lower)):
            return self._bust_axes()
        up = unit(upper.mean(axis=0) - lower.mean(axis=0))
        return _frame(up, heads[self.head] - upper.mean(axis=0))

    def _bust_axes(self) -> Doubles | None:
        """Up runs along the neck, and ahead from the head to between the eyes."""
        heads, eyes = self.skeleton.heads, self._topmost(Role.EYE)
        if self.head < 0:
            return None
        neck = self.parents[self.head]
        up = heads[self.head] - heads[neck] if neck >= 0 else np.zeros(3)
        up = unit(up if up.any() else self.skeleton.tails[self.head] - heads[self.head])
        return _frame(up, heads[eyes].mean(axis=0) - heads[self.head]) if eyes else None

    def _matrices(self, turns: Turns) -> Doubles:
        matrices = np.tile(np.eye(4), (len(self.roles), 1, 1))
        joints = list(turns)
        pivots, turned = self.skeleton.heads[joints], _matrix(np.array(list(turns.values())))
        matrices[joints, :3, :3] = turned
        matrices[joints, :3, 3] = pivots - np.einsum("jab,jb->ja", turned, pivots)
        for joint in self._order:
            if (parent := self.parents[joint]) >= 0:
                matrices[joint] = matrices[parent] @ matrices[joint]
        return matrices


def _standing_figure(skeleton: Skeleton, body: Body) -> Figure | None:
    """The skeleton as a body that stands on two legs, if it is one."""
    parts = body.parts()
    if not all(part in parts for part in NEEDED) or not body.stands(parts):
        return None
    try:
        return Figure(skeleton, parts)
    except InputError:
        return None


def _frame(up: Doubles, ahead: Doubles) -> Doubles | None:
    left = np.cross(up, unit(ahead))
    if np.linalg.norm(left) < 0.1:
        return None
    return np.column_stack([unit(left), up, np.cross(unit(left), up)])


def _principal_axes(skeleton: Skeleton) -> Doubles:
    """As rows. Where the joints leave them open, as in a straight chain, a joint's frame decides."""
    points = np.vstack([skeleton.heads, skeleton.tails])
    points = points - points.mean(axis=0)
    points /= max(np.abs(points).max(), 1e-300)
    spread, frame = points.T @ points, rotations.to_matrix(skeleton.orientations[0])
    spread += 1e-6 * np.trace(spread) * (frame * [1, 2, 3]) @ frame.T
    axes: Doubles = np.linalg.eigh(spread)[1].T
    return axes * np.where(axes @ frame @ [1, 0.7, 0.4] < 0, -1, 1)[:, None]


def _matrix(vector: Doubles) -> Doubles:
    return rotations.to_matrix(rotations.from_vector(vector))


def _vector(matrix: Doubles) -> Doubles:
    return rotations.to_vector(rotations.from_matrix(matrix))
