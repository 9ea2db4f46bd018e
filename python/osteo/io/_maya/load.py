"""Loads a `deformerWeights` file onto meshes and their skeleton."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import overload

import numpy as np

from osteo._base import expect
from osteo._base.arrays import Doubles, Indices
from osteo._base.files import blaming
from osteo._base.report import Finding, Report, about_vertices
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights, unweighted_findings
from osteo.io._maya.names import JointNames, leaf
from osteo.io._maya.skins import MOST_WEIGHTS, Skin, read_file
from osteo.io._maya.vertices import Match, match_vertices

_ROUNDED_SUM = 0.02  # Maya writes three decimals by default, so its sums miss 1 a little.


@overload
def load_weights(
    path: str | os.PathLike[str],
    mesh: Mesh,
    skeleton: Skeleton,
    *,
    shape: str | None = None,
    deformer: str | None = None,
    rename: Mapping[str, int | str] | None = None,
) -> Weights: ...
@overload
def load_weights(
    path: str | os.PathLike[str],
    mesh: Sequence[Mesh],
    skeleton: Skeleton,
    *,
    shape: str | None = None,
    deformer: str | None = None,
    rename: Mapping[str, int | str] | None = None,
) -> list[Weights]: ...
def load_weights(
    path: str | os.PathLike[str],
    mesh: Mesh | Sequence[Mesh],
    skeleton: Skeleton,
    *,
    shape: str | None = None,
    deformer: str | None = None,
    rename: Mapping[str, int | str] | None = None,
) -> Weights | list[Weights]:
    """Reads skin weights from the JSON or XML of Maya's `deformerWeights`.

    Joints are matched by name, past namespaces and DAG paths. Vertices are matched by position, so
    their order, seams, units and up axis may differ. The weights' report names every guess.

    Args:
        path: The file to read.
        mesh: The mesh at rest, which needs no faces; or a sequence of meshes. A vertex that the
            file has nothing for gets no weight.
        skeleton: The skeleton. The weight of a joint that it lacks goes to the vertex's others.
        shape: The one shape of the file to read. Default: whichever fits each mesh.
        deformer: The one skinCluster to read. Default: the first of each shape.
        rename: By a joint's name in the file, the joint of the skeleton that takes its weight.

    Returns:
        The weights of the mesh, or a list with those of each mesh.

    Raises:
        InputError: The file is damaged or over a limit, is for another mesh or skeleton, or has a
            name that fits several joints.
    """
    source, meshes = expect.path("path", path), as_list(mesh)
    expect.instance("skeleton", skeleton, Skeleton)
    given = {} if rename is None else expect.by_name("rename", rename, "joints")
    renamed = {name: skeleton._index("rename", joint) for name, joint in given.items()}
    shape = None if shape is None else expect.text("shape", shape)
    deformer = None if deformer is None else expect.text("deformer", deformer)
    if not meshes:
        return []
    weights = load_onto(source, meshes, [Target(skeleton, renamed)] * len(meshes), shape, deformer)
    return weights[0] if isinstance(mesh, Mesh) else weights


class Target:
    """A skeleton that weights are loaded for, with the user's own pairs of names and joints."""

    def __init__(self, skeleton: Skeleton, renamed: Mapping[str, int]) -> None:
        self.skeleton, self._renamed, self._names = skeleton, renamed, JointNames(skeleton)

    def is_renamed(self, name: str) -> bool:
        return name in self._renamed or leaf(name) in self._renamed

    def joint(self, name: str) -> int:
        if self.is_renamed(name):
            return self._renamed[name if name in self._renamed else leaf(name)]
        return self._names.find(name)


def load_onto(
    path: Path,
    meshes: Sequence[Mesh],
    targets: Sequence[Target],
    shape: str | None,
    deformer: str | None,
) -> list[Weights]:
    """Returns the weights of each mesh, for the skeleton of the target at the same index."""
    with blaming(path):
        file = read_file(path, shape, deformer, len(meshes[0].vertices))
        matches = match_vertices(file, [mesh.vertices for mesh in meshes])
        findings = list(file.findings)
        used = {skin.shape for match in matches for skin in match.skins}
        if unused := [skin.shape for skin in file.skins if skin.shape not in used]:
            message = f"no mesh takes the file's weights for {listed(unused)}"
            findings.append(Finding(kind="unused_shapes", message=message))
        weights = [_weights(*pair, findings) for pair in zip(matches, targets, strict=True)]
        if not any(part.values.any() for part in weights):
            names = _weighted_names([skin for match in matches for skin in match.skins])
            raise InputError(
                f"the skeleton has none of its joints: it names {listed(names, 3)}, and the "
                f"skeleton has {listed(targets[0].skeleton.names, 3)}"
                if names
                else "its weights are all 0"
            )
        return weights


