"""Makes bones of a survey's points: a hierarchy, with tails and rolls.

Each bone runs along its own Y. A positive turn about its X bends it the way that it mostly bends: a
knee back, an elbow forward, a finger into a fist, and the spine forward.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._placement.body import Points
from osteo._placement.hinges import frame_of, hinge_of
from osteo._placement.landmarks import ARM, FINGERS, LEG, SIDES, TRUNK, other_side
from osteo._placement.survey import Survey
from osteo._placement.symmetry import Mirror

_TWISTED = ("UpperArm", "LowerArm", "UpperLeg", "LowerLeg")
_SHORTEST = 0.01
_LONG_NECK = 0.45  # On four legs, the neck has a joint for each such length.


class Bone(NamedTuple):
    name: str
    parent: str | None
    head: Doubles
    tail: Doubles
    hinge: Doubles  # A direction near the bone's X.

    @property
    def frame(self) -> Doubles:
        """The bone's X, Y and Z as columns."""
        return frame_of(self.tail - self.head, self.hinge)


def bones_of(survey: Survey, twist_joints: bool) -> list[Bone]:
    """Returns the bones with parents first, under their VRM names, in the proxy's frame."""
    left, up, forward = survey.axes.T
    # The root lies on the floor, as Rigify's does. If it pointed at the hips, Blender's FBX
    # importer would connect the two, and the hips could not travel.
    bones = [Bone("root", None, survey.floor, survey.floor - 0.5 * forward, left)]
    if survey.kind != "any":
        bones += _trunk(survey)
        for side in SIDES:
            bones += _limbs(survey, side)
            if (eye := survey.points.get(side + "Eye")) is not None:
                bones.append(Bone(side + "Eye", "head", eye, eye + 0.08 * forward, left))
    for stem, parent, points in survey.chains:
        names = [f"{stem}{number}" for number in range(1, len(points) + 1)]
        along = unit(points[-1] - points[0])
        hinge = left if abs(along @ left) < 0.7 else np.cross(up, along)
        bones += _chain(dict(zip(names, points, strict=True)), names, parent, hinge)
    twisted = {side + part for side in SIDES for part in _TWISTED * twist_joints}
    for name, _, head, tail, hinge in [bone for bone in bones if bone.name in twisted]:
        bones.append(Bone(name + "Twist", name, (head + tail) / 2, (head + 3 * tail) / 4, hinge))
    return [
        bone
        if np.linalg.norm(bone.tail - bone.head) >= _SHORTEST / 2
        else bone._replace(tail=bone.head + _SHORTEST * up)
        for bone in bones
    ]


def _chain(points: Points, names: Sequence[str], parent: str, hinge: Doubles) -> Iterator[Bone]:
    """Yields a bone for each name but the last, which is the chain's tip."""
    for above, (name, below) in zip((parent, *names), pairwise(names), strict=False):
        yield Bone(name, above, points[name], points[below], hinge)


def _trunk(survey: Survey) -> Iterator[Bone]:
    points, (left, up, _) = dict(survey.points), survey.axes.T
    neck, head, names = points["neck"], points["head"], list(TRUNK)
    if (
        survey.kind == "humanoid"
    ):  # The skull's middle is ahead of its joint, but the bone is upright.
        points["headTip"] = head + up * np.linalg.norm(points["headTip"] - head)
    else:
        count = min(round(np.linalg.norm(head - neck) / _LONG_NECK), 5)
        for number in range(2, count + 1):
            points[f"neck{number}"] = neck + (head - neck) * (number - 1) / count
            names.insert(-2, f"neck{number}")
    return _chain(points, names, "root", left)


def _limbs(survey: Survey, side: str) -> Iterator[Bone]:
    points, on_four_legs = survey.points, survey.kind == "quadruped"
    arm = [side + part for part in ARM[on_four_legs:]]
    arm[-1] = side + "MiddleProximal" if side + "MiddleProximal" in points else arm[-1]
    fingers = [[side + part for part in chain] for chain in FINGERS.values()]
    chains = [("upperChest", arm), *((side + "Hand", own) for own in fingers if own[0] in points)]
    for parent, names in (*chains, ("hips", [side + part for part in LEG])):
        for bone in _chain(points, names, parent, np.zeros(3)):
            hinge = hinge_of(bone.name, points, survey.axes, on_four_legs=on_four_legs)
            yield bone._replace(hinge=hinge)


def with_markers(
    bones: Sequence[Bone], markers: Mapping[str, Doubles], mirror: Mirror
) -> list[Bone]:
    """Moves joints that no network places, such as a tail's, to their markers.

    The joints before a marked one in its chain share its shift, and those after it follow. So do
    their mirror images.
    """
    by_name, markers = {bone.name: bone for bone in bones}, dict(markers)
    for name, point in list(markers.items()):
        twin = by_name.get(other_side(name))
        if twin and np.allclose(twin.head, mirror.reflect(by_name[name].head), atol=1e-9):
            markers.setdefault(twin.name, mirror.reflect(point))
    shifts = {n: p - by_name[n].head for n, p in markers.items() if n in by_name}
    shifts = {name: shift for name, shift in shifts.items() if shift.any()}
    for name, shift in list(shifts.items()):
        before, stem = [], name.rstrip("0123456789")
        while (name := by_name[name].parent or "").rstrip(
            "0123456789"
        ) == stem and name not in markers:
            before.append(name)
        start = shifts.get(name, np.zeros(3)) if name.startswith(stem) else np.zeros(3)
        for step, other in enumerate(reversed(before), 1):
            shifts[other] = start + (shift - start) * step / (len(before) + 1)
    for bone in bones:
        if bone.name not in shifts and bone.name not in markers and bone.parent != "root":
            shifts[bone.name] = shifts.get(bone.parent or "", np.zeros(3))
    ends = {
        b.parent: b.name for b in bones if b.parent and (by_name[b.parent].tail == b.head).all()
    }
    return [
        bone._replace(
            head=bone.head + shifts.get(bone.name, 0),
            tail=bone.tail + shifts.get(ends.get(bone.name, bone.name), 0),
        )
        for bone in bones
    ]
