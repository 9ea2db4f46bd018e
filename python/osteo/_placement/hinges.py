"""The axis about which each bone of a limb mostly bends, found from the joints' places alone."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles
from osteo._placement.landmarks import ARM, FINGERS, LEG, split_side

# A steady hinge is halfway between the usual one and the limb's own at a bend with this sine.
_STEADYING = 0.35


def frame_of(along: Doubles, hinge: Doubles) -> Doubles:
    """Returns the right-handed frame with its Y on `along`, and its X nearest to `hinge`."""
    y = unit(along) if along.any() else np.array([0.0, 1, 0])
    z = np.cross(unit(hinge), y)
    z = unit(z if np.linalg.norm(z) > 1e-6 else np.cross(np.eye(3)[np.abs(y).argmin()], y))
    return np.column_stack([np.cross(y, z), y, z])


def squared(axes: Doubles) -> Doubles:
    """Returns a skeleton's axes, on the model's own where they are near, since a spine may lean."""

    def snapped(axis: Doubles, cosine: float) -> Doubles:
        return np.sign(axis) * (np.abs(axis) > cosine) if np.abs(axis).max() > cosine else axis

    return frame_of(snapped(axes[:, 1], 0.85), snapped(axes[:, 0], 0.995))


def hinge_of(
    name: str,
    points: Mapping[str, Doubles],
    axes: Doubles,
    *,
    on_four_legs: bool = False,
    steady: bool = False,
) -> Doubles:
    """Returns the axis about which a positive turn flexes a bone.

    Args:
        name: The bone's VRM name.
        points: The joints by their VRM names. They must include the limbs' long bones.
        axes: The body's left, up and forward as columns.
        on_four_legs: Whether the arms are forelegs.
        steady: Trust the plane of a limb only as far as the limb is bent. The plane of a nearly
            straight limb turns a long way when a joint moves a little.
    """
    (side, part), (left, _, forward) = split_side(name), axes.T
    if on_four_legs or not side or part in ("Foot", "Toes", "Eye"):
        return np.negative(left) if part in ARM else np.array(left)
    if part == "Shoulder":
        return np.cross(points[side + "UpperArm"] - points[name], forward)
    if part in (*ARM[1:3], *LEG[:2]):
        names = [side + own for own in (ARM[1:4] if part in ARM else LEG[:3])]
        top, middle = points[names[0]], points[names[1]]
        end = points.get(names[2], 2 * middle - top)
        usual = unit(np.cross(end - top, forward)) if part in ARM else left
        normal = np.cross(unit(middle - top), unit(end - middle))
        if steady:
            return usual * _STEADYING + normal * (normal @ usual > 0)
        return normal if np.linalg.norm(normal) > 0.02 else usual
    return _finger_hinge(side, part, points, forward)


def _finger_hinge(side: str, part: str, points: Mapping[str, Doubles], forward: Doubles) -> Doubles:
    """The fingers curl about the line of the knuckles. A mitten's thumb is taken to be ahead."""
    sign = 1 if side == "left" else -1
    thumb, *fingers = (
        [points[side + n] for n in c[:3] if side + n in points] for c in FINGERS.values()
    )
    knuckles = [chain[0] for chain in fingers if chain]
    curl = sign * (unit(knuckles[-1] - knuckles[0]) if len(knuckles) > 1 else -forward)
    if part not in FINGERS["Thumb"] or len(thumb) < 2 or not knuckles:
        return curl
    # The thumb closes across the palm, towards the other fingers' bases.
    palm = unit(np.cross(curl, np.mean(knuckles, axis=0) - thumb[0]))
    return np.cross(thumb[-1] - thumb[0], palm + sign * curl)