def _weighted_names(skins: Sequence[Skin]) -> list[str]:
    return list(dict.fromkeys(s.sources[layer] for s in skins for layer in np.unique(s.layers)))


def _weights(match: Match, target: Target, shared: list[Finding]) -> Weights:
    names = _weighted_names(match.skins)
    layers, values = _rows_of(match, {name: index for index, name in enumerate(names)})
    used = np.bincount(layers[values > 0], minlength=len(names)) > 0
    # The last entry serves the padding of a mesh that has no names at all.
    joint_of = np.array(
        [*(target.joint(n) if u else -1 for n, u in zip(names, used, strict=True)), -1]
    )
    joints, sums = joint_of[layers], values.sum(axis=1)

    findings = [*match.findings, *shared, *_merged_joints(names, joint_of, target)]
    missing = [n for n, u, joint in zip(names, used, joint_of, strict=False) if u and joint < 0]
    words = f"with weight on joints that the skeleton lacks, which is dropped: {listed(missing)}"
    dropped = (values * (joints < 0)).sum(axis=1) > 0
    findings += about_vertices("missing_joints", dropped, words, "warning")
    uneven = (np.abs(sums - 1) > _ROUNDED_SUM) & (sums > 0)
    findings += about_vertices("uneven_sums", uneven, "with weights that did not sum to 1")

    tidy = Weights(np.maximum(joints, 0), values * (joints >= 0), joint_count=len(target.skeleton))
    findings = sorted(
        [*findings, *unweighted_findings(tidy.values)], key=lambda f: f.severity == "note"
    )
    return Weights._adopt(tidy.joints, tidy.values, tidy.joint_count, Report(tuple(findings)))


def _rows_of(match: Match, index_of: Mapping[str, int]) -> tuple[Indices, Doubles]:
    """Returns the (vertices, k) names, as indices, and values that the file gives a mesh."""
    rows, names, values, start = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)], 0
    for skin in match.skins:
        rows.append(skin.rows + start)
        names.append(np.array([index_of.get(name, 0) for name in skin.sources])[skin.layers])
        values.append(skin.values)
        start += skin.count
    order = np.argsort(every_row := np.concatenate(rows), kind="stable")
    sizes = np.bincount(every_row, minlength=start + 1)  # Row -1 is the last, which is empty.
    firsts, own = (np.cumsum(sizes) - sizes)[match.rows], sizes[match.rows]
    width = max(int(own.max(initial=0)), 1)
    if len(own) * width > MOST_WEIGHTS:
        raise InputError(
            f"{len(own):,} vertices with up to {width:,} joints each make over {MOST_WEIGHTS:,} "
            "weights, the limit"
        )
    vertices, slots = np.nonzero(np.arange(width) < own[:, None])
    entries = order[firsts[vertices] + slots]
    table = np.zeros((len(own), width), np.int32), np.zeros((len(own), width))
    table[0][vertices, slots] = np.concatenate(names)[entries]
    table[1][vertices, slots] = np.concatenate(values)[entries]
    return table


def _merged_joints(names: list[str], joint_of: Indices, target: Target) -> list[Finding]:
    """Warns of names that came to the same joint though the user did not ask for that."""
    pairs = zip(names, joint_of.tolist(), strict=False)
    guessed = {name: joint for name, joint in pairs if joint >= 0 and not target.is_renamed(name)}
    counts = Counter(guessed.values())
    if not (merged := {name: joint for name, joint in guessed.items() if counts[joint] > 1}):
        return []
    message = f"{listed(list(merged))} share joints of the skeleton, so their weights are added"
    joints = np.unique(np.array(list(merged.values()), np.int32))
    return [Finding(kind="merged_joints", message=message, severity="warning", joints=joints)]
