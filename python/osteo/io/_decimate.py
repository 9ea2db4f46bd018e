"""Levels of detail, by meshoptimizer.

The library collapses edges onto existing vertices, so the remaining vertices keep their exact
weights, shapes and UVs. It gets the vertices' displacements in test poses as attributes, so that it
keeps the edges around eyelids and joints.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from ctypes import c_float, c_size_t
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo import _core, rotations
from osteo._base import expect
from osteo._base.arrays import Bools, Doubles, Floats, Indices
from osteo._base.files import blaming
from osteo._base.formats import library
from osteo._base.progress import Progress, reporting
from osteo._base.report import Finding
from osteo._base.words import counted
from osteo._errors import InputError
from osteo._model.mesh import Mesh, join, row_ranges
from osteo._model.pose import Pose
from osteo._model.skinning import skin
from osteo.io._asset import Asset
from osteo.io._gltf import accessors, prune, read_skins
from osteo.io._gltf.document import Document, Json, expecting_gltf

_MODES = 20  # The principal components of displacement kept; the library takes 32 attributes.
_TEST_BEND = np.radians(20)
# These are the weights of the attributes in the simplifier's error.
_DISPLACEMENT_WEIGHT, _NORMAL_WEIGHT, _UV_WEIGHT = 10.0, 0.15, 0.1
_SHAPE_WEIGHT = 4.0  # Blend shapes count for more than joints, as faces are seen close up.


@dataclass(frozen=True)
class _MergedMesh:
    """All the meshes of an asset, concatenated."""

    points: Doubles
    triangles: Indices
    primitives: list[tuple[Json, slice]]  # Each primitive, with the rows of its vertices.
    owners: Indices  # For each triangle, the index of its primitive in `primitives`.


def decimate(
    asset: Asset,
    *,
    faces: int,
    progress: Callable[[float], object] | None = None,
) -> Asset:
    """Returns a new asset with `faces` triangles in all, or as few as its seams allow.

    UV seams and materials stay where they are. The new asset's report has "posed_error": the
    largest distance from a vertex of the original to the new surface, at rest, with the joints
    bent, and with each blend shape at 1.

    Args:
        asset: The asset, which is left unchanged.
        faces: The number of triangles to keep.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.
    """
    with reporting(progress) as span:
        wanted = expect.positive_count("faces", faces)
        source = expect.instance("asset", asset, Asset)._as_saved()
        if not sum(len(mesh.triangles) for mesh in source.meshes):
            raise InputError(f"{source._document.path}: it has no faces")
        displacements = dict(_test_displacements(source))
        span(0.1)
        weighted = [
            displacement * (_SHAPE_WEIGHT if name.startswith("in ") else 1)
            for name, displacement in displacements.items()
        ]
        document = source._document.copy()
        document.polygons.clear()
        with blaming(document.path), expecting_gltf():
            merged = _merge_meshes(document, source)
            triangles, owners = _simplify(document, merged, weighted, wanted)
            span(0.4)
            lost = np.setdiff1d(merged.owners, owners)  # A primitive may not be empty.
            fillers = [np.argmax(merged.owners == index) for index in lost]
            triangles, owners = (
                np.vstack([triangles, merged.triangles[fillers]]),
                np.append(owners, lost),
            )
            if len(lost):
                message = f"nothing but one triangle is left of {counted(len(lost), 'part')}"
                finding = Finding(
                    kind="lost_parts", message=message, severity="warning", value=len(lost)
                )
                document.findings = [*document.findings, finding]
            _rewrite(document, merged, triangles, owners)
            document.findings = [
                *document.findings,
                *_measure(
                    merged.points,
                    merged.triangles,
                    triangles,
                    displacements,
                    wanted,
                    span.part(0.5, 1),
                ),
            ]
            return Asset(document, read_skins.read(document))


def _test_displacements(asset: Asset) -> Iterator[tuple[str, Floats]]:
    """Yields the name of each test pose or blend shape, and each vertex's displacement in it."""
    ranges, count = row_ranges(asset.meshes), sum(len(mesh.vertices) for mesh in asset.meshes)
    for axis in range(3 if asset.characters else 0):
        displacement = np.zeros((count, 3), np.float32)
        for character in asset.characters:
            bends = _TEST_BEND * np.eye(3)[axis] * character.skeleton.deform[:, None]
            matrices = character.skeleton.skinning_matrices(Pose(rotations.from_vector(bends)))
            for row, mesh, weights in zip(
                character._rows, character.meshes, character.weights, strict=True
            ):
                displacement[ranges[row]] = skin(mesh.vertices, weights, matrices) - mesh.vertices
        yield f"with its joints bent about {'XYZ'[axis]}", displacement
    for name in dict.fromkeys(name for shapes in asset.shapes for name in shapes.names):
        yield (
            f"in {name!r}",
            np.vstack(
                [
                    s.deltas(name) if name in s.names else np.zeros(s.vertices.shape, np.float32)
                    for s in asset.shapes
                ]
            ),
        )


