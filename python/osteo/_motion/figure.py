"""A skeleton with its parts known."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._anatomy.humanoid import ARM, LEG, SIDES, Body, Parts
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton

_SNAP = np.cos(np.radians(25))


class Figure:
    """`skeleton` is the one given, but with each part hanging from the one before it, as a foot
    that is an IK control does not. `axes` has its left, up and ahead at rest, as columns."""

    def __init__(self, given: Skeleton, parts: Parts) -> None:
        self.given, self.parts, self.body = given, parts, Body(given)
        body = self.body
        for side in SIDES:
            for chain in (
                ("chest", "shoulder" + side, *(part + side for part in ARM)),
                ("hips", *(part + side for part in (*LEG, "toes"))),
            ):
                self._join([parts[part] for part in chain if part in parts])
        self.root = body.meeting(parts["hips"], parts["chest"])
        if self.root < 0:
            raise InputError(
                f"{given.names[parts['hips']]!r} and {given.names[parts['chest']]!r} have no joint "
                "above them both"
            )
        self.skeleton = Skeleton(
            given.heads,
            body.parents,
            names=given.names,
            tails=given.tails,
            orientations=given.orientations,
            scales=given.scales,
        )

        self.hips = body.middle(parts, "upper_leg")
        legs = np.array([self.limb(LEG, side, given.heads, given.tails) for side in SIDES])
        self.leg_length = float(np.linalg.norm(np.diff(legs, axis=1), axis=2).sum(axis=1).mean())
        up = snapped(body.middle(parts, "upper_arm") - legs[:, 2].mean(axis=0))
        self.axes = axes_of(self.across(given.heads), up)
        if not (
            self.leg_length > 0 and np.isfinite(self.axes).all() and np.linalg.det(self.axes) > 0.5
        ):
            raise InputError("the matched joints have no length or no width between them")

    def limb(self, limb: Sequence[str], side: str, heads: Doubles, tails: Doubles) -> list[Doubles]:
        """Its three corners. With no hand or foot, the last is a tail."""
        upper, lower, end = (self.parts.get(part + side) for part in limb)
        return [
            heads[..., upper, :],
            heads[..., lower, :],
            tails[..., lower, :] if end is None else heads[..., end, :],
        ]

    def posed(self, skinning: Doubles) -> list[Doubles]:
        """Its heads and its tails, for (frames, joints, 4, 4) skinning matrices."""
        return [
            (skinning[..., :3, :3] @ rest[..., None])[..., 0] + skinning[..., :3, 3]
            for rest in (self.given.heads, self.given.tails)
        ]

    def across(self, heads: Doubles) -> Doubles:
        """From its right to its left."""
        joints = [
            [self.parts[part + side] for part in ("upper_leg", "upper_arm")] for side in SIDES
        ]
        way: Doubles = (heads[joints[0]] - heads[joints[1]]).sum(axis=0)
        return way

    def _join(self, joints: list[int]) -> None:
        for above, below in pairwise(joints):
            if below in self.body.line(above):
                names = self.given.names
                raise InputError(
                    f"the match has {names[below]!r} below {names[above]!r}, but it is above"
                )
            if above not in self.body.line(below):
                self.body.parents[below] = above


def unit(vectors: Doubles) -> Doubles:
    scaled: Doubles = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
    return scaled


def snapped(way: Doubles, least: float = _SNAP) -> Doubles:
    """Of length 1, and on an axis if it is near one."""
    way, axis = unit(way), np.abs(way).argmax()
    return np.eye(3)[axis] * np.sign(way[axis]) if abs(way[axis]) >= least else way


def axes_of(left: Doubles, up: Doubles) -> Doubles:
    near = snapped(left - (left @ up) * up)
    near = unit(near - (near @ up) * up)
    return np.column_stack([near, up, np.cross(near, up)])


def arc(start: Doubles, end: Doubles) -> Doubles:
    """The least rotations, as matrices, that take directions to others."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis = np.cross(start, end)
    sine, cosine = (
        np.linalg.norm(axis, axis=-1, keepdims=True),
        (start * end).sum(axis=-1, keepdims=True),
    )
    axis = np.where(sine > 1e-9, axis, np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)]))
    return rotations.to_matrix(rotations.from_vector(unit(axis) * np.arctan2(sine, cosine)))
