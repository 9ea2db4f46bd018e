"""Chooses the skinClusters among a weight file's records, and checks their numbers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles, Indices
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._errors import InputError
from osteo.io._maya.names import leaf
from osteo.io._maya.syntax import Record, read_records

MOST_WEIGHTS = 1 << 26
_MOST_VERTICES = 1 << 24
_MOST_SHAPES = 1000
_LARGEST = 1e15
_ROUNDING = 1e-3  # A weight may be this far below 0, and then counts as 0.
_BASE_LAYER = "baseLayer"  # A deformer's own mask, or a skinCluster's dual-quaternion blend.


@dataclass(frozen=True)
class Skin:
    """One skinCluster on one shape. `rows`, `layers` and `values` list its weights above 0."""

    shape: str
    count: int
    points: Doubles | None
    sources: list[str]  # By layer, the name of its joint.
    rows: Indices
    layers: Indices
    values: Doubles


@dataclass(frozen=True)
class WeightFile:
    skins: list[Skin]
    world: Doubles  # The (4, 4) `worldMatrix`, made to act on column vectors.
    findings: list[Finding]


def read_file(path: Path, shape: str | None, deformer: str | None, mesh_size: int) -> WeightFile:
    """Reads one skin for each shape, or only for the `shape` and the `deformer` that are named.

    `mesh_size` is the vertex count of a skin that has a default weight and does not give its own.
    """
    records = read_records(path)
    groups: dict[tuple[str, str], list[Record]] = {}
    for layer in records["weights"]:
        groups.setdefault((layer.text("shape"), layer.text("deformer")), []).append(layer)
    if not groups:
        raise InputError("it has no weights")
    for place, (noun, wanted) in enumerate((("shape", shape), ("deformer", deformer))):
        if wanted is not None:
            chosen = _named(noun, wanted, [key[place] for key in groups])
            groups = {key: layers for key, layers in groups.items() if key[place] in chosen}
    types = {record.text("name"): record.text("type") for record in records["deformer"]}
    skinning, findings = _one_skin_per_shape(groups, types)
    if len(skinning) > _MOST_SHAPES:
        raise InputError(f"it has {len(skinning):,} shapes, and the limit is {_MOST_SHAPES:,}")

    shapes, budget, skins = {r.text("name"): r for r in records["shape"]}, _Budget(), []
    for name, layers in skinning.items():
        record = shapes.get(name) or _shape_by_leaf(name, shapes, is_alone=len(skinning) == 1)
        skins.append(_skin(name, record, layers, mesh_size, budget))
    return WeightFile(skins, _world_matrix(records["headerInfo"]), findings)


def _shape_by_leaf(name: str, shapes: dict[str, Record], *, is_alone: bool) -> Record:
    """Returns the shape for weights whose `shape` is no shape's exact name."""
    if not shapes or (is_alone and len(shapes) == 1):
        return next(iter(shapes.values()), Record({}))
    if len(found := [own for own in shapes if leaf(own) == leaf(name)]) != 1:
        raise InputError(f"it has weights for {name!r}, but its shapes are {listed(list(shapes))}")
    return shapes[found[0]]


def _named(noun: str, wanted: str, names: Sequence[str]) -> set[str]:
    if found := {wanted} & set(names) or {name for name in names if leaf(name) == leaf(wanted)}:
        return found
    raise InputError(f"it has no {noun} {wanted!r}, only {listed(list(dict.fromkeys(names)))}")


def _one_skin_per_shape(
    groups: dict[tuple[str, str], list[Record]], types: dict[str, str]
) -> tuple[dict[str, list[Record]], list[Finding]]:
    """Returns the joints' layers by shape, and findings about the deformers that are left out."""
    skins: dict[str, list[Record]] = {}
    others, further = [], []
    # Maya gives the types only if attributes are exported. Without them, a skinCluster is known by
    # its name, or by a default weight that is not the 1 of clusters and blend shapes.
    for (shape, name), layers in sorted(
        groups.items(), key=lambda i: "skin" not in i[0][1].lower()
    ):
        joints = [layer for layer in layers if layer.text("source") != _BASE_LAYER]
        likely = "skin" in name.lower() or any(_default(layer) != 1 for layer in joints)
        if not joints or not (types[name] == "skinCluster" if types.get(name) else likely):
            others.append(name)
        elif skins.setdefault(shape, joints) is not joints:
            further.append(name)
    if not skins:
        raise InputError(f"it has no skinCluster's weights, only those of {listed(others)}")
    findings = []
    if further:
        message = f"a shape has several skinClusters: the first is read, and not {listed(further)}"
        findings.append(Finding(kind="several_skins", message=message, severity="warning"))
    if others:
        message = f"the weights of {listed(others)} are not a skinCluster's, and are left out"
        findings.append(Finding(kind="other_deformers", message=message))
    return {shape: skins[shape] for shape, _ in groups if shape in skins}, findings