def _merge_meshes(document: Document, asset: Asset) -> _MergedMesh:
    primitives, triangles = [], []
    for part, rows in zip(asset._contents.parts, row_ranges(asset.meshes), strict=True):
        for primitive in part.primitives(document):
            if len(
                local_triangles := read_skins.triangles(document, primitive, rows.stop - rows.start)
            ):
                primitives.append((primitive, rows))
                triangles.append(local_triangles + rows.start)
    owners = np.repeat(np.arange(len(triangles), dtype=np.int32), list(map(len, triangles)))
    return _MergedMesh(join(asset.meshes)[0], np.vstack(triangles), primitives, owners)


def _simplify(
    document: Document, merged: _MergedMesh, displacements: list[Floats], faces: int
) -> tuple[Indices, Indices]:
    """Returns the simplified triangles, and the index of each one's primitive.

    Each primitive gets vertices of its own, so that a triangle stays within one primitive.
    """
    keys, corners = np.unique(
        merged.owners[:, None].astype(np.int64) * len(merged.points) + merged.triangles,
        return_inverse=True,
    )
    owners, vertices = np.divmod(keys, len(merged.points))
    size = np.ptp(merged.points, axis=0).max() or 1
    points = ((merged.points[vertices] - merged.points.min(axis=0)) / size).astype(np.float32)
    normals, uvs = (
        _attribute(document, merged, name, width)[vertices]
        for name, width in (("NORMAL", 3), ("TEXCOORD_0", 2))
    )
    movement = _principal_components(displacements, len(merged.points))[vertices] / size
    attributes = np.hstack(
        [_NORMAL_WEIGHT * normals, _UV_WEIGHT * uvs, _DISPLACEMENT_WEIGHT * movement]
    ).astype(np.float32)

    peaks = _peaks(
        owners, (np.linalg.norm(displacement[vertices], axis=1) for displacement in displacements)
    )
    # No peak is locked if locking them all would leave too few faces for the rest of the mesh.
    peaks &= peaks.sum() < faces / 5

    # Hard edges are seams too. They are given up only if they keep the count far above `faces`.
    for seams in ((normals, uvs), (uvs,)):
        weld_keys = np.column_stack([owners, points, *seams, movement.round(6)]) + 0.0
        _, first, remap = np.unique(weld_keys, axis=0, return_index=True, return_inverse=True)
        indices = remap.ravel()[corners.ravel()].astype(np.uint32)
        locked = np.bincount(remap.ravel(), peaks) > 0
        kept = _collapse(indices, points[first], attributes[first], locked, faces)
        if len(kept) <= 3.3 * faces:
            break
        if len(seams) == 2 and normals.any():
            document.findings = [
                *document.findings,
                Finding(
                    kind="hard_edges", message="hard edges were given up, to come nearer the count"
                ),
            ]
    remaining = first[kept].reshape(-1, 3)
    return vertices[remaining].astype(np.int32), owners[remaining[:, 0]].astype(np.int32)


def _peaks(owners: NDArray[Any], lengths: Iterable[Floats]) -> Bools:
    """Marks the vertex of each primitive that each displacement moves farthest.

    Those vertices are locked, so that an eye still shuts.
    """
    peaks, starts = np.zeros(len(owners), bool), np.flatnonzero(np.diff(owners, prepend=-1))
    for length in lengths:
        for start, in_primitive in zip(starts, np.split(length, starts[1:]), strict=True):
            peaks[start + in_primitive.argmax()] |= in_primitive.max() > 0
    return peaks


