"""The `Mesh` type, and helpers that treat several meshes as one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError

if TYPE_CHECKING:
    from osteo._core import MeshArrays

_BY_POSITION = -1


class Mesh:
    """A polygon mesh as it comes: seams, separate shells and degenerate faces are all accepted.

    It keeps copies of its arguments, and cannot be changed.

    Args:
        vertices: (vertices, 3) positions, in model space.
        faces: Vertex indices: (faces, 3), (faces, 4), or a sequence of polygons of any sizes.
        weld: Which vertices count as one. `True`: those that coincide and lie on open edges, as
            at UV seams, or on the two sides of two-sided cloth. `False`: none. Or a whole number
            for each vertex, equal for those that are one.

    Raises:
        InputError: A shape is wrong, a number is not finite, or an index is out of range.
    """

    __module__ = "osteo"

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | Sequence[Sequence[int]],
        *,
        weld: bool | ArrayLike = True,
    ) -> None:
        points = arrays.frozen_copy(arrays.doubles("vertices", vertices, ("vertices", 3)))
        triangles, self._face_of_triangle = _triangulate(points, faces)
        self._arrays: MeshArrays = (points, arrays.frozen(triangles), _weld_ids(weld, len(points)))
        _core.check_mesh(self._arrays)

    @property
    def vertices(self) -> Doubles:
        """The (vertices, 3) positions, in model space. Read-only."""
        return self._arrays[0]

    @property
    def triangles(self) -> Indices:
        """The (triangles, 3) vertex indices, in the order of the faces. Read-only.

        A face of n corners is cut into n - 2 triangles.
        """
        return self._arrays[1]

    def __repr__(self) -> str:
        return f"<osteo.Mesh: {len(self.vertices)} vertices, {len(self.triangles)} triangles>"

    def _face_sizes(self) -> Indices:
        """How many triangles each of the caller's faces was cut into."""
        if self._face_of_triangle is None:
            return np.ones(len(self.triangles), np.int32)
        return np.bincount(self._face_of_triangle).astype(np.int32)

    def _faces_of(self, triangles: Indices) -> Indices:
        """The caller's own indices for the faces that these triangles were cut from."""
        if self._face_of_triangle is None:
            return triangles
        return np.unique(self._face_of_triangle[triangles])


def as_list(given: Mesh | Sequence[Mesh], name: str = "mesh") -> list[Mesh]:
    if not isinstance(given, Sequence):
        return [expect.instance(name, given, Mesh)]
    return [expect.instance(f"{name}[{index}]", mesh, Mesh) for index, mesh in enumerate(given)]


def row_ranges(meshes: Sequence[Mesh]) -> list[slice]:
    """Returns the slice that each mesh's vertices take up in the joined mesh."""
    ends = list(accumulate((len(mesh.vertices) for mesh in meshes), initial=0))
    return [slice(*pair) for pair in pairwise(ends)]


def join(meshes: Sequence[Mesh]) -> MeshArrays:
    """Returns the core's arrays for the meshes as one, with vertices and triangles in order."""
    if len(meshes) == 1:
        return meshes[0]._arrays
    triangles, ids, start = [], [], 0
    for mesh in meshes:
        points, corners, own_ids = mesh._arrays
        triangles.append(corners + np.int32(start))
        ids.append(np.where(own_ids == _BY_POSITION, own_ids, own_ids + np.int32(start)))
        start += len(points)
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    return vertices, np.concatenate(triangles), np.concatenate(ids)


def connections(meshes: Sequence[Mesh]) -> tuple[Indices, Indices]:
    """Returns the node and the shell of each vertex of the joined meshes.

    Vertices that are welded across a seam share a node. A loose vertex gets both ids to itself.
    """
    mesh_arrays = join(meshes)
    points, shells = np.empty((2, len(mesh_arrays[0])), np.int32)
    _core.find_nodes(mesh_arrays, points, shells)
    for ids in (points, shells):
        ids[ids < 0] = ids.max(initial=-1) + 1 + np.arange(np.count_nonzero(ids < 0))
    return points, shells


def vertex_normals(mesh: Mesh, points: Doubles) -> Doubles:
    """Returns the area-weighted unit normals of the mesh with its vertices at `points`.

    They are smooth across seams, and zero at a loose vertex.
    """
    ids, (a, b, c) = connections([mesh])[0], points[mesh.triangles.T]
    areas = np.repeat(np.cross(b - a, c - a), 3, axis=0)
    sums = np.column_stack(
        [np.bincount(ids[mesh.triangles.ravel()], x, len(ids)) for x in areas.T]
    )[ids]
    normals: Doubles = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-300)
    return normals


def mirror_images(meshes: Sequence[Mesh], mirror: str | ArrayLike) -> Indices:
    """Returns for each vertex of the joined meshes a vertex at its mirror image, or -1."""
    mesh_arrays = join(meshes)
    images = np.empty(len(mesh_arrays[0]), np.int32)
    _core.find_images(mesh_arrays, arrays.plane("mirror", mirror), images)
    return images


def _triangulate(vertices: Doubles, faces: Any) -> tuple[Indices, Indices | None]:
    """Returns the triangles, and the face of each, or `None` if all faces are triangles."""
    sizes, corners = _polygons(faces)
    if (sizes == 3).all():
        return corners.reshape(-1, 3).copy(), None
    triangles = np.empty((max(len(corners) - 2 * len(sizes), 0), 3), np.int32)
    _core.triangulate(vertices, sizes, corners, triangles)
    return triangles, np.repeat(np.arange(len(sizes), dtype=np.int32), sizes - 2)


def _polygons(faces: Any) -> tuple[Indices, Indices]:
    """Returns each face's number of corners, and the corners of all faces concatenated."""
    if hasattr(faces, "__array__") and np.asarray(faces).dtype.kind != "O":
        table = arrays.indices("faces", faces, ("faces", "corners"))
        return np.full(len(table), table.shape[1], np.int32), table.reshape(-1)
    try:
        polygons = list(faces)
        sizes = np.fromiter(map(len, polygons), np.int32, len(polygons))
    except TypeError:
        raise InputError(
            "faces must have shape (faces, corners), or be a sequence of polygons"
        ) from None
    try:
        return sizes, arrays.indices("faces", list(chain.from_iterable(polygons)), ("corners",))
    except InputError:
        for index, polygon in enumerate(polygons):  # Rechecks each face, to name the bad one.
            arrays.indices(f"faces[{index}]", polygon, ("corners",))
        raise


def _weld_ids(weld: bool | ArrayLike, count: int) -> Indices:
    if isinstance(weld, bool | np.bool_):
        return np.full(count, _BY_POSITION, np.int32) if weld else np.arange(count, dtype=np.int32)
    ids = arrays.whole_numbers("weld", weld, (count,))
    if ids.dtype == bool:
        raise InputError("weld must be True, False or an id for each vertex, not a mask")
    return np.unique(ids, return_inverse=True)[1].astype(np.int32)