class _Budget:
    """Counts what a file asks for, before the memory for it is taken."""

    def __init__(self) -> None:
        self._totals = {"vertices": 0, "weights": 0}

    def spend(self, noun: str, count: int) -> None:
        self._totals[noun] += count
        if self._totals[noun] > (most := MOST_WEIGHTS if noun == "weights" else _MOST_VERTICES):
            raise InputError(f"it has over {most:,} {noun}, the limit")


def _skin(name: str, shape: Record, layers: list[Record], mesh_size: int, budget: _Budget) -> Skin:
    label = f"shape {name!r}"
    declared = int(_numbers(f"the size of {label}", [shape.fields.get("size", 0)])[0])
    budget.spend("vertices", max(declared, len(shape.indices)))
    ids, points = _indices(label, shape), None
    listed_ids = [_indices(f"joint {layer.text('source')!r}", layer) for layer in layers]
    if len(ids):
        order = np.argsort(ids)
        ids, points = ids[order], _positions(label, shape.values)[order]
    elif declared > 0:
        ids = np.arange(declared, dtype=np.int32)
    else:
        count = max(int(own.max(initial=-1)) + 1 for own in listed_ids)
        count = max(count, mesh_size) if any(_default(layer) > 0 for layer in layers) else count
        budget.spend("vertices", count)
        ids = np.arange(count, dtype=np.int32)

    budget.spend("weights", sum(len(ids) if _default(r) > 0 else len(r.indices) for r in layers))
    columns = [_column(layer, own, ids) for layer, own in zip(layers, listed_ids, strict=True)]
    rows, values = (np.concatenate(parts) for parts in zip(*columns, strict=True))
    owners = np.repeat(np.arange(len(layers), dtype=np.int32), [len(own) for own, _ in columns])
    sources = [layer.text("source") for layer in layers]
    return Skin(name, len(ids), points, sources, rows, owners, values)


def _column(layer: Record, indices: Indices, ids: Indices) -> tuple[Indices, Doubles]:
    """Returns the rows and the values of a joint's weights. `ids` has each row's vertex index."""
    label = f"joint {layer.text('source')!r}"
    values = _numbers(f"a weight of {label}", layer.values)
    if values.min(initial=0) < -_ROUNDING:
        raise InputError(f"{label} has a negative weight on vertex {indices[values.argmin()]}")
    rows = np.searchsorted(ids, indices).astype(np.int32)
    if len(strays := indices[ids[np.minimum(rows, len(ids) - 1)] != indices]):
        raise InputError(f"{label} has a weight on vertex {strays[0]}, which its shape lacks")
    # A default of -1 is how Maya is told to list every weight.
    if (default := _default(layer)) > 0:
        dense = np.full(len(ids), default)
        dense[rows] = values
        rows, values = np.arange(len(ids), dtype=np.int32), dense
    return rows[values > 0], values[values > 0]


def _default(layer: Record) -> float:
    label = f"the defaultValue of {layer.text('source')!r}"
    return float(_numbers(label, [layer.fields.get("defaultValue", 0)])[0])


def _indices(label: str, record: Record) -> Indices:
    given = _numbers(f"an index of {label}", record.indices)
    if len(wrong := given[(given < 0) | (given >= _MOST_VERTICES) | (given % 1 != 0)]):
        raise InputError(
            f"{label} has the index {wrong[0]:.15g}, not a whole number from 0 to the limit of "
            f"{_MOST_VERTICES - 1:,}"
        )
    ordered = np.sort(given)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise InputError(f"{label} lists vertex {repeated[0]:.0f} twice")
    return given.astype(np.int32)


def _positions(label: str, values: list[Any]) -> Doubles:
    rows = [value.split() if isinstance(value, str) else value for value in values]
    if not all(isinstance(row, list) and len(row) == 3 for row in rows):
        raise InputError(f"{label} has a point that is not three numbers")
    return _numbers(f"a coordinate of {label}", [x for row in rows for x in row]).reshape(-1, 3)


def _world_matrix(headers: list[Record]) -> Doubles:
    given = headers[0].fields.get("worldMatrix") if headers else None
    if not (words := given.split() if isinstance(given, str) else given):
        return np.eye(4)
    if not isinstance(words, list) or len(words) != 16:
        raise InputError("its worldMatrix is not 16 numbers")
    return _numbers("an entry of its worldMatrix", words).reshape(4, 4).T


def _numbers(label: str, words: list[Any]) -> Doubles:
    """Converts JSON's numbers or XML's strings, and names the first that is no usable number."""
    with suppress(ValueError, TypeError, OverflowError):
        numbers = np.fromiter(map(float, words), float, len(words))
        if (np.abs(numbers) <= _LARGEST).all():
            return numbers
    wrong = next(word for word in words if not _is_number(word))
    raise InputError(f"{label} is {wrong!r:.40}, not a number within the limit of {_LARGEST:g}")


def _is_number(word: Any) -> bool:
    with suppress(ValueError, TypeError, OverflowError):
        return abs(float(word)) <= _LARGEST
    return False
