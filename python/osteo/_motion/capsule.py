"""One rigid body of a ragdoll."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles

_SHAPES = {"start": (3,), "end": (3,), "orientation": (4,), "limits": (3, 2)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Capsule:
    """One rigid body of a `Ragdoll`, in model space at rest. It pivots about its joint's head.

    Attributes:
        joint: The index of the joint that it moves, with the descendants that have no capsule.
        parent: The index of the capsule that it is joined to, or -1 for the first capsule.
        start: (3,): the centre of one cap.
        end: (3,): the centre of the other cap.
        radius: The radius of the cylinder and its caps.
        mass: The capsule's mass, in any unit.
        orientation: (4,): the `wxyz` rotation of the limits' frame, which has Y along the bone.
        limits: (3, 2): the least and greatest radians from rest about X, the new Y, and the new Z.
    """

    __module__ = "osteo"

    joint: int
    parent: int
    start: Doubles
    end: Doubles
    radius: float
    mass: float
    orientation: Doubles
    limits: Doubles

    def __post_init__(self) -> None:
        expect.count_from("joint", self.joint, 0, 2**31 - 1)
        expect.count_from("parent", self.parent, -1, 2**31 - 1)
        for name in ("radius", "mass"):
            arrays.number(name, getattr(self, name), 0)
        for name, shape in _SHAPES.items():
            array = arrays.finite(name, getattr(self, name), shape).astype(float)
            object.__setattr__(self, name, array)

    def _distance_to(self, points: Doubles) -> float:
        """Returns the signed distance from the capsule's surface to the nearest of the points."""
        axis, offsets = np.subtract(self.end, self.start), np.atleast_2d(points) - self.start
        along = np.clip(offsets @ axis / max(float(axis @ axis), 1e-300), 0, 1)
        return float(np.linalg.norm(offsets - along[:, None] * axis, axis=1).min() - self.radius)

    def _moved(self, skinning: Doubles) -> Capsule:
        """Returns the capsule as posed by the (joints, 4, 4) skinning matrices."""
        start, end = (skinning[self.joint, :3] @ [*point, 1] for point in (self.start, self.end))
        return replace(self, start=start, end=end)

    def _angles(self, skinning: Doubles, parent: Capsule) -> Doubles:
        """Returns the Euler angles that `limits` bound, in the pose of the skinning matrices."""
        own, above = (
            rotations.to_matrix(rotations.from_matrix(skinning[..., c.joint, :3, :3]))
            for c in (self, parent)
        )
        frame = rotations.to_matrix(self.orientation)
        return rotations.to_euler(
            rotations.from_matrix(frame.T @ above.swapaxes(-1, -2) @ own @ frame), order="ZYX"
        )
