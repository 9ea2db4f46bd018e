"""A body's plan, from its joints' roles: its limbs, its head, and which way it faces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osteo._anatomy import Role, joint_roles
from osteo._anatomy.humanoid import Body
from osteo._base.arrays import Bools, Doubles, Indices
from osteo._model.skeleton import Skeleton, parents_first

_ARM = (Role.UPPER_ARM, Role.LOWER_ARM, Role.HAND)
_LEG = (Role.UPPER_LEG, Role.LOWER_LEG, Role.FOOT)
# A biped's legs and trunk are within this angle of parallel.
_UPRIGHT_COSINE = np.cos(np.radians(50))


@dataclass(frozen=True)
class Limb:
    """An arm or a leg. `lower` and `end` are -1 if the limb lacks those joints.

    `points` has three rest positions in model space, such as the hip, the knee and the ankle.
    """

    upper: int
    lower: int
    end: int
    points: Doubles


class Build:
    """What the joints' roles say about the body as a whole.

    Attributes:
        roles: The `Role` of each joint.
        parents: The skeleton's parents, but with each limb linked where the rig uses constraints.
        order: The joints, sorted so that those parents come first.
        carries: By joint, whether it or a descendant deforms.
        head: The joint of the skull, or -1.
        arms: A `Limb` for each arm. If the body `stands` there are two, the left one first.
        legs: A `Limb` for each leg. If the body `stands` there are two, the left one first.
        stands: Whether the body stands upright on two legs.
        axes: The body's left, up and forward as columns, or `None` if its shape does not tell.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton, self.roles, named = skeleton, joint_roles(skeleton), Body(skeleton)
        self._words = named.words
        self.parents: Indices = np.array(named.parents, np.int32)
        self._sort()
        self.arms, self.legs = self._limbs(_ARM), self._limbs(_LEG)
        self.head = next(iter(self.topmost(Role.HEAD)), -1)
        axes = self._biped_axes()
        self.stands = axes is not None
        self.axes = axes if self.stands else self._creature_axes()

    def topmost(self, role: Role) -> list[int]:
        """Returns the topmost joints of a role that move some skin."""
        own = (self.roles == role) & self.carries
        covered = np.append(self.below(own), False)[self.parents]
        return [joint for joint in self.order if own[joint] and not covered[joint]]

    def above(self, chosen: Bools | Sequence[int]) -> Bools:
        """Returns a mask of the chosen joints and their ancestors."""
        flagged, parents = self._flags(chosen), self.parents.tolist()
        for joint in reversed(self.order):
            flagged[parents[joint]] |= flagged[joint]
        return np.array(flagged[:-1], bool)

    def below(self, chosen: Bools | Sequence[int]) -> Bools:
        """Returns a mask of the chosen joints and their descendants."""
        flagged, parents = self._flags(chosen), self.parents.tolist()
        for joint in self.order:
            flagged[joint] |= flagged[parents[joint]]
        return np.array(flagged[:-1], bool)

    def reparent(self, joint: int, parent: int) -> None:
        self.parents[joint] = parent
        self._sort()

    def _flags(self, chosen: Bools | Sequence[int]) -> list[bool]:
        """Returns a flag for each joint, and a last one that the roots' parent, -1, indexes."""
        flags = np.zeros(len(self.roles), bool)
        flags[chosen] = True
        return [*flags.tolist(), False]

    def _sort(self) -> None:
        self.order = parents_first(self.parents.tolist())
        self.carries = self.above(self._skeleton.deform)

    def _limbs(self, roles: tuple[Role, Role, Role]) -> list[Limb]:
        heads, tails = self._skeleton.heads, self._skeleton.tails
        uppers, lowers, ends = map(self.topmost, roles)
        limbs: list[Limb] = []
        for upper in uppers:
            lower = self._next_joint(upper, lowers, uppers)
            end = self._next_joint(lower, ends, lowers) if lower >= 0 else -1
            tip = heads[end] if end >= 0 else tails[lower if lower >= 0 else upper]
            middle = heads[lower] if lower >= 0 else (heads[upper] + tip) / 2
            points = np.array([heads[upper], middle, tip])
            # MikuMikuDance has each leg twice, at one place.
            near = 1e-3 * np.ptp(points, axis=0).max()
            if not any(np.abs(points - other.points).max() < near for other in limbs):
                limbs.append(Limb(upper, lower, end, points))
        return limbs

    def _next_joint(self, joint: int, candidates: list[int], peers: list[int]) -> int:
        """Returns the candidate that continues the limb from `joint`, or -1.

        A descendant is preferred. Otherwise an unrelated candidate whose nearest peer is `joint`,
        such as a foot that is an IK control, is reparented to `joint`.
        """
        below = self.below([joint])
        if own := [other for other in candidates if below[other]]:
            return own[0]
        taken, heads = self.below(peers) | self.above(peers), self._skeleton.heads
        for other in candidates:
            nearest = peers[int(np.linalg.norm(heads[peers] - heads[other], axis=1).argmin())]
            if not taken[other] and nearest == joint:
                self.reparent(other, joint)
                return other
        return -1

    def _biped_axes(self) -> Doubles | None:
        if len(self.arms) != 2 or len(self.legs) != 2:
            return None
        shoulders = np.mean([arm.points[0] for arm in self.arms], axis=0)
        hips, _, ankles = np.mean([leg.points for leg in self.legs], axis=0)
        if unit(hips - ankles) @ unit(shoulders - hips) < _UPRIGHT_COSINE:
            return None
        up = unit(shoulders - ankles)
        across = self.arms[0].points[0] - self.arms[1].points[0]
        forward = np.cross(across, up)
        axes = _frame(up, forward * self._facing(forward))
        if axes is not None:
            for limbs in (self.arms, self.legs):
                limbs.sort(key=lambda limb: -float(limb.points[0] @ axes[:, 0]))
        return axes

    def _facing(self, forward: Doubles) -> int:
        """Returns 1 if the body faces along `forward`, so that its first arm is the left, else -1.

        The arms' names decide, or else the toes, the eyes, and the bend of knees and elbows.
        """
        words, heads = self._words[self.arms[0].upper], self._skeleton.heads
        if ("left" in words) != ("right" in words):
            return 1 if "left" in words else -1
        lean = np.zeros(3)
        for joint in np.flatnonzero(np.isin(self.roles, (Role.TOE, Role.EYE, Role.END))):
            parent = self.parents[joint]
            if parent >= 0 and self.roles[parent] in (Role.FOOT, Role.HEAD):
                lean += heads[joint] - heads[parent]
        for limbs, sign in ((self.legs, 1), (self.arms, -1)):
            lean += sign * sum(limb.points[1] - limb.points[::2].mean(axis=0) for limb in limbs)
        return -1 if unit(lean) @ unit(forward) < -1e-6 else 1

    def _creature_axes(self) -> Doubles | None:
        """Returns the axes of a body that is not a biped, or `None` if they cannot be told.

        With legs, up runs along the legs and forward towards the head. On a bust, up runs along the
        neck and forward towards the eyes.
        """
        if self.head < 0:
            return None
        heads, neck = self._skeleton.heads, self.parents[self.head]
        if self.legs:
            hips, _, feet = np.mean([leg.points for leg in self.legs], axis=0)
            return _frame(unit(hips - feet), heads[self.head] - hips)
        if not (eyes := self.topmost(Role.EYE)):
            return None
        up = heads[self.head] - heads[neck if neck >= 0 else self.head]
        up = up if up.any() else self._skeleton.tails[self.head] - heads[self.head]
        return _frame(unit(up), heads[eyes].mean(axis=0) - heads[self.head])


def unit(vectors: Doubles) -> Doubles:
    """Returns the vectors scaled to a length of 1. A zero vector stays zero."""
    scaled: Doubles = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
    return scaled


def _frame(up: Doubles, forward: Doubles) -> Doubles | None:
    """Returns left, up and forward as columns, or `None` if `forward` is nearly along `up`."""
    left = np.cross(up, unit(forward))
    if np.linalg.norm(left) < 0.1:
        return None
    return np.column_stack([unit(left), up, np.cross(unit(left), up)])
