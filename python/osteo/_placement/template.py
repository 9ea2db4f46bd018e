"""Moves the user's own skeleton onto the landmarks of a survey.

Each bone that both have gives an affine map from the template to the mesh. Every other joint goes
by the map of the bone that it hangs from, or else of the bone that it is nearest to.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product, zip_longest

import numpy as np

from osteo import rotations
from osteo._anatomy import Role
from osteo._anatomy.build import Build, unit
from osteo._anatomy.vrm import vrm_joints
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton
from osteo._placement.bones import Bone, bones_of
from osteo._placement.hinges import frame_of, hinge_of, squared
from osteo._placement.landmarks import ARM, FINGERS, LEG, SIDES, TRUNK
from osteo._placement.survey import Survey

_FINGER_JOINTS = tuple(name for chain in FINGERS.values() for name in chain)


@dataclass(frozen=True)
class _Segment:
    """A bone of the template, and the map that takes it and its surroundings into the mesh."""

    start: Doubles
    end: Doubles
    target: Doubles
    rotation: Doubles
    linear: Doubles

    def moved(self, point: Doubles) -> Doubles:
        return self.target + self.linear @ (point - self.start)

    def distance(self, point: Doubles) -> float:
        along = self.end - self.start
        t = np.clip((point - self.start) @ along / (along @ along + 1e-300), 0, 1)
        return float(np.linalg.norm(self.start + t * along - point))


class Template:
    """A skeleton, and what `_anatomy` makes of it.

    Attributes:
        kind: "humanoid" or "quadruped".
        roles: The template's joint for each VRM name that it has.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self._build = skeleton, Build(skeleton)
        self.roles = vrm_joints(skeleton, self._build)
        if self._build.axes is None or not self.roles:
            raise InputError(
                "the template has no pair of arms and pair of legs that Osteo can find; "
                "name its joints in a usual way, such as thigh.L or LeftUpLeg"
            )
        self._axes = squared(self._build.axes)
        self.kind = "humanoid" if self._build.stands else "quadruped"
        self._points = {name: skeleton.heads[joint] for name, joint in self.roles.items()}

    def fitted(self, survey: Survey, markers: Mapping[str, Doubles]) -> Skeleton:
        """Returns the skeleton in the surveyed mesh. `markers` go by the template's names."""
        old, to_model = self.skeleton, survey.proxy.to_model
        bones = {
            bone.name: bone._replace(head=to_model(bone.head), tail=to_model(bone.tail))
            for bone in bones_of(survey, twist_joints=False)
        }
        turn, scale = survey.axes @ self._axes.T, self._scale(bones)
        segments = dict(self._limb_segments(bones, survey.axes, scale))
        segments |= self._trunk_segments(bones, turn, scale)
        owners = self._owners(segments | self._root_segments(bones["root"].head, turn, scale))
        heads = np.array([s.moved(p) for s, p in zip(owners, old.heads, strict=True)])
        tails = np.array([s.moved(p) for s, p in zip(owners, old.tails, strict=True)])
        for joint in (j for j in self._build.order if old.names[j] in markers):
            carried, shift = old.below(joint), markers[old.names[joint]] - heads[joint]
            carried &= ~self._build.below([j for j in segments if j != joint and carried[j]])
            heads[carried] += shift
            tails[carried] += shift
        self._join_tails(heads, tails)
        spins = np.array([segment.rotation for segment in owners])
        orientations = self._orientations(heads, tails, spins, turn)
        for name, joint in self.roles.items():
            if name in bones and self._has_no_tail(joint):
                tails[joint] = heads[joint] + _tip_of(name, bones) - bones[name].head
        return Skeleton(
            heads,
            old.parents,
            names=old.names,
            tails=tails,
            orientations=orientations,
            scales=old.scales,
            deform=old.deform,
        )._declaring(old._humanoid)

    def _has_no_tail(self, joint: int) -> bool:
        """Whether the joint's tail was only guessed from its parent, and so says nothing."""
        return self.skeleton._tails_are_guessed and joint not in self.skeleton.parents

    def _root_segments(self, target: Doubles, turn: Doubles, scale: float) -> dict[int, _Segment]:
        """Puts on the mesh's floor each root that is nearer the template's floor than its hips."""
        heads, up = self.skeleton.heads, self._axes[:, 1]
        pelvis = np.mean([self._points[side + "UpperLeg"] for side in SIDES], axis=0)
        heights = (heads - pelvis) @ up
        is_low = (self._build.roles == Role.ROOT) & (heights < heights.min() / 2)
        return {
            joint: _Segment(heads[joint], heads[joint], target, turn, scale * turn)
            for joint in np.flatnonzero(is_low).tolist()
            if joint not in self.roles.values()
        }

    def _scale(self, bones: dict[str, Bone]) -> float:
        names = [name for name in self.roles if name in bones and not name.endswith(_FINGER_JOINTS)]
        spreads = [
            np.sqrt(np.var(points, axis=0).sum())
            for points in ([bones[n].head for n in names], [self._points[n] for n in names])
        ]
        return float(spreads[0] / spreads[1])

    def _limb_segments(
        self, bones: dict[str, Bone], axes: Doubles, scale: float
    ) -> Iterator[tuple[int, _Segment]]:
        """Yields the segment of each joint of the limbs, the fingers and the eyes."""
        shared = [name for name in self.roles if name in bones]
        own, placed = ({n: self._points[n] for n in shared}, {n: bones[n].head for n in shared})
        hinge = partial(hinge_of, on_four_legs=self.kind == "quadruped", steady=True)
        arm, fingers = (*ARM[:-1], "MiddleProximal"), [chain[:-1] for chain in FINGERS.values()]
        for side, chain in product(SIDES, (arm, LEG[:-1], ("Eye",), *fingers)):
            names = [side + part for part in chain if side + part in own]
            for name, below in zip_longest(names, names[1:]):
                joint, is_knuckle = self.roles[name], chain is arm and name.endswith(arm[-1])
                if is_knuckle:
                    continue
                end = own[below] if below else self.skeleton.tails[joint]
                target = placed[below] if below else _tip_of(name, bones)
                is_aimless = (
                    not below and name.endswith(("Foot", "Toes")) and self._has_no_tail(joint)
                )
                is_aimless |= self.kind == "quadruped" and not below and self._has_no_tail(joint)
                if is_aimless or name.endswith("Eye") or not (end - own[name]).any():
                    end = own[name] + self._axes @ axes.T @ (target - placed[name]) / scale
                hinges = hinge(name, own, self._axes), hinge(name, placed, axes)
                is_even = name.endswith(("Hand", "Foot", "Toes", *_FINGER_JOINTS))
                girth = None if is_even else scale
                yield joint, _segment(own[name], end, placed[name], target, hinges, girth)

    def _trunk_segments(
        self, bones: dict[str, Bone], turn: Doubles, scale: float
    ) -> dict[int, _Segment]:
        """Spaces the template's spine, neck and tail along the mesh's, in their own proportions."""
        heads, roles = self.skeleton.heads, self.roles
        line = [bone for name, bone in bones.items() if name in TRUNK or name.startswith("neck")]
        names = [bone.name for bone in line]
        stops = [name for name in ("hips", "neck", "head") if name in roles]
        runs = []
        for first, last in pairwise(stops):
            path = [bone.head for bone in line[names.index(first) : names.index(last) + 1]]
            runs.append((self._between(roles[first], roles[last]), path))
        if (tail := [b for n, b in bones.items() if n.rstrip("0123456789") == "tail"]) and (
            tops := self._build.topmost(Role.TAIL)
        ):
            own = self._build.below(tops[:1]) & (self._build.roles == Role.TAIL)
            joints = [joint for joint in self._build.order if own[joint]]
            runs.append(([*joints, -1], [*(bone.head for bone in tail), tail[-1].tail]))

        segments, hinges = {}, (self._axes[:, 0], turn @ self._axes[:, 0])
        for joints, path in runs:
            points = heads[joints]
            points[-1] = points[-1] if joints[-1] >= 0 else self.skeleton.tails[joints[-2]]
            spaced = _respaced(points, np.array(path))
            for at, joint in enumerate(joints[:-1]):
                ends = points[at], points[at + 1], spaced[at], spaced[at + 1]
                segments[joint] = _segment(*ends, hinges, scale)
        top, bone = roles[stops[-1]], bones[stops[-1]]
        length = np.linalg.norm(self.skeleton.tails[top] - heads[top])
        is_measured = stops[-1] == "head" and length > 0 and not self.skeleton._tails_are_guessed
        size = np.linalg.norm(bone.tail - bone.head) / length if is_measured else scale
        size = float(np.clip(size, scale / 3, 3 * scale))
        segments[top] = _Segment(heads[top], self.skeleton.tails[top], bone.head, turn, size * turn)
        return segments

    def _between(self, first: int, last: int) -> list[int]:
        """Returns `first`, the ancestors of `last` that lie between the two, and `last`."""
        heads, joints = self.skeleton.heads, [last]
        along, joint = heads[last] - heads[first], int(self._build.parents[last])
        while joint >= 0 and joint != first:
            if heads[first] @ along < heads[joint] @ along < heads[joints[-1]] @ along:
                joints.append(joint)
            joint = int(self._build.parents[joint])
        return [first, *joints[::-1]]

    def _owners(self, segments: dict[int, _Segment]) -> list[_Segment]:
        build, heads = self._build, self.skeleton.heads
        inherited = {
            j: s
            for j, s in segments.items()
            if build.roles[j] != Role.ROOT or j in self.roles.values()
        }
        every = list(inherited.values())
        owners = dict(segments)
        for joint in build.order:
            parent = int(build.parents[joint])
            if joint in segments:
                continue
            if parent in inherited and build.roles[joint] != Role.CONTROL:
                owners[joint] = inherited[joint] = inherited[parent]
            else:  # Where two bones meet, the one that starts there wins.
                owners[joint] = min(
                    every,
                    key=lambda s: (
                        s.distance(heads[joint]) + 1e-3 * np.linalg.norm(s.start - heads[joint])
                    ),
                )
        return [owners[joint] for joint in range(len(heads))]

    def _join_tails(self, heads: Doubles, tails: Doubles) -> None:
        """Keeps each tail that was on a child's head there, so that bones stay connected."""
        old = self.skeleton
        tolerance = 1e-5 * np.ptp(old.heads, axis=0).max()
        for child in np.flatnonzero(old.parents >= 0):
            if np.linalg.norm(old.tails[old.parents[child]] - old.heads[child]) <= tolerance:
                tails[old.parents[child]] = heads[child]

    def _orientations(
        self, heads: Doubles, tails: Doubles, spins: Doubles, turn: Doubles
    ) -> Doubles:
        """Turns each joint's frame with its bone. Frames that were all alike stay all alike."""
        old = self.skeleton
        if np.abs(old.orientations @ old.orientations[0]).min() > 1 - 1e-9:
            return rotations.multiply(rotations.from_matrix(turn), old.orientations)
        before, after = (
            unit(np.einsum("jab,jb->ja", spins, old.tails - old.heads)),
            unit(tails - heads),
        )
        arcs = np.column_stack([1 + (before * after).sum(axis=1) + 1e-9, np.cross(before, after)])
        spun = rotations.multiply(rotations.from_matrix(spins), old.orientations)
        return rotations.multiply(unit(arcs), spun)


