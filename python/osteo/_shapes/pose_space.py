"""Pose-space interpolation: how much of each sampled pose a joint's rotation is.

This is gradient band interpolation (Johansen 2009, "Automated Semi-Procedural Animation for
Character Locomotion") on rotation vectors, with rest as one more sample. The band of a sample
against another falls from 1 at the first to 0 at the second, and is constant across and beyond
them. A sample's influence is the product of its eased bands, where Johansen takes the least of
them, which has kinks. The influences are then scaled to add up to 1. Unlike radial basis functions,
they never leave 0 to 1, and they have a closed form that a host's drivers can evaluate.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.numerics import smoothstep
from osteo._errors import InputError

Quaternion: TypeAlias = tuple[float, float, float, float]
PoseRule: TypeAlias = tuple[str, Quaternion]  # A joint's name, and its rotation from rest.

SAME_POSE = math.radians(1)  # Rotations that are nearer than this count as one sample.
_FADE_ANGLE = math.radians(170)


class PoseSpace:
    """The samples of one joint, from the unit quaternions at which its shapes are whole.

    Attributes:
        sample_of: For each quaternion, the index of its sample. Sample 0 is rest.
        bands: (samples, samples - 1, 4): each band before easing, as the coefficients of an affine
            function of the rotation vector.
        fade_from: A rotation vector flips at a half turn. So that no shape jumps there, all fade
            out as the size of the quaternion's `w` goes from this value to 0.
    """

    def __init__(self, quaternions: Sequence[Quaternion]) -> None:
        samples = [np.zeros(3)]
        self.sample_of: list[int] = []
        for vector in rotations.to_vector(quaternions):
            gaps = np.linalg.norm(samples - vector, axis=1)
            gaps[0] = np.inf
            if gaps.min() < SAME_POSE:
                self.sample_of.append(int(gaps.argmin()))
            else:
                self.sample_of.append(len(samples))
                samples.append(vector)
        points = np.array(samples)
        others = np.array([np.delete(points, index, axis=0) for index in range(len(points))])
        spans = points[:, None] - others
        slopes = spans / (spans**2).sum(axis=-1, keepdims=True)
        offsets = -(slopes * others).sum(axis=-1, keepdims=True)
        self.bands: Doubles = np.concatenate([slopes, offsets], axis=-1)
        self.fade_from = min(math.cos(_FADE_ANGLE / 2), *(abs(q[0]) for q in quaternions))

    def amounts(self, quaternions: Doubles) -> Doubles:
        """Returns the (..., shapes) amounts at the joint's (..., 4) rotations."""
        vectors = rotations.to_vector(quaternions)
        influences = np.stack(
            [smoothstep(vectors @ own[:, :3].T + own[:, 3]).prod(axis=-1) for own in self.bands],
            axis=-1,
        )
        fade = smoothstep(
            np.cos(np.linalg.norm(vectors, axis=-1, keepdims=True) / 2) / self.fade_from
        )
        amounts: Doubles = fade * influences / influences.sum(axis=-1, keepdims=True)
        return amounts[..., self.sample_of]


def read_pose_rule(argument: str, rule: object) -> PoseRule:
    """Checks a pose corrective's rule, and returns the joint's name and a unit quaternion."""
    if len(parts := expect.one_or_more(rule)) != 2 or not isinstance(parts[0], str):
        raise InputError(f"{argument} must be a joint's name and a quaternion, not {rule!r:.60}")
    quaternion = arrays.finite(argument, parts[1], (4,)).astype(float)
    if not (length := math.hypot(*quaternion)):
        raise InputError(f"{argument} has a quaternion of length 0")
    # A unit quaternion is left as it is, so that copies and files keep a rule bit for bit.
    w, x, y, z = (quaternion / (1 if abs(length - 1) < 1e-12 else length)).tolist()
    angle = 2 * math.acos(min(abs(w), 1))
    if angle < SAME_POSE:
        raise InputError(f"{argument}: {parts[0]!r} is at rest; turn it by a degree or more")
    if angle > math.pi - SAME_POSE:
        raise InputError(
            f"{argument}: {parts[0]!r} is at a half turn, which has no direction; turn it less"
        )
    return parts[0], (w, x, y, z)