def _collapse(
    indices: NDArray[np.uint32], points: Floats, attributes: Floats, locked: Bools, faces: int
) -> NDArray[np.uint32]:
    package = library("meshoptimizer", '"meshoptimizer>=0.2.30a0"', "decimation")
    kept, width = np.empty_like(indices), attributes.shape[1]
    # The package passes these sizes to ctypes with no argument types declared.
    sizes = map(c_size_t, (len(indices), len(points), 12, 4 * width, width))
    count = package.simplify_with_attributes(
        kept,
        indices,
        points,
        attributes,
        np.ones(width, np.float32),
        *sizes,
        vertex_lock=locked,
        target_index_count=c_size_t(min(3 * faces, len(indices))),
        target_error=c_float(1e9),
    )
    return kept[:count]


def _attribute(document: Document, merged: _MergedMesh, name: str, width: int) -> Doubles:
    values = np.zeros((len(merged.points), width))
    for primitive, rows in merged.primitives:
        if name in primitive["attributes"]:
            values[rows] = np.nan_to_num(
                accessors.read(document, primitive["attributes"][name], width)
            )
    return values


def _principal_components(displacements: list[Floats], count: int) -> Doubles:
    """Returns each vertex's displacements, projected onto their leading principal components."""
    if not displacements:
        return np.zeros((count, 0))
    table = np.hstack(displacements)
    axes = np.linalg.eigh((table.T @ table).astype(float))[1][:, -_MODES:]
    modes: Doubles = table @ axes
    return modes


def _rewrite(document: Document, merged: _MergedMesh, triangles: Indices, owners: Indices) -> None:
    dead = set()
    for index, (primitive, rows) in enumerate(merged.primitives):
        kept = triangles[owners == index]
        used, corners = np.unique(kept - rows.start, return_inverse=True)
        for table in (primitive["attributes"], *primitive.get("targets", [])):
            for name, old in table.items():
                values, normalized = (
                    accessors.read(document, old, raw=True)[used],
                    bool(document.item("accessors", old).get("normalized")),
                )
                table[name] = accessors.add(
                    document,
                    values,
                    target=accessors.VERTEX_DATA,
                    normalized=normalized,
                    bounds=name == "POSITION",
                    sparse=table is not primitive["attributes"],
                )
                dead.add(old)
        dead |= {primitive["indices"]} if "indices" in primitive else set()
        # An outline is pairs of the old vertices, whose edges are gone.
        if outline := primitive.get("extensions", {}).pop("CESIUM_primitive_outline", None):
            dead |= {outline["indices"]} if "indices" in outline else set()
        indices: NDArray[Any] = corners.reshape(-1, 1).astype("<u2" if len(used) < 2**16 else "<u4")
        primitive.update(
            indices=accessors.add(document, indices, target=accessors.INDEX_DATA), mode=4
        )
    prune.remove_accessors(document, dead)


def _measure(
    points: Doubles,
    before: Indices,
    after: Indices,
    displacements: dict[str, Floats],
    wanted: int,
    span: Progress,
) -> Iterator[Finding]:
    if len(after) > 1.1 * wanted:
        message = f"its seams and edges leave {len(after):,} faces, not {wanted:,}"
        yield Finding(kind="too_many_faces", message=message, severity="warning", value=len(after))
    used, distances = np.unique(before), {}
    poses = {"at rest": np.zeros(points.shape, np.float32), **displacements}
    for name, displacement in span.over(poses.items()):
        measured = used[displacement[used].any(axis=1)] if name != "at rest" else used
        distances[name] = np.zeros(len(measured))
        _core.measure_gaps(
            Mesh(points + displacement, after)._arrays,
            (points + displacement)[measured],
            distances[name],
        )
    worst = max(distances, key=lambda name: distances[name].max(initial=0))
    largest, mean = float(distances[worst].max()), np.concatenate(list(distances.values())).mean()
    size = np.linalg.norm(np.ptp(points, axis=0)) or 1
    message = (
        f"the posed error is {mean:.2g} units on average, and at most {largest:.2g} "
        f"({largest / size:.2%} of its size), {worst}"
    )
    yield Finding(kind="posed_error", message=message, value=largest)