def _tip_of(name: str, bones: Mapping[str, Bone]) -> Doubles:
    """Returns where a last bone ends. A foot with no toes runs to the end of the mesh's toes."""
    return bones[name.replace("Foot", "Toes")].tail


def _segment(
    start: Doubles,
    end: Doubles,
    target: Doubles,
    target_end: Doubles,
    hinges: tuple[Doubles, Doubles],
    girth: float | None,
) -> _Segment:
    """Returns the segment whose girth is scaled by `girth`, or if that is `None` as its length."""
    old, new = frame_of(end - start, hinges[0]), frame_of(target_end - target, hinges[1])
    length = np.linalg.norm(end - start)
    stretch = np.linalg.norm(target_end - target) / length if length > 0 else girth or 1
    scales = np.array([girth or stretch, stretch, girth or stretch])
    return _Segment(start, end, target, new @ old.T, new * scales @ old.T)


def _respaced(points: Doubles, path: Doubles) -> Doubles:
    """Returns points that divide `path` as `points` divide their own polyline."""
    own, arcs = (
        np.r_[0, np.linalg.norm(np.diff(p, axis=0), axis=1).cumsum()] for p in (points, path)
    )
    at = own / max(own[-1], 1e-300) * arcs[-1]
    return np.column_stack([np.interp(at, arcs, axis) for axis in path.T])
