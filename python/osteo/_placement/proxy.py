"""The mesh as placement sees it, and the core's measurements of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base.arrays import Doubles, Floats, Indices
from osteo._errors import InputError
from osteo._model.mesh import Mesh, join


class Cloud(NamedTuple):
    """Points of the surface that can be seen from outside. Any run of them is spread evenly."""

    points: Floats  # (count, 6): each position, and the normal to the open side.
    vertices: Indices  # By point: a vertex of the mesh beside it.
    found: int  # How many of the points are distinct. The rest repeat them.


class Sections(NamedTuple):
    """The body around some points. `ext/core/placement/probes.h` defines the measures."""

    enclosures: Doubles
    middles: Doubles
    radii: Doubles


class Proxy:
    """The meshes, simplified if they are dense, in a frame where their RMS radius is 1.

    All points and lengths here are in that frame, which has the axes of model space.
    """

    def __init__(self, meshes: Sequence[Mesh]) -> None:
        if not meshes:
            raise InputError("mesh is an empty sequence, and so has no faces")
        self._mesh, frame = join(meshes), np.empty(4)
        self._handle = _core.build_proxy(self._mesh, frame)
        self.origin, self.unit = frame[:3], float(frame[3])

    def to_model(self, points: Doubles) -> Doubles:
        return points * self.unit + self.origin

    def from_model(self, points: Doubles) -> Doubles:
        return (points - self.origin) / self.unit

    def cloud(self, count: int, centre: ArrayLike = (0, 0, 0), radius: float = 8) -> Cloud:
        """Samples the surface within a ball, which by default leaves out only far-off specks."""
        points, vertices = np.zeros((count, 6), np.float32), np.zeros(count, np.int32)
        found = _core.sample_cloud(self._handle, _doubles(centre), radius, points, vertices)
        return Cloud(points, vertices, found)

    def sections(self, points: Doubles, axes: Doubles, reach: float) -> Sections:
        """Measures the cross-section through each point, across its axis."""
        out, axes = np.empty((len(points), 5)), np.broadcast_to(axes, points.shape)
        _core.measure_sections(self._handle, _doubles(points), _doubles(axes), reach, out)
        return Sections(out[:, 0], out[:, 1:4], out[:, 4])

    def project(self, points: Doubles) -> Doubles:
        """Returns the nearest point of the surface to each point."""
        nearest = np.empty((len(points), 3))
        _core.project_points(self._handle, _doubles(points), nearest)
        return nearest

    def curve_skeleton(self, seeds: Doubles, shortest: float) -> tuple[Doubles, Doubles, Indices]:
        """Returns the points, radii and parents of a tree that grows from the seeds."""
        return _core.trace_curve_skeleton(self._handle, _doubles(seeds), shortest)

    def balls(self, centre: Doubles, reach: float) -> tuple[Doubles, Doubles, Doubles, Doubles]:
        """Returns the centres, radii, coverages and centroids of the round shells in a region."""
        balls = _core.find_balls(self._mesh, _doubles(self.to_model(centre)), reach * self.unit)
        centres, middles = self.from_model(balls[:, :3]), self.from_model(balls[:, 5:])
        return centres, balls[:, 3] / self.unit, balls[:, 4], middles


def _doubles(values: ArrayLike) -> Doubles:
    return np.ascontiguousarray(values, float)
