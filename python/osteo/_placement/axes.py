"""Finds which way a body stands and faces, and what kind of body it is."""

from __future__ import annotations

from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles, Floats
from osteo._placement import networks
from osteo._placement.proxy import Proxy
from osteo._placement.symmetry import asymmetry

_SIGNED = [
    np.eye(3)[list(p)] * s for p in permutations(range(3)) for s in product((1, -1), repeat=3)
]
CUBE_TURNS = np.array([matrix for matrix in _SIGNED if np.linalg.det(matrix) > 0])
ABOUT_FACE = np.array([-1.0, 1, -1])

# The body is taken to face off the axes if that makes it this many times more symmetric, or if the
# network has it this far off them.
_MORE_SYMMETRIC, _FAR_OFF = 3, np.radians(25)


class Stance(NamedTuple):
    """What the axes' network makes of a shape."""

    options: Doubles  # (options, 3, 3): left, up and forward as columns, the likeliest first.
    scores: Doubles  # By option: up to 2, where the network is sure of both directions.
    kinds: Doubles  # The probability of each kind of body.


def runs_of(cloud: Floats, count: int, length: int) -> Floats:
    """Returns `count` runs of a cloud's points, which overlap as little as they can."""
    starts = np.linspace(0, len(cloud) - length, count).astype(int)
    return np.stack([cloud[start : start + length] for start in starts])


def find_stance(proxy: Proxy, cloud: Floats, up: Doubles | None, forward: Doubles | None) -> Stance:
    """Returns the ways to stand the body that agree with the given unit directions.

    The network sees the cloud in each of the cube's 24 turns, and its answers are turned back and
    averaged, so the result turns with the mesh.
    """
    base = _frame_with(up, forward)
    turns = base @ (CUBE_TURNS if up is None or forward is None else CUBE_TURNS[:4])
    frame = networks.body_frame(cloud, np.eye(3))
    clouds = [frame._replace(axes=turn).cloud(cloud[: networks.AXES.point_count]) for turn in turns]
    summary = networks.AXES.predict(np.array(clouds)).summary
    seen_up, seen_forward = np.einsum("tab,tdb->da", turns, summary[:, :6].reshape(-1, 2, 3))
    seen_up, seen_forward = seen_up / len(turns), seen_forward / len(turns)

    options = base @ CUBE_TURNS
    for column, given in ((1, up), (2, forward)):
        if given is not None:
            options = options[options[:, :, column] @ base[:, column] > 0.5]
    scores = options[:, :, 1] @ seen_up + options[:, :, 2] @ seen_forward
    options, scores = options[np.argsort(-scores)], -np.sort(-scores)
    if forward is None:
        yaw = _yaw(proxy, cloud, options[0], seen_forward)
        options = rotations.to_matrix(rotations.from_vector(options[0][:, 1] * yaw)) @ options
    return Stance(options, scores, networks.softmax(summary[:, 6:]).mean(axis=0))


def _frame_with(up: Doubles | None, forward: Doubles | None) -> Doubles:
    """Returns a frame with the given directions, and otherwise near the model's own axes."""
    if up is None and forward is None:
        return np.eye(3)
    given = up if up is not None else forward
    assert given is not None
    other = forward if up is not None and forward is not None else np.eye(3)[abs(given).argmin()]
    other = unit(other - given * (other @ given))
    y, z = (given, other) if up is not None else (other, given)
    return np.column_stack([np.cross(y, z), y, z])


def _yaw(proxy: Proxy, cloud: Floats, axes: Doubles, seen_forward: Doubles) -> float:
    """Returns the angle about the up axis by which the body faces away from `axes`, often 0."""
    left, _, forward = axes.T
    points = cloud[:96, :3].astype(float)

    def gaps(angles: Doubles) -> Doubles:
        normals = np.cos(angles)[:, None] * left - np.sin(angles)[:, None] * forward
        return asymmetry(proxy, points, normals)

    [on_axis], best = gaps(np.zeros(1)), 0.0
    for half_range in np.radians([48, 6, 0.75]):
        angles = best + np.linspace(-half_range, half_range, 17)
        found = gaps(angles)
        best = float(angles[found.argmin()])
    if on_axis > 0.01 and _MORE_SYMMETRIC * found.min() < on_axis:
        return best
    seen = float(np.arctan2(seen_forward @ left, seen_forward @ forward))
    is_sure = np.linalg.norm(seen_forward) > 0.7 and on_axis > 0.03
    return seen if is_sure and _FAR_OFF < abs(seen) < np.pi / 3 else 0
