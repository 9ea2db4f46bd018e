"""Writes skin weights in the layout of Maya's `deformerWeights`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from osteo._base import arrays, expect, formats
from osteo._base.arrays import Doubles
from osteo._base.files import write_atomically
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined
from osteo._model.weights import Weights
from osteo.io._maya.names import JointNames
from osteo.io._maya.syntax import ROOT

_IDENTITY = np.eye(4).ravel().tolist()
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Part:
    """A mesh to write. Parts of one skeleton that share a name become one shape."""

    name: str
    mesh: Mesh
    weights: Weights
    skeleton: Skeleton


@dataclass(frozen=True)
class _Element:
    """A shape or a joint's layer: its fields, and its points as indices and spelt numbers."""

    fields: Mapping[str, Any]
    indices: list[int]
    values: list[str]


def save_weights(
    path: str | os.PathLike[str],
    mesh: Mesh | Sequence[Mesh],
    weights: Weights | Sequence[Weights],
    skeleton: Skeleton,
    *,
    shape: str | Sequence[str] | None = None,
    scale: float = 1.0,
) -> None:
    """Writes skin weights as the JSON or XML of Maya's `deformerWeights`, whole or not at all.

    Args:
        path: The file to write, which ends in .json or .xml. Missing folders are made.
        mesh: The mesh at rest, which needs no faces; or a sequence of meshes.
        weights: The weights of each mesh.
        skeleton: The skeleton. Each joint that deforms or has weight is written under its name,
            or under a DAG path if another has that name too.
        shape: The name of each mesh's shape. Meshes with the same name are written as one.
            Default: "meshShape1" and so on.
        scale: The factor on the positions: 100 turns metres into Maya's centimetres.

    Raises:
        InputError: The path has another ending, or the weights do not fit the mesh or skeleton.
        OsteoError: The file cannot be written.
    """
    target, joined = expect.path("path", path), Joined(weights, mesh, skeleton)
    count, factor = len(joined.meshes), arrays.number("scale", scale, 1e-9, 1e9)
    names = (
        [f"meshShape{n + 1}" for n in range(count)]
        if shape is None
        else expect.names("shape", shape)
    )
    if len(names) != count:
        raise InputError(f"shape must have a name for each of {count} meshes, not {len(names)}")
    parts = [Part(*own, skeleton) for own in zip(names, joined.meshes, joined.parts, strict=True)]
    write_parts(target, parts, factor)


def write_parts(path: Path, parts: Sequence[Part], scale: float) -> None:
    if path.suffix.lower() not in formats.WEIGHT_FILES:
        raise InputError(f"{path}: the name of a weight file must end in .json or .xml")
    groups: dict[tuple[str, int], list[Part]] = {}
    for part in parts:
        groups.setdefault((part.name, id(part.skeleton)), []).append(part)
    shapes: dict[str, _Element] = {}
    layers: list[_Element] = []
    for number, ((name, _), group) in enumerate(groups.items(), 1):
        while name in shapes:
            name += "_"
        shapes[name] = _shape(name, np.concatenate([part.mesh.vertices for part in group]) * scale)
        layers += _layers(name, f"skinCluster{number}", group)
    spell = _as_xml if path.suffix.lower() == ".xml" else _as_json
    pieces = spell(path.name, list(shapes.values()), layers)
    write_atomically(path, (piece.encode() for piece in pieces))


def _shape(name: str, points: Doubles) -> _Element:
    count = len(points)
    fields = {"name": name, "group": 0, "stride": 3, "size": count, "max": count}
    values = [f"{x!r} {y!r} {z!r}" for x, y, z in _rounded(points).tolist()]
    return _Element(fields, list(range(count)), values)


def _rounded(points: Doubles) -> Doubles:
    """Rounds to nine digits of the largest coordinate, which keeps the file short."""
    return points.round(8 - int(np.log10(max(np.abs(points).max(initial=0), 1e-30)) // 1))


def _layers(shape: str, deformer: str, group: list[Part]) -> Iterator[_Element]:
    skeleton = group[0].skeleton
    joints, values = Joined([part.weights for part in group]).arrays[:2]
    rows, slots = np.nonzero(values)
    joints, shares = joints[rows, slots], values[rows, slots].astype(float).round(9)
    sizes = np.bincount(joints, minlength=len(skeleton))
    entries = np.split(np.argsort(joints, kind="stable"), np.cumsum(sizes)[:-1])
    layer = 0
    for joint, (name, own) in enumerate(
        zip(JointNames(skeleton).spellings(), entries, strict=True)
    ):
        if name is None and len(own):
            raise InputError(
                f"several joints are named {skeleton.names[joint]!r}, and their parents' names do "
                "not tell them apart; rename one"
            )
        if name is not None and (len(own) or skeleton.deform[joint]):
            indices = rows[own].tolist()
            fields = {"deformer": deformer, "source": name, "shape": shape, "layer": layer}
            counts = {"defaultValue": 0.0, "size": len(indices), "max": max(indices, default=0)}
            yield _Element(fields | counts, indices, list(map(repr, shares[own].tolist())))
            layer += 1


def _deformers(layers: list[_Element]) -> list[dict[str, Any]]:
    names = dict.fromkeys(layer.fields["deformer"] for layer in layers)
    return [{"name": name, "type": "skinCluster"} for name in names]


def _as_json(file_name: str, shapes: list[_Element], layers: list[_Element]) -> Iterator[str]:
    header = json.dumps({"fileName": file_name, "worldMatrix": _IDENTITY})
    deformers = json.dumps([fields | {"attributes": []} for fields in _deformers(layers)])
    yield f'{{"{ROOT}": {{\n  "headerInfo": {header},\n  "deformers": {deformers}'
    for key, elements in (("shapes", shapes), ("weights", layers)):
        yield f',\n  "{key}": ['
        for place, element in enumerate(elements):
            values = element.values
            if key == "shapes":
                values = [f"[{value.replace(' ', ', ')}]" for value in values]
            yield f'{"," * (place > 0)}\n    {json.dumps(element.fields)[:-1]}, "points": ['
            yield ",".join(
                f'\n      {{"index": {index}, "value": {value}}}'
                for index, value in zip(element.indices, values, strict=True)
            )
            yield "\n    ]}"
        yield "\n  ]"
    yield "\n}}\n"


def _as_xml(file_name: str, shapes: list[_Element], layers: list[_Element]) -> Iterator[str]:
    header = {"fileName": file_name, "worldMatrix": " ".join(f"{x:f}" for x in _IDENTITY)}
    yield f'<?xml version="1.0"?>\n<{ROOT}>\n  <headerInfo {_attributes(header)}/>\n'
    for tag, elements in (("shape", shapes), ("weights", layers)):
        for element in elements:
            yield f"  <{tag} {_attributes(element.fields)}>\n"
            yield "".join(
                f'    <point index="{index}" value="{value}"/>\n'
                for index, value in zip(element.indices, element.values, strict=True)
            )
            yield f"  </{tag}>\n"
    yield f"</{ROOT}>\n"


def _attributes(fields: Mapping[str, Any]) -> str:
    spelt = {key: escape(_NOT_IN_XML.sub("_", str(value))) for key, value in fields.items()}
    return " ".join(f'{key}="{value}"' for key, value in spelt.items())
