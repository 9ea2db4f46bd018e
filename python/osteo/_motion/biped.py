"""A two-legged skeleton whose body parts are known, and helpers for its directions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._anatomy.build import unit
from osteo._anatomy.humanoid import ARM, LEG, SIDES, Body, Parts
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton

_SNAP_COSINE = np.cos(np.radians(25))


class Biped:
    """A skeleton with a joint for each of the required body parts.

    Attributes:
        original: The skeleton as it was given.
        skeleton: The same joints, reparented so that each part descends from the part before it. In
            the original, a foot that is an IK control does not descend from its shin.
        root: The lowest common ancestor of the hips and the chest.
        hips: The midpoint of the thighs' heads at rest, in model space.
        axes: The body's left, up and forward directions at rest, as columns in model space.
    """

    def __init__(self, original: Skeleton, parts: Parts) -> None:
        self.original, self.parts, self.body = original, parts, Body(original)
        body = self.body
        for side in SIDES:
            for chain in (
                ("chest", "shoulder" + side, *(part + side for part in ARM)),
                ("hips", *(part + side for part in (*LEG, "toes"))),
            ):
                self._link_chain([parts[part] for part in chain if part in parts])
        self.root = body.common_ancestor(parts["hips"], parts["chest"])
        if self.root < 0:
            raise InputError(
                f"{original.names[parts['hips']]!r} and {original.names[parts['chest']]!r} "
                "have no joint above them both"
            )
        self.skeleton = Skeleton(
            original.heads,
            body.parents,
            names=original.names,
            tails=original.tails,
            orientations=original.orientations,
            scales=original.scales,
        )

        self.hips = body.midpoint(parts, "upper_leg")
        legs = np.array(
            [self.limb_points(LEG, side, original.heads, original.tails) for side in SIDES]
        )
        self.leg_length = float(np.linalg.norm(np.diff(legs, axis=1), axis=2).sum(axis=1).mean())
        up = snap_to_axis(body.midpoint(parts, "upper_arm") - legs[:, 2].mean(axis=0))
        self.axes = body_axes(self.across(original.heads), up)
        if not (
            self.leg_length > 0 and np.isfinite(self.axes).all() and np.linalg.det(self.axes) > 0.5
        ):
            raise InputError("the matched joints have no length or no width between them")

    def limb_points(
        self, limb: Sequence[str], side: str, heads: Doubles, tails: Doubles
    ) -> list[Doubles]:
        """Returns a limb's three points, such as the hip, the knee and the ankle.

        If the limb has no hand or foot, the last point is the tail of its lower bone.
        """
        upper, lower, end = (self.parts.get(part + side) for part in limb)
        return [
            heads[..., upper, :],
            heads[..., lower, :],
            tails[..., lower, :] if end is None else heads[..., end, :],
        ]

    def posed(self, skinning: Doubles) -> list[Doubles]:
        """Returns the posed heads and tails, for (frames, joints, 4, 4) skinning matrices."""
        return [
            (skinning[..., :3, :3] @ rest[..., None])[..., 0] + skinning[..., :3, 3]
            for rest in (self.original.heads, self.original.tails)
        ]

    def across(self, heads: Doubles) -> Doubles:
        """Returns a vector from the body's right side to its left, given the joints' heads."""
        joints = [
            [self.parts[part + side] for part in ("upper_leg", "upper_arm")] for side in SIDES
        ]
        direction: Doubles = (heads[joints[0]] - heads[joints[1]]).sum(axis=0)
        return direction

    def _link_chain(self, joints: list[int]) -> None:
        """Reparents the joints where needed, so that each descends from the one before."""
        for above, below in pairwise(joints):
            if below in self.body.ancestry(above):
                names = self.original.names
                raise InputError(
                    f"the match has {names[below]!r} below {names[above]!r}, but it is above"
                )
            if above not in self.body.ancestry(below):
                self.body.parents[below] = above


def snap_to_axis(direction: Doubles, least: float = _SNAP_COSINE) -> Doubles:
    """Returns the unit direction, or the nearest axis if their cosine is at least `least`."""
    direction, axis = unit(direction), np.abs(direction).argmax()
    return (
        np.eye(3)[axis] * np.sign(direction[axis]) if abs(direction[axis]) >= least else direction
    )


def body_axes(left: Doubles, up: Doubles) -> Doubles:
    """Returns orthonormal left, up and forward axes as columns, keeping `up` exactly."""
    near = snap_to_axis(left - (left @ up) * up)
    near = unit(near - (near @ up) * up)
    return np.column_stack([near, up, np.cross(near, up)])


def shortest_arc(start: Doubles, end: Doubles) -> Doubles:
    """Returns the shortest-arc rotation matrices that take directions `start` to `end`."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis = np.cross(start, end)
    sine, cosine = (
        np.linalg.norm(axis, axis=-1, keepdims=True),
        (start * end).sum(axis=-1, keepdims=True),
    )
    axis = np.where(sine > 1e-9, axis, np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)]))
    return rotations.to_matrix(rotations.from_vector(unit(axis) * np.arctan2(sine, cosine)))
