"""A character as the network and the loss see it. The features all come from the core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from osteo import _core
from osteo._anatomy import Role, joint_roles
from osteo._base.arrays import Bools, Bytes, Doubles, Floats, Indices
from osteo._model.mesh import join
from osteo._weights.auto import model_arrays
from training.corpus import Character
from training.weights.augment import random_rotations, skinning_matrices

CANDIDATES = 8  # Candidate bones per sample. This must equal the core's OST_MOST_CANDIDATES.
# How many items the loss samples from an example: single nodes, edges, edges that the artist keeps
# rigid, and ties.
POINTS, EDGES, RIGID_EDGES, TIES = 1000, 200, 300, 300
POSES = 4
_POSE_ANGLE = np.radians(20)
_RIGID_WEIGHT = 0.98  # A node or a shell is rigid if one bone has more than this of its weight.
# About this fraction of the points is spread evenly over the bones.
_BY_BONE = 0.2
_FACE_BONE = 6  # When points are spread over the bones, a bone of the face counts this many times.

Halves = NDArray[np.float16]


@dataclass(frozen=True)
class Graph:
    """The network's input: the arrays of `ost_graph`, in ext/core/weights/auto/graph.h."""

    pair_features: Halves | Floats
    sample_features: Floats
    bone_features: Floats
    priors: Floats
    samples: Indices  # By pair: the index of its sample.
    slots: Indices  # By pair: its flat index in a (samples, CANDIDATES) table.
    bones: Indices
    parents: Indices
    groups: Indices
    shell_of_sample: Indices
    adjacent: csr_array
    touching: csr_array
    group_pairs: csr_array
    bone_pairs: csr_array
    bone_parents: csr_array
    bone_children: csr_array
    shell_samples: csr_array


@dataclass(frozen=True)
class Example:
    """A graph, with the artist's weights at the nodes that the loss samples.

    The nodes are `POINTS` single ones, and then both ends of each edge, rigid edge and tie.
    """

    graph: Graph
    cells: Indices
    offsets: Halves  # (nodes, CANDIDATES, terms)
    points: Floats  # The nodes' rest positions, centred, and divided by the character's size.
    weights: csr_array  # (nodes, bones)
    poses: Floats  # (POSES, bones, 12)
    rigid_shell: Bools  # By node: whether the artist put its whole shell on one bone.
    has_rigid_edges: bool
    has_ties: bool


def core_arrays(character: Character, model: Bytes | None = None) -> dict[str, Any]:
    """Returns the core's features for a character, by name.

    With a `model`, the entry "outputs" has the result of the core's own network on those features.
    """
    skeleton = character.skeleton()
    roles, curves, _ = model_arrays(skeleton, refine=False)
    return _core.weights_example(join([character.mesh()]), skeleton._arrays, (roles, curves, model))


def graph_of(arrays: dict[str, Any], precision: type[np.floating[Any]] = np.float16) -> Graph:
    first = arrays["first_pair"]
    samples = np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))

    def matrix(name: str, width: int) -> csr_array:
        begins, ends, columns, weights = arrays[name]
        starts = np.append(0, np.cumsum(ends - begins)).astype(np.int32)
        used = np.arange(starts[-1]) + np.repeat(begins - starts[:-1], ends - begins)
        return csr_array((weights[used], columns[used], starts), (len(begins), width))

    pairs, bones = len(samples), len(arrays["bone_features"])
    return Graph(
        pair_features=arrays["pair_features"].astype(precision),
        samples=samples,
        slots=(CANDIDATES * samples + np.arange(pairs) - first[samples]).astype(np.int32),
        shell_samples=matrix("shell_samples", len(first) - 1),
        **{key: arrays[key] for key in ("sample_features", "bone_features", "priors", "bones")},
        **{key: arrays[key] for key in ("parents", "groups", "shell_of_sample")},
        **{
            key: matrix(key, pairs) for key in ("adjacent", "touching", "group_pairs", "bone_pairs")
        },
        **{key: matrix(key, bones) for key in ("bone_parents", "bone_children")},
    )


def example_of(character: Character, rng: Generator) -> Example:
    arrays = core_arrays(character)
    nodes, joints, shells = arrays["node_of_vertex"], arrays["joint_of_bone"], arrays["shells"]
    vertex = np.zeros(len(shells), int)
    vertex[nodes[nodes >= 0]] = np.flatnonzero(nodes >= 0)
    points = character.vertices[vertex]
    weights = character.weights[vertex][:, joints]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    # Eyeballs are left out, since the core weights those without the model.
    learned = (arrays["eyes"][shells] < 0) & weights.any(axis=1)

    def draw(items: Indices, sampling_weights: Doubles, count: int) -> Indices:
        if not sampling_weights.any():
            return np.zeros((count, *items.shape[1:]), np.int32)
        return items[rng.choice(len(items), count, p=sampling_weights / sampling_weights.sum())]

    edges, ties = arrays["edges"], arrays["ties"]
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    lengths *= learned[edges[:, 0]]
    owners = np.where(weights.max(axis=1) > _RIGID_WEIGHT, weights.argmax(axis=1), -1)
    rigid = (owners[edges[:, 0]] == owners[edges[:, 1]]) & (owners[edges[:, 0]] >= 0)
    importance = np.bincount(nodes[nodes >= 0]) / len(nodes) + arrays["areas"]
    # Some points are spread evenly over the bones, or small ones such as eyelids would get none.
    roles = joint_roles(character.skeleton())[joints]
    by_bone = np.where((roles >= Role.JAW) & (roles <= Role.MOUTH), _FACE_BONE, 1)
    importance += (
        2 * _BY_BONE * weights @ (by_bone / np.maximum(weights.sum(axis=0), 1)) / len(joints)
    )
    chosen = np.concatenate(
        [
            draw(np.arange(len(points), dtype=np.int32), importance * learned, POINTS),
            *draw(edges, lengths, EDGES),
            *draw(edges, lengths * rigid, RIGID_EDGES),
            *draw(ties, importance[ties[:, 0]], TIES),
        ]
    )

    by_shell = csr_array((arrays["areas"] + 1e-12, (shells, np.arange(len(shells))))) @ weights
    size, middle = character.size, points.mean(axis=0)
    poses = np.array(
        [
            skinning_matrices(character, random_rotations(character, _POSE_ANGLE, rng))[joints]
            for _ in range(POSES)
        ]
    )
    poses[..., 3] = (poses[..., 3] + poses[..., :3] @ middle - middle) / size
    return Example(
        graph=graph_of(arrays),
        cells=arrays["cells"][chosen],
        offsets=arrays["offsets"][chosen].reshape(len(chosen), CANDIDATES, -1).astype(np.float16),
        points=((points[chosen] - middle) / size).astype(np.float32),
        weights=csr_array(weights[chosen]),
        poses=poses.reshape(POSES, -1, 12).astype(np.float32),
        rigid_shell=(by_shell.max(axis=1) > _RIGID_WEIGHT * by_shell.sum(axis=1))[shells[chosen]],
        has_rigid_edges=bool(lengths[rigid].sum() > 0.02 * lengths.sum()),
        has_ties=len(ties) >= 20,
    )
