"""Fits a character's weights to its skins, each of which may list only some of the joints."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from osteo._base.arrays import Indices
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights
from osteo.io._gltf.read_skins import Binding


def fit(binding: Binding, weights: list[Weights]) -> list[Weights]:
    """Returns each part's weights, with joints given as indices into its skin's `joints`."""
    skeleton, parts = binding.character.skeleton, binding.parts
    joints = [table.joints.copy() for table in weights]
    if len({frozenset(part.slots.tolist()) for part in parts}) > 1:
        _keep_seams_closed(binding, weights, joints)
    fitted = []
    for part, part_joints, table in zip(parts, joints, weights, strict=True):
        slots = np.zeros(len(skeleton), np.int32)
        slots[part.slots] = np.arange(len(part.slots))
        fitted.append(Weights(slots[_substitutes(skeleton, part.slots)[part_joints]], table.values))
    return fitted


def _substitutes(skeleton: Skeleton, allowed: Iterable[int]) -> Indices:
    """Returns each joint's substitute among the allowed joints.

    That is the joint itself, or else its nearest allowed ancestor, or else the allowed joint whose
    head is nearest.
    """
    choices = {int(joint) for joint in allowed}
    listed = sorted(choices)
    substitutes = np.arange(len(skeleton), dtype=np.int32)
    for joint in set(range(len(skeleton))) - choices:
        other = joint
        while other >= 0 and other not in choices:
            other = int(skeleton.parents[other])
        distances = np.linalg.norm(skeleton.heads[listed] - skeleton.heads[joint], axis=1)
        substitutes[joint] = other if other >= 0 else listed[distances.argmin()]
    return substitutes


def _keep_seams_closed(binding: Binding, weights: list[Weights], joints: list[Indices]) -> None:
    """Changes `joints` where parts meet, to use only the joints that all their skins have."""
    meshes, parts = binding.character.meshes, binding.parts
    size = np.linalg.norm(np.ptp(np.vstack([mesh.vertices for mesh in meshes]), axis=0))
    # Welded vertices have bit-identical weights, so their positions need only match roughly.
    welded: dict[bytes, list[tuple[int, int]]] = {}
    for index, (mesh, table) in enumerate(zip(meshes, weights, strict=True)):
        if seams := table.report.find("welded_vertices"):
            cells = np.floor(mesh.vertices / (1e-3 * size or 1) + 0.37)
            for v in seams.vertices.tolist():
                key = cells[v].tobytes() + table.joints[v].tobytes() + table.values[v].tobytes()
                welded.setdefault(key, []).append((index, v))

    by_parts: dict[frozenset[int], list[tuple[int, int]]] = {}
    for members in welded.values():
        by_parts.setdefault(frozenset(index for index, _ in members), []).extend(members)
    for part_indices, members in by_parts.items():
        if shared := set.intersection(
            *(set(parts[index].slots.tolist()) for index in part_indices)
        ):
            substitutes = _substitutes(binding.character.skeleton, shared)
            for index, v in members:
                joints[index][v] = substitutes[joints[index][v]]
