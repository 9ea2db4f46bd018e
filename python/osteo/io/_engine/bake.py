"""Samples a source's animations onto the kept joints and the props.

Every joint gets the world matrix that it had, so that the skin moves as it did. The exception is an
uneven scale, as on a bone that stretches. Under new parents it would shear the bones below, which a
node cannot make up for. So a joint with children is scaled evenly, and the loss is measured.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles, Floats
from osteo._base.progress import Progress
from osteo._model.blocks import frame_blocks
from osteo._model.clip import continuous, linear_times
from osteo._model.skeleton import Skeleton
from osteo._model.skinning import skin
from osteo._model.track import Track, frame_times, merged_times
from osteo._model.weights import Weights
from osteo.io._engine.source import PATHS, NodeMotion, Source, Tracks, decomposed, transforms_of
from osteo.io._gltf.build import Channel

_LONGEST_STEP = 1 / 23.9  # Keys that are more seconds apart get others between them.
_ADDED_FPS = 30
_PROBES = 2000  # The error is measured on about this many vertices of each mesh.
_LEAST_SCALE = 1e-5  # A joint that is scaled to nothing must still have an inverse.
_STILL = 2e-6  # A channel is still if it changes by less, relative to the size for translations.


@dataclass(frozen=True)
class Follower:
    """A joint or a prop of the result, whose world matrix is that of a source's node @ `offset`.

    If `node` is -1, the world matrix is `offset`.
    """

    node: int
    offset: Doubles


class Baker:
    """Bakes animations for the joints of `skeleton`, and then for props.

    Args:
        source: The file that has the animations.
        skeleton: The kept joints, in their new hierarchy.
        weights: The source's weights, for those joints.
        followers: One for each joint, and then one for each prop.
        carriers: Each prop's joint, or -1.
        inherits_shear: Whether uneven scales may stay on parents, where that fits much better.

    Attributes:
        rest: By glTF's path, the local transforms of the joints and the props at rest.
        size: The diagonal of the box around the skinned meshes.
    """

    def __init__(
        self,
        source: Source,
        skeleton: Skeleton,
        weights: Sequence[Weights],
        followers: Sequence[Follower],
        carriers: Sequence[int],
        *,
        inherits_shear: bool,
    ) -> None:
        self._source, self._skeleton, self._inherits_shear = source, skeleton, inherits_shear
        self._nodes = np.array([follower.node for follower in followers])
        self._offsets = np.array([follower.offset for follower in followers])
        self._carriers = np.array(carriers, int)
        self._inverse_rest = np.linalg.inv(skeleton.joint_matrices())
        self._probes = []
        for mesh, table in zip(source.meshes, weights, strict=True):
            rows = slice(None, None, len(table) // _PROBES + 1)
            probed = Weights(table.joints[rows], table.values[rows], joint_count=len(skeleton))
            self._probes.append((mesh.vertices[rows], probed))
        points = np.concatenate([mesh.vertices for mesh in source.meshes])
        self.size = float(np.linalg.norm(np.ptp(points, axis=0)))
        props = map(source.rest_matrix, self._nodes[len(skeleton) :].tolist())
        rest, _ = self._fit(np.array([[*skeleton.joint_matrices(), *props]]), evenly=True)
        self.rest = {path: values[0] for path, values in rest.items()}

    def bake(self, tracks: Tracks, span: Progress) -> tuple[list[Channel], float]:
        """Returns one animation's channels, and the farthest that a vertex is from its place."""
        motion = NodeMotion(self._source, np.maximum(self._nodes, 0).tolist(), tracks)
        if not motion.tracks:
            return [], 0.0
        times = _key_times(motion.tracks)
        keys, error = self._keys(motion, times, span.part(0, 0.8), evenly=True)
        if self._inherits_shear and error > 1e-4 * self.size:
            uneven = self._keys(motion, times, span.part(0.8, 1), evenly=False)
            keys, error = uneven if uneven[1] < error / 4 else (keys, error)
        return list(self._channels(times - min(times[0], 0), keys)), error

    def _keys(
        self, motion: NodeMotion, times: Doubles, span: Progress, *, evenly: bool
    ) -> tuple[dict[str, Floats], float]:
        keys = {p: np.empty((len(times), *v.shape), np.float32) for p, v in self.rest.items()}
        error = 0.0
        blocks = frame_blocks(len(times), len(self._source.nodes) + len(self._carriers))
        for block in span.over(blocks):
            worlds = motion.at(times[block])
            worlds[:, self._nodes < 0] = np.eye(4)
            worlds = worlds @ self._offsets
            fitted, reached = self._fit(worlds, evenly=evenly)
            for path, values in fitted.items():
                keys[path][block] = values
            error = max(error, self._error(worlds[:, : len(self._skeleton)], reached))
        return keys, error

    def _fit(self, worlds: Doubles, *, evenly: bool) -> tuple[dict[str, Doubles], Doubles]:
        """Returns local transforms for world matrices, and the joints' matrices that they give."""
        skeleton, count = self._skeleton, len(self._skeleton)
        joints = worlds[:, :count].copy()
        parents = np.unique(skeleton.parents[skeleton.parents >= 0])
        if evenly:
            joints[:, parents, :3, :3] = _evenly_scaled(joints[:, parents, :3, :3])
        pose = skeleton.pose_from_matrices(joints)
        reached, local = skeleton.joint_matrices(pose), skeleton.joint_matrices(pose, space="local")
        above = np.linalg.pinv(reached[:, self._carriers]) if len(self._carriers) else worlds[:, :0]
        above[:, self._carriers < 0] = np.eye(4)
        local = np.concatenate([local, above @ worlds[:, count:]], axis=1)
        return transforms_of(decomposed(local)), reached

    def _error(self, wanted: Doubles, reached: Doubles) -> float:
        if np.abs(wanted - reached).max() < 1e-6:
            return 0.0
        # Skinning is linear in the matrices, so their difference gives each vertex's error.
        change = (reached - wanted) @ self._inverse_rest
        change[..., 3, 3] = 1
        return max(
            float(np.linalg.norm(skin(points, table, change), axis=-1).max())
            for points, table in self._probes
        )

    def _channels(self, times: Doubles, keys: dict[str, Floats]) -> Iterator[Channel]:
        """Yields every joint's rotation, and each other channel that is not at rest throughout."""
        ends = np.unique([0, len(times) - 1])
        for node in range(len(self._nodes)):
            for path in PATHS:
                values, rest = keys[path][:, node].astype(float), self.rest[path][node]
                if path == "rotation":
                    values = continuous(np.vstack([rest, values]))[1:]
                tolerance = _STILL * (self.size if path == "translation" else 1)
                is_needed = path == "rotation" and node < len(self._skeleton)
                if np.ptp(values, axis=0).max() > tolerance:
                    yield Channel(node, path, times, values)
                elif is_needed or np.abs(values[0] - rest).max() > tolerance:
                    yield Channel(node, path, times[ends], values[ends])


def _key_times(tracks: Sequence[Track]) -> Doubles:
    """Returns the tracks' key times, and more where they are far apart or curves lie between."""
    moving = [t for t in tracks if np.ptp(t.values, axis=0).any() or np.any(t._slopes)]
    span = np.array([min(t.times[0] for t in tracks), max(t.times[-1] for t in tracks)], float)
    times = merged_times(span, *map(linear_times, moving))
    added = (
        frame_times(start, end, np.ceil((end - start) * _ADDED_FPS - 1e-3) / (end - start))
        for start, end in pairwise(times if moving else ())
        if end - start > _LONGEST_STEP
    )
    return merged_times(times, *added)


def _evenly_scaled(linear: Doubles) -> Doubles:
    """Returns the (..., 3, 3) matrices as rotations with one scale, which keeps their volumes."""
    scales = np.cbrt(np.linalg.det(linear))[..., None, None]
    signs = np.where(scales < 0, -1, 1)
    turns = rotations.to_matrix(rotations.from_matrix(signs * linear))
    even: Doubles = signs * np.maximum(np.abs(scales), _LEAST_SCALE) * turns
    return even
