"""Levels of detail, by meshoptimizer.

It collapses edges onto vertices that are there, so those that are left keep their very weights,
shapes and UVs. It is shown how the vertices move, so that it keeps the edges of lids and joints.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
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
from osteo._base.report import Finding
from osteo._base.words import counted
from osteo._errors import InputError
from osteo._model.mesh import Mesh, join, row_ranges
from osteo._model.pose import Pose
from osteo._model.skinning import skin
from osteo.io._asset import Asset
from osteo.io._gltf import accessors, prune, read_skins
from osteo.io._gltf.document import Document, Json, expecting_gltf

_MODES = 20  # Of movement; the library takes 32 numbers for a vertex.
_TEST_BEND = np.radians(20)
_MOVEMENT, _NORMALS, _UVS = 10.0, 0.15, 0.1  # How much each counts.
_SHAPES = 4.0  # Beside joints: faces are looked at closely.


@dataclass(frozen=True)
class _Whole:
    """All the meshes end to end."""

    points: Doubles
    triangles: Indices
    primitives: list[tuple[Json, slice]]  # With the rows of its vertices.
    owners: Indices  # By triangle, among those.


def decimate(asset: Asset, *, faces: int) -> Asset:
    """A new asset with that many triangles in all, or as few as its seams allow.

    UV seams and materials stay where they are. Its report has "posed_error": the farthest that a
    vertex of the original is from it, at rest, with its joints bent, and with each shape at 1.
    """
    wanted = expect.positive_count("faces", faces)
    source = expect.instance("asset", asset, Asset)._as_saved()
    if not sum(len(mesh.triangles) for mesh in source.meshes):
        raise InputError(f"{source._document.path}: it has no faces")
    moves = dict(_test_moves(source))
    seen = [move * (_SHAPES if name.startswith("in ") else 1) for name, move in moves.items()]
    document = source._document.copy()
    with blaming(document.path), expecting_gltf():
        whole = _gather(document, source)
        triangles, owners = _simplify(document, whole, seen, wanted)
        lost = np.setdiff1d(whole.owners, owners)  # A primitive may not be empty.
        spare = [np.argmax(whole.owners == index) for index in lost]
        triangles, owners = np.vstack([triangles, whole.triangles[spare]]), np.append(owners, lost)
        if len(lost):
            message = f"nothing but one triangle is left of {counted(len(lost), 'part')}"
            gone = Finding(kind="lost_parts", message=message, severity="warning", value=len(lost))
            document.findings = [*document.findings, gone]
        _rewrite(document, whole, triangles, owners)
        document.findings = [
            *document.findings,
            *_measure(whole.points, whole.triangles, triangles, moves, wanted),
        ]
        return Asset(document, read_skins.read(document))


def _test_moves(asset: Asset) -> Iterator[tuple[str, Floats]]:
    """By name, how far each vertex goes."""
    ranges, count = row_ranges(asset.meshes), sum(len(mesh.vertices) for mesh in asset.meshes)
    for axis in range(3 if asset.characters else 0):
        move = np.zeros((count, 3), np.float32)
        for character in asset.characters:
            bends = _TEST_BEND * np.eye(3)[axis] * character.skeleton.deform[:, None]
            matrices = character.skeleton.skinning_matrices(Pose(rotations.from_vector(bends)))
            for row, mesh, weights in zip(
                character._rows, character.meshes, character.weights, strict=True
            ):
                move[ranges[row]] = skin(mesh.vertices, weights, matrices) - mesh.vertices
        yield f"with its joints bent about {'XYZ'[axis]}", move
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


def _gather(document: Document, asset: Asset) -> _Whole:
    primitives, triangles = [], []
    for part, rows in zip(asset._contents.parts, row_ranges(asset.meshes), strict=True):
        for primitive in part.primitives(document):
            if len(own := read_skins.triangles(document, primitive, rows.stop - rows.start)):
                primitives.append((primitive, rows))
                triangles.append(own + rows.start)
    owners = np.repeat(np.arange(len(triangles), dtype=np.int32), list(map(len, triangles)))
    return _Whole(join(asset.meshes)[0], np.vstack(triangles), primitives, owners)


def _simplify(
    document: Document, whole: _Whole, moves: list[Floats], faces: int
) -> tuple[Indices, Indices]:
    """Each primitive gets vertices of its own, so that a triangle stays within one."""
    keys, corners = np.unique(
        whole.owners[:, None].astype(np.int64) * len(whole.points) + whole.triangles,
        return_inverse=True,
    )
    owners, vertices = np.divmod(keys, len(whole.points))
    size = np.ptp(whole.points, axis=0).max() or 1
    points = ((whole.points[vertices] - whole.points.min(axis=0)) / size).astype(np.float32)
    normals, uvs = (
        _attribute(document, whole, name, width)[vertices]
        for name, width in (("NORMAL", 3), ("TEXCOORD_0", 2))
    )
    movement = _main_modes(moves, len(whole.points))[vertices] / size
    attributes = np.hstack([_NORMALS * normals, _UVS * uvs, _MOVEMENT * movement]).astype(
        np.float32
    )

    peaks = _peaks(owners, (np.linalg.norm(move[vertices], axis=1) for move in moves))
    peaks &= peaks.sum() < faces / 5  # Or they would leave too little for the rest.

    # Hard edges are seams too. They are given up only if they keep the count far off.
    for seams in ((normals, uvs), (uvs,)):
        signs = np.column_stack([owners, points, *seams, movement.round(6)]) + 0.0
        _, first, same = np.unique(signs, axis=0, return_index=True, return_inverse=True)
        indices = same.ravel()[corners.ravel()].astype(np.uint32)
        locked = np.bincount(same.ravel(), peaks) > 0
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
    left = first[kept].reshape(-1, 3)
    return vertices[left].astype(np.int32), owners[left[:, 0]].astype(np.int32)


def _peaks(owners: NDArray[Any], lengths: Iterable[Floats]) -> Bools:
    """In each primitive, the vertex that each move takes farthest: so that an eye still shuts."""
    peaks, starts = np.zeros(len(owners), bool), np.flatnonzero(np.diff(owners, prepend=-1))
    for length in lengths:
        for start, own in zip(starts, np.split(length, starts[1:]), strict=True):
            peaks[start + own.argmax()] |= own.max() > 0
    return peaks


def _collapse(
    indices: NDArray[np.uint32], points: Floats, attributes: Floats, locked: Bools, faces: int
) -> NDArray[np.uint32]:
    package = library("meshoptimizer", '"meshoptimizer>=0.2.30a0"', "decimation")
    kept, width = np.empty_like(indices), attributes.shape[1]
    # It hands these to ctypes with no types declared.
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


def _attribute(document: Document, whole: _Whole, name: str, width: int) -> Doubles:
    values = np.zeros((len(whole.points), width))
    for primitive, rows in whole.primitives:
        if name in primitive["attributes"]:
            values[rows] = np.nan_to_num(
                accessors.read(document, primitive["attributes"][name], width)
            )
    return values


def _main_modes(moves: list[Floats], count: int) -> Doubles:
    """A few numbers for each vertex, which differ as its moves do."""
    if not moves:
        return np.zeros((count, 0))
    table = np.hstack(moves)
    axes = np.linalg.eigh((table.T @ table).astype(float))[1][:, -_MODES:]
    modes: Doubles = table @ axes
    return modes


def _rewrite(document: Document, whole: _Whole, triangles: Indices, owners: Indices) -> None:
    dead = set()
    for index, (primitive, rows) in enumerate(whole.primitives):
        own = triangles[owners == index]
        used, corners = np.unique(own - rows.start, return_inverse=True)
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
        indices: NDArray[Any] = corners.reshape(-1, 1).astype("<u2" if len(used) < 2**16 else "<u4")
        primitive.update(
            indices=accessors.add(document, indices, target=accessors.INDEX_DATA), mode=4
        )
    prune.remove_accessors(document, dead)


def _measure(
    points: Doubles,
    before: Indices,
    after: Indices,
    moves: dict[str, Floats],
    wanted: int,
) -> Iterator[Finding]:
    if len(after) > 1.1 * wanted:
        message = f"its seams and edges leave {len(after):,} faces, not {wanted:,}"
        yield Finding(kind="too_many_faces", message=message, severity="warning", value=len(after))
    used, gaps = np.unique(before), {}
    for name, move in {"at rest": np.zeros(points.shape, np.float32), **moves}.items():
        near = used[move[used].any(axis=1)] if name != "at rest" else used
        gaps[name] = np.zeros(len(near))
        _core.measure_gaps(Mesh(points + move, after)._arrays, (points + move)[near], gaps[name])
    worst = max(gaps, key=lambda name: gaps[name].max(initial=0))
    most, mean = float(gaps[worst].max()), np.concatenate(list(gaps.values())).mean()
    size = np.linalg.norm(np.ptp(points, axis=0)) or 1
    message = (
        f"the posed error is {mean:.2g} units on average, and at most {most:.2g} "
        f"({most / size:.2%} of its size), {worst}"
    )
    yield Finding(kind="posed_error", message=message, value=most)
