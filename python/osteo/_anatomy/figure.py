"""A body as something to pose: its pelvis, spine and neck, and the segments of each limb."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import dist

import numpy as np

from osteo._anatomy import Role
from osteo._anatomy.build import Build, Limb, unit
from osteo._base.arrays import Doubles
from osteo._model.skeleton import Skeleton, ancestry, with_parents

_PAWS = (Role.HAND, Role.PALM, Role.FOOT, Role.FINGER, Role.TOE)
_STRAIGHT = np.cos(np.radians(6))  # Two bones of one role that are this straight are one segment.
# A foot is the first joint below a knee that is this low, as a fraction of the leg's height, or
# whose bone descends less steeply than this sine.
_FOOT_HEIGHT, _STEEP = 0.2, 0.72


@dataclass(frozen=True)
class Segments:
    """An arm or a leg, as two or more long segments and an end.

    Attributes:
        joints: The joint at the top of each segment. The first is a ball, and the rest are hinges.
        end: The hand or the foot, or -1. On a hocked leg it is the paw or the hoof.
        points: (segments + 1, 3): those joints at rest, and where the last segment ends.
        folds: (segments - 1, 3): the direction in which each hinge swings the segment below it.
        rigid: The joints between those above, such as twist joints, which do not bend.
        side: 1 for the left, and -1 for the right.
        is_arm: Whether it is an arm or a foreleg.
        stands: Whether the body stands on it.
    """

    joints: list[int]
    end: int
    points: Doubles
    folds: Doubles
    rigid: list[int]
    side: int
    is_arm: bool
    stands: bool

    @property
    def last(self) -> int:
        return self.end if self.end >= 0 else self.joints[-1]

    @property
    def length(self) -> float:
        return float(np.linalg.norm(np.diff(self.points, axis=0), axis=1).sum())

    def hinge_axis(self, index: int = 0) -> Doubles:
        """Returns the axis at rest about which a positive angle folds hinge number `index`."""
        return unit(np.cross(self.points[index + 2] - self.points[index + 1], self.folds[index]))


class Figure:
    """A skeleton that is a body on two legs or more. Any other skeleton has no `limbs`.

    Attributes:
        roles: The `Role` of each joint.
        parents: The skeleton's parents, but with each limb linked where the rig uses constraints.
        axes: The body's left, up and forward at rest, as columns.
        root: The joint that carries the trunk and all limbs, or -1.
        head: The joint of the skull, or -1.
        spine: The joints that bend the trunk, from the root on.
        neck: The joints that turn the head, ending with the head.
        girdles: The clavicles and shoulder blades.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.build = skeleton, Build(skeleton)
        self.roles, self.parents, self.head = self.build.roles, self.build.parents, self.build.head
        self.limbs: list[Segments] = []
        self.spine: list[int] = []
        self.neck: list[int] = []
        self.girdles: list[int] = []
        self.root, self.axes = -1, np.eye(3)
        arms, legs = (
            [
                limb
                for limb in limbs
                if limb.lower >= 0 and np.diff(limb.points, axis=0).any(1).all()
            ]
            for limbs in (self.build.arms, self.build.legs)
        )
        if len(legs) < 2 or (axes := self._find_axes(arms, legs)) is None:
            return
        self.axes = axes
        # By whether a limb is an arm: a point on the plane between the left and the right ones.
        self._middles = {
            is_arm: np.mean([limb.points[0] for limb in (own if len(own) > 1 else legs)], axis=0)
            for is_arm, own in ((True, arms), (False, legs))
        }
        self._floor = min(map(self._lowest, legs))
        limbs = [self._segments(arm, is_arm=True) for arm in arms]
        limbs += [self._segments(leg, is_arm=False) for leg in legs]
        self.limbs = [limb for limb in limbs if limb is not None]
        if self.limbs:
            self._find_trunk()

    @property
    def legs(self) -> list[Segments]:
        """The limbs that the body stands on."""
        return [limb for limb in self.limbs if limb.stands]

    @cached_property
    def linked(self) -> Skeleton:
        """The skeleton with `parents` for its hierarchy. It is the same object if they agree."""
        return with_parents(self.skeleton, self.parents)

    @cached_property
    def floor_root(self) -> int:
        """The joint that an engine reads a body's travel from, or -1.

        It is above the pelvis and down by the feet. Of several, the lowest that is called a root is
        taken, or else the topmost. Where there is no body, it is the one joint above all others.
        """
        if not self.limbs:
            tops = np.flatnonzero(self.skeleton.parents < 0)
            return int(tops[0]) if len(tops) == 1 else -1
        heights = self.skeleton.heads @ self.axes[:, 1] - self._floor
        low = [j for j in self.ancestry(self.root) if heights[j] < 0.3 * self.legs[0].length]
        named = [joint for joint in low if "root" in self.skeleton.names[joint].lower()]
        return (named or low[::-1] or [-1])[0]

    def ancestry(self, joint: int) -> list[int]:
        """Returns the joint and its ancestors, nearest first."""
        return ancestry(self.parents, joint)

    def limb_of(self, joint: int) -> Segments | None:
        """Returns the limb that the joint is in or below, if any."""
        above = self.ancestry(joint)
        return next((limb for limb in self.limbs if limb.joints[0] in above), None)

    def _find_axes(self, arms: list[Limb], legs: list[Limb]) -> Doubles | None:
        if self.build.stands:
            return self.build.axes
        hips, knees, ankles = np.mean([leg.points for leg in legs], axis=0)
        across = max((leg.points[0] - hips for leg in legs), key=lambda v: float(v @ v))
        up = unit(hips - ankles)
        if self.head >= 0 and unit(self.skeleton.heads[self.head] - hips) @ up < -0.8:
            return None  # Some motion captures rest with all their bones pointing one way.
        lead = np.mean([arm.points[0] for arm in arms], axis=0) - hips if arms else up
        if abs(unit(lead) @ up) < 0.7:
            forward = lead
        elif self.build.axes is not None:
            forward = self.build.axes[:, 2]
        else:  # An upright body with no pair of arms faces the way of its feet and knees.
            ends = [leg.end for leg in legs if leg.end >= 0]
            toes = (self.skeleton.tails[ends] - self.skeleton.heads[ends]).sum(axis=0)
            forward = toes + knees - (hips + ankles) / 2
        if len(legs) == 2 and forward is not lead:
            forward = forward - (forward @ unit(across)) * unit(across)
        left = np.cross(up, unit(forward))
        if np.linalg.norm(left) < 0.05:
            return None
        left = unit(left)
        # Hind legs lean, so on four legs the line from the hind to the front feet is the level.
        if arms:
            hind, front = (
                np.mean([self._tip(own) for own in pair], axis=0) for pair in (legs, arms)
            )
            rise = unit(hips - hind + np.mean([arm.points[0] for arm in arms], axis=0) - front)
            if abs(unit(front - hind) @ rise) < 0.5 and (front - hind) @ forward > 0:
                up = unit(np.cross(front - hind, left))
        return np.column_stack([left, up, np.cross(left, up)])

    def _tip(self, limb: Limb) -> Doubles:
        """Returns where the limb's last bone ends. A paw's guessed tail is not trusted for that."""
        last = self._path(limb)[-1]
        tip: Doubles = self.skeleton.tails[last]
        if self.skeleton._tails_are_guessed and self.roles[last] in _PAWS:
            markers = np.flatnonzero(self.parents == last)
            tip = self.skeleton.heads[markers[0] if len(markers) else last]
        return tip

    def _path(self, limb: Limb) -> list[int]:
        """Returns the limb's joints from the top down, to the last joint of a paw or a toe."""
        ancestry = self.ancestry(limb.end if limb.end >= 0 else limb.lower)
        path = ancestry[ancestry.index(limb.upper) :: -1]
        while len(path) < len(self.parents):
            fits = np.isin(self.roles, (*_PAWS, Role.TWIST, self.roles[path[-1]]))
            below = np.flatnonzero((self.parents == path[-1]) & self.build.carries & fits).tolist()
            below = [j for j in below if self.roles[j] != Role.TWIST or (self.parents == j).any()]
            if len(below) > 1 and not self.skeleton._tails_are_guessed:
                # Among the bones of a paw, the one that starts at the tail carries on the leg.
                start, end = self._points(path[-1:])
                gaps = np.linalg.norm(self.skeleton.heads[below] - end, axis=1)
                below = [
                    j for j, gap in zip(below, gaps, strict=True) if gap < 1e-3 * dist(start, end)
                ]
            if len(below) != 1:
                break
            path.append(below[0])
        return path

    def _points(self, path: list[int]) -> Doubles:
        return np.vstack([self.skeleton.heads[path], self.skeleton.tails[path[-1]]])

    def _lowest(self, limb: Limb) -> float:
        points = np.vstack([self.skeleton.heads[self._path(limb)], self._tip(limb)])
        return float((points @ self.axes[:, 1]).min())

    def _segments(self, limb: Limb, *, is_arm: bool) -> Segments | None:
        path, (left, up, _) = self._path(limb), self.axes.T
        floor, top = self._lowest(limb), limb.points[0] @ up
        stands = not is_arm or (
            not self.build.stands and floor - self._floor < 0.25 * (top - self._floor)
        )
        if not stands and limb.end >= 0:
            path = path[: path.index(limb.end) + 1]
        points = self._points(path)
        kept = self._bends(path, points, limb)
        if len(kept) > 2 and self.roles[path[kept[1]]] == self.roles[path[0]]:
            first, second = unit(np.diff(points[kept[:3]], axis=0))
            if abs(first @ left) > 0.7 > abs(second @ left):  # It leads from the spine to the hip.
                del kept[0]
        is_flat = unit(np.diff(points[[*kept, -1]], axis=0)) @ up > -_STEEP
        is_end = is_flat | (points[kept] @ up - floor < _FOOT_HEIGHT * (top - floor))
        if not stands:
            is_end = np.equal(path, limb.end)[kept]
        count = next((i for i in range(2, len(kept)) if is_end[i]), len(kept))
        if count == len(kept) > 2 and self.roles[path[kept[-1]]] in _PAWS:
            count -= 1
        last = kept[count] if count < len(kept) else len(path)
        corners = points[[*kept[:count], last]]
        if count < 2 or not np.diff(corners, axis=0).any(axis=1).all():
            return None
        return Segments(
            joints=[path[at] for at in kept[:count]],
            end=path[last] if last < len(path) else -1,
            points=corners,
            folds=self._folds(corners, is_arm=is_arm),
            rigid=[joint for at, joint in enumerate(path[:last]) if at not in kept],
            side=1 if (corners[0] - self._middles[is_arm]) @ left > 0 else -1,
            is_arm=is_arm,
            stands=stands,
        )

    def _bends(self, path: list[int], points: Doubles, limb: Limb) -> list[int]:
        """Returns the indices in the path of the joints at which the limb really bends."""
        kept, short = [0], 0.03 * np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
        for at, joint in enumerate(path[1:], start=1):
            before, after = points[at] - points[kept[-1]], points[at + 1] - points[at]
            is_same = self.roles[joint] == self.roles[path[kept[-1]]]
            # A last bone's guessed tail always runs straight on.
            is_paw = (
                joint == path[-1]
                and self.roles[joint] in _PAWS
                and self.skeleton._tails_are_guessed
            )
            is_straight = is_same and unit(before) @ unit(after) > _STRAIGHT and not is_paw
            if joint in (limb.lower, limb.end) or not (
                self.roles[joint] == Role.TWIST or np.linalg.norm(before) < short or is_straight
            ):
                kept.append(at)
        return kept

    def _folds(self, corners: Doubles, *, is_arm: bool) -> Doubles:
        """An elbow folds forwards and a knee backwards, and each further hinge the other way.

        A bend at rest is followed if it agrees with that, or is too large to be an accident.
        """
        _, up, forward = self.axes.T
        expected, folds = forward if is_arm else -forward, []
        for above, below in pairwise(unit(np.diff(corners, axis=0))):
            # An arm that points ahead folds upwards.
            expected = expected + 0.1 * up * (expected @ below)
            expected = unit(expected - (expected @ below) * below)
            bend = (above @ below) * below - above
            sine, agreement = np.linalg.norm(bend), unit(bend) @ expected
            is_clear = sine > np.sin(np.radians(25)) or above @ below < 0
            folds.append(unit(bend) if is_clear or (sine > 0.03 and agreement > 0.8) else expected)
            expected = -folds[-1]
        return np.array(folds)

    def _link_trees(self, ends: list[int]) -> None:
        """Hangs each part that the rig leaves loose from the nearest joint of the trunk."""
        heads, in_limbs = (
            self.skeleton.heads,
            self.build.below([own.joints[0] for own in self.limbs]),
        )
        lines = [[j for j in self.ancestry(end) if not in_limbs[j]] for end in ends]
        main = max(lines, key=lambda line: (Role.HIPS in self.roles[line], len(line)))
        for end in ends[::-1] if main else ():
            if (top := self.ancestry(end)[-1]) != main[-1]:
                trunk = [j for line in lines for j in line if self.ancestry(j)[-1] == main[-1]]
                gaps = np.linalg.norm(heads[trunk] - heads[top], axis=1)
                self.build.reparent(top, trunk[int(gaps.argmin())])

    def _find_trunk(self) -> None:
        tops = [limb.joints[0] for limb in self.limbs]
        ends = tops + [self.head] * (self.head >= 0)
        self._link_trees(ends)
        lines = [self.ancestry(joint) for joint in ends]
        shared = [joint for joint in lines[0][1:] if all(joint in line for line in lines)]
        if not shared:
            self.limbs = []
            return
        while len(shared) > 1 and self.roles[shared[1]] in (Role.HIPS, Role.SPINE):
            del shared[0]
        self.root = shared[0]
        lines = [line[: line.index(self.root)][::-1] for line in lines]
        arms = [line for line, limb in zip(lines, self.limbs, strict=False) if limb.is_arm]
        legs = [line for line, limb in zip(lines, self.limbs, strict=False) if not limb.is_arm]
        carrying = {joint for line in arms + legs for joint in line}
        if self.head >= 0:
            beyond = [joint for joint in lines[-1] if joint not in carrying]
            named = [joint for joint in beyond if self.roles[joint] in (Role.NECK, Role.HEAD)]
            self.neck = named if len(named) > 1 or not arms else beyond
        pelvis = set(legs[0] if legs else ()).intersection(*legs, lines[-1])
        self.spine = [
            joint
            for joint in dict.fromkeys(joint for line in lines for joint in line)
            if self.roles[joint] in (Role.SPINE, Role.NECK) and joint not in {*self.neck, *pelvis}
        ]
        self.girdles = [j for line in arms for j in line if self.roles[j] == Role.CLAVICLE]
