"""Meshes made from a host's own triangulation, and queries on them.

Wherever several meshes are given, vertex indices and masks run over them end to end.
`row_ranges` gives the slice of each mesh.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo._base.arrays import Bools, Doubles, Indices
from osteo._host.arrays import transform_points
from osteo._model.mesh import Mesh, connections, row_ranges

__all__ = ["connected_within", "extend_across_seams", "mesh_from_triangles", "row_ranges"]


def mesh_from_triangles(
    points: NDArray[Any], triangles: Indices, faces: Indices, matrix: ArrayLike
) -> Mesh:
    """Returns a mesh whose findings name the host's faces, and not the triangles cut from them.

    Args:
        points: (vertices, 3), in the object's space.
        triangles: (triangles, 3).
        faces: By triangle, the index of the host's face.
        matrix: (4, 4), into the space of the result. If it mirrors, the winding is reversed, so
            that the triangles still face outwards.
    """
    mirrored = np.linalg.det(np.array(matrix)) < 0
    mesh = Mesh(transform_points(matrix, points), triangles[:, ::-1] if mirrored else triangles)
    mesh._face_of_triangle = faces
    return mesh


def extend_across_seams(meshes: Sequence[Mesh], chosen: Bools) -> Bools:
    """Returns the mask of the chosen vertices, and of all that share a node with one of them."""
    nodes = connections(meshes)[0]
    return np.isin(nodes, nodes[chosen])


def connected_within(
    points: Doubles, triangles: Indices, centre: Doubles, triangle: int, radius: float
) -> Indices:
    """Returns the vertices in a sphere that a flood fill reaches from a triangle at its centre.

    A brush on one finger thus misses the next finger. The triangle's nearest corner is always
    included, however small the radius is.
    """
    corners = triangles[triangle]
    squared_distances = ((points - centre) ** 2).sum(axis=1)
    inside, found = squared_distances <= radius**2, np.zeros(len(points), bool)
    found[corners[squared_distances[corners].argmin()]] = True
    near, count = triangles[inside[triangles].any(axis=1)], 0
    while count < (count := int(found.sum())):
        reached = near[found[near].any(axis=1)]
        found[reached[inside[reached]]] = True
    return np.flatnonzero(found).astype(np.int32)
