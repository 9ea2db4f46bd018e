"""How far each joint of a body turns, how readily, and how it rests when relaxed.

Posing and ragdolls both take their limits from here. The ranges are those of a supple adult, and a
little more, since animators exaggerate. Nothing depends on the bones' rolls or on the rest pose.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from osteo._anatomy import Role
from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure, Segments
from osteo._anatomy.hand import Hand
from osteo._anatomy.humanoid import Body
from osteo._base.arrays import Doubles

_Degrees: TypeAlias = tuple[tuple[float, float], tuple[float, float], tuple[float, float]]

# Flexion, twist and swing to the side, in degrees. On the left of the body, a positive twist or
# swing is that which the axes of `JointRange` give; on the right both are mirrored.
_RIGID: _Degrees = ((0, 0), (0, 0), (0, 0))
_SPINE: _Degrees = ((-45, 90), (-55, 55), (-45, 45))  # These two are shared among their joints.
_NECK: _Degrees = ((-70, 60), (-85, 85), (-45, 45))
_EYE: _Degrees = ((-35, 30), (0, 0), (-45, 45))
_CLAVICLE: _Degrees = ((-12, 35), (0, 0), (-22, 22))
_SHOULDER: _Degrees = ((-105, 115), (-100, 100), (-125, 125))
_WRIST: _Degrees = ((-80, 80), (-30, 30), (-80, 80))
_KNUCKLE: _Degrees = ((-30, 95), (0, 0), (-25, 25))
_FINGER: _Degrees = ((-5, 105), (0, 0), (0, 0))
_HIP: _Degrees = ((-45, 145), (-55, 55), (-35, 80))
_ANKLE: _Degrees = ((-60, 55), (-35, 35), (-35, 35))
_TOE: _Degrees = ((-45, 80), (0, 0), (0, 0))
_SHOULDER_BLADE: _Degrees = ((-20, 20), (0, 0), (-8, 8))
_ANIMAL_HIP: _Degrees = ((-75, 75), (-30, 30), (-35, 35))
_PAW: _Degrees = ((-85, 85), (-25, 25), (-30, 30))
_MOST_FLEXION, _RELAXED_FLEXION, _PRONATION = 155.0, 15.0, 90.0

# The efforts of the whole spine and of the whole neck, where a shoulder's is 1.
_SPINE_EFFORT, _NECK_EFFORT = 12.0, 3.0


@dataclass(frozen=True)
class JointRange:
    """One joint's freedom, as a swing about x and z times a twist about y.

    Attributes:
        axes: x, y and z as columns in model space at rest. y runs along the bone, and flexion,
            which is about x, moves it towards z.
        bounds: (3, 2): the least and the greatest angle about each axis, in radians.
        effort: (3,): how hard each axis is to turn, from 1 up.
        neutral: The rotation from rest, in model space, to the pose in which the angles are 0.
        relaxed: (3,): the angles of the joint when it hangs loose, if it has such a pose.
    """

    axes: Doubles
    bounds: Doubles
    effort: Doubles
    neutral: Doubles = field(default_factory=lambda: np.eye(3))
    relaxed: Doubles | None = None

    @property
    def is_hinge(self) -> bool:
        return bool(self.bounds[0].any() and not self.bounds[2].any())


def joint_ranges(figure: Figure) -> dict[int, JointRange]:
    """Returns the range of each joint of the body. The root, tails, hair and the like have none."""
    if not figure.limbs:
        return {}
    ranges = dict(_trunk(figure))
    for limb in figure.limbs:
        ranges |= _limb(figure, limb)
    # Whatever else lies between the root and a limb, such as one side of the pelvis, is rigid.
    for joint in (j for limb in figure.limbs for j in figure.ancestry(limb.last)):
        if joint not in ranges and figure.root in figure.ancestry(joint)[1:]:
            ranges[joint] = _range(figure.axes, _RIGID, 1)
    return ranges


def frame(along: Doubles, towards: Doubles) -> Doubles:
    """Returns axes as columns, with y along the first vector and z nearest to the second."""
    y = unit(along)
    x = np.cross(y, towards)
    if np.linalg.norm(x) < 1e-6 * np.linalg.norm(towards):
        x = np.cross(y, np.eye(3)[np.abs(y).argmin()])
    return np.column_stack([unit(x), y, np.cross(unit(x), y)])


def _range(
    axes: Doubles,
    degrees: _Degrees | Doubles,
    effort: float | Sequence[float],
    side: int = 1,
    neutral_axes: Doubles | None = None,
    relaxed: Sequence[float] | None = None,
) -> JointRange:
    mirror = np.array([1, side, side])
    return JointRange(
        axes,
        np.sort(np.radians(degrees) * mirror[:, None], axis=1) + 0.0,
        np.broadcast_to(np.array(effort, float), 3),
        np.eye(3) if neutral_axes is None else neutral_axes @ axes.T,
        None if relaxed is None else np.radians(relaxed) * mirror,
    )


def _trunk(figure: Figure) -> Iterator[tuple[int, JointRange]]:
    heads, (left, up, forward) = figure.skeleton.heads, figure.axes.T
    on_two_legs = len(figure.legs) == 2
    arms, legs = (
        [limb.points[0] for limb in figure.limbs if limb.is_arm == is_arm]
        for is_arm in (True, False)
    )
    chest = np.mean(arms, axis=0) if arms else heads[(figure.neck or figure.spine or [0])[0]]
    if figure.spine:
        along = chest - np.mean(legs or [heads[figure.root]], axis=0)
        axes = frame(along if along.any() else up, np.cross(left, along if along.any() else up))
        # A lower joint has a longer lever, so it must be stiffer for the spine to bend evenly.
        levers = np.linalg.norm(heads[figure.spine] - chest, axis=1) + 0.6 * np.linalg.norm(along)
        count = len(figure.spine)
        for joint, lever in zip(figure.spine, unit(levers) * np.sqrt(count), strict=True):
            effort = max(_SPINE_EFFORT * count * lever, 1)
            yield joint, _range(axes, np.divide(_SPINE, max(count, 1.5)), effort)
    for joint in figure.neck:
        count = len(figure.neck) - 1
        share = 1 if not count else 0.5 if joint == figure.head else 0.5 / count
        degrees = np.multiply(_NECK, min(1.4 * share, 1) * (1 if on_two_legs else 1.4))
        yield joint, _range(figure.axes, degrees, _NECK_EFFORT / share)
    for joint in figure.build.topmost(Role.EYE):
        if on_two_legs:
            yield joint, _range(frame(forward, up), _EYE, 1)
    for joint in figure.girdles:
        limb = next(limb for limb in figure.limbs if joint in figure.ancestry(limb.last))
        if limb.stands:
            yield joint, _range(frame(-up, forward), _SHOULDER_BLADE, 10)
        else:
            yield joint, _range(frame(limb.side * left, up), _CLAVICLE, 10)


def _limb(figure: Figure, limb: Segments) -> dict[int, JointRange]:
    left, up, forward = figure.axes.T
    bones, outward = unit(np.diff(limb.points, axis=0)), limb.side * left
    is_human_leg = limb.stands and figure.build.stands and len(limb.joints) == 2
    towards = np.cross(limb.hinge_axis(), bones[0]) * (1 if limb.is_arm else -1)
    axes = frame(bones[0], towards)
    if not limb.stands:
        # The neutral arm is in the middle of its reach, so that no swing comes near a half turn.
        neutral = frame(outward + 0.5 * forward, forward)
        top = _range(axes, _SHOULDER, (1, 1.5, 1), limb.side, neutral, (-18, 0, -62))
    elif is_human_leg:
        top = _range(axes, _HIP, (2, 8, 4), limb.side, frame(-up, forward), (8, -6, 4))
    else:
        top = _range(frame(bones[0], forward), _ANIMAL_HIP, (2, 8, 4))
    ranges = {limb.joints[0]: top}

    for index, joint in enumerate(limb.joints[1:]):
        axis = limb.hinge_axis(index)
        above, below = bones[index : index + 2]
        bent = np.degrees(np.arctan2(np.cross(above, below) @ axis, above @ below))
        twist = 0 if limb.stands else _PRONATION
        degrees = (min(-bent, 0), max(_MOST_FLEXION - bent, 0)), (-twist, twist), (0, 0)
        relaxed = max(_RELAXED_FLEXION - bent, 0), 0, 0
        ranges[joint] = _range(frame(below, limb.folds[index]), degrees, 1, relaxed=relaxed)

    if limb.end < 0:
        return ranges
    if not limb.stands:
        ranges[limb.end] = _range(frame(bones[-1], forward), _WRIST, 3)
        return ranges | dict(_fingers(figure, limb))
    ranges[limb.end] = _range(frame(-up, forward), _ANKLE if is_human_leg else _PAW, (2, 6, 4))
    for joint in np.flatnonzero(figure.build.below([limb.end])).tolist():
        if joint != limb.end and figure.roles[joint] in (Role.TOE, Role.FOOT, Role.HAND):
            ranges[joint] = _range(frame(forward, up), _TOE, 8)
    return ranges


def _fingers(figure: Figure, limb: Segments) -> Iterator[tuple[int, JointRange]]:
    """Yields hinges that close the hand, if it has an index and another finger to show its palm."""
    fingers = Hand(Body(figure.skeleton), limb.end).fingers()
    fingers.pop("thumb", None)
    if "index" not in fingers or len(fingers) < 2:
        return
    heads, tails = figure.skeleton.heads, figure.skeleton.tails
    knuckles = heads[[chain[0] for chain in fingers.values()]]
    across = heads[fingers["index"][0]] - knuckles.mean(axis=0)
    axis = unit(across) * limb.side
    for chain in fingers.values():
        points = np.vstack([heads[chain], tails[chain[-1]]])
        for index, (joint, bone) in enumerate(
            zip(chain[:3], np.diff(points, axis=0), strict=False)
        ):
            if figure.roles[joint] == Role.FINGER and np.cross(bone, axis).any():
                axes = frame(bone, np.cross(bone, axis))
                yield joint, _range(axes, _FINGER if index else _KNUCKLE, 4)
