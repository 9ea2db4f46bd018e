"""One body of a ragdoll."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles

_SHAPES = {"start": (3,), "end": (3,), "orientation": (4,), "limits": (3, 2)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Capsule:
    """In model space, at rest. It turns about its joint's head.

    Attributes:
        joint: That it moves, with those below that have no capsule.
        parent: The capsule that it is joined to, or -1 for the first.
        start: (3,): the centre of one cap.
        end: That of the other.
        radius: Of the caps.
        mass: In any unit.
        orientation: (4,): the frame of its limits, with Y along the bone.
        limits: (3, 2): the least and the most turn from rest about X, then the new Y, then Z.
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

    def _gap(self, points: Doubles) -> float:
        """From its surface to the nearest of them."""
        way, offsets = np.subtract(self.end, self.start), np.atleast_2d(points) - self.start
        along = np.clip(offsets @ way / max(float(way @ way), 1e-300), 0, 1)
        return float(np.linalg.norm(offsets - along[:, None] * way, axis=1).min() - self.radius)

    def _moved(self, skinning: Doubles) -> Capsule:
        start, end = (skinning[self.joint, :3] @ [*point, 1] for point in (self.start, self.end))
        return replace(self, start=start, end=end)

    def _angles(self, skinning: Doubles, parent: Capsule) -> Doubles:
        """Those that its limits are on, for the skinning matrices of a pose."""
        own, above = (
            rotations.to_matrix(rotations.from_matrix(skinning[..., c.joint, :3, :3]))
            for c in (self, parent)
        )
        frame = rotations.to_matrix(self.orientation)
        return rotations.to_euler(
            rotations.from_matrix(frame.T @ above.swapaxes(-1, -2) @ own @ frame), order="ZYX"
        )
