"""The plane across which a body, or a part of it, is its own mirror image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from osteo._base.arrays import Bools, Doubles, Floats
from osteo._placement.proxy import Proxy

# A point's image must be this near the surface: 5 mm on a human.
_TOLERANCE = 0.01
# A part counts as symmetric if this fraction of its surface has an image. The rest may be a prop.
_MOSTLY = 0.75


@dataclass(frozen=True)
class Mirror:
    """A plane, and which points of a cloud have their image across it on the surface."""

    normal: Doubles
    offset: float
    points: Doubles
    matched: Bools

    @property
    def share(self) -> float:
        return float(self.matched.mean())

    def heights(self, points: Doubles) -> Doubles:
        return points @ self.normal - self.offset

    def reflect(self, points: Doubles) -> Doubles:
        return points - 2 * self.heights(points)[..., None] * self.normal

    def flatten(self, points: Doubles) -> Doubles:
        return (points + self.reflect(points)) / 2

    def holds_near(self, places: Doubles) -> bool:
        """Whether the surface nearest to those places is mostly symmetric."""
        distances = np.linalg.norm(self.points[:, None] - places, axis=2)
        return bool(self.matched[distances.argsort(axis=0)[:12]].mean() >= _MOSTLY)


def find_mirror(proxy: Proxy, cloud: Floats, normal: Doubles, offset: float) -> Mirror:
    """Returns the plane with that normal that fits best, by iterating closest points."""
    points, normals = cloud[:, :3].astype(float), cloud[:, 3:]
    mirror = Mirror(normal, offset, points, np.zeros(len(points), bool))
    # Only surface that faces across the plane shows how far the plane is off.
    facing = np.argsort(-np.abs(normals @ normal))[:128]
    for _ in range(5):
        images = mirror.reflect(points[facing])
        offset += float(np.median((proxy.project(images) - images) @ normal)) / 2
        mirror = Mirror(normal, offset, points, mirror.matched)
    images = mirror.reflect(points)
    misses = np.linalg.norm(proxy.project(images) - images, axis=1)
    return Mirror(normal, offset, points, misses < _TOLERANCE)


def asymmetry(proxy: Proxy, points: Doubles, normals: Doubles) -> Doubles:
    """Returns, for each plane through the centroid, the mean gap from the points' images."""
    images = points - 2 * (normals @ points.T)[:, :, None] * normals[:, None]
    flat = images.reshape(-1, 3)
    gaps = np.linalg.norm(proxy.project(flat) - flat, axis=1).reshape(len(normals), -1)
    means: Doubles = np.minimum(gaps, 0.2).mean(axis=1)
    return means
