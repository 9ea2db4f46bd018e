"""Samples a document's animation at the frames of an FBX take."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._model.track import frame_times, merged_times, sample_together
from osteo.io._fbx.nodes import affine, decompose
from osteo.io._fbx.scene import FRAME_RATES
from osteo.io._gltf import animations, morphs
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.nodes import Tree

_LIKELY_RATES = (30, 24, 60, 25, 50, 48, 120, 100, 30 / 1.001, 24 / 1.001, 60 / 1.001)
_LEAST_RATE, _GREATEST_RATE = 10, 1000


class Motion:
    """One animation of a document.

    Attributes:
        moved: The nodes whose transform it animates.
        morphed: The nodes whose morph weights it animates.
    """

    def __init__(self, document: Document, tree: Tree, index: int) -> None:
        animation: Json = document.item("animations", index)
        self.name = animations.name_of(animation, index)
        self._document, self._tree = document, tree
        self._tracks = dict(animations.read_tracks(document, animation))
        self.moved = {node for node, path in self._tracks if path != "weights"}
        self.morphed = {node for node, path in self._tracks if path == "weights"}
        self._keys = merged_times(*(track.times for track in self._tracks.values()))

    def __bool__(self) -> bool:
        return bool(self._tracks)

    def key_count(self) -> int:
        return len(self._keys)

    def own_rate(self, usual: float) -> float:
        """Returns the frame rate that the keys lie on, and prefers `usual`."""
        # A clip's last key is often between two frames.
        keys = self._keys[:-1] if len(self._keys) > 2 else self._keys
        for rate in (usual, *_LIKELY_RATES):
            frames = (keys - keys[0]) * rate
            if np.abs(frames - frames.round()).max() < 0.02:
                return rate
        rate = 1 / float(np.median(np.diff(keys)))
        nearest = min(FRAME_RATES.values(), key=lambda standard: abs(standard - rate))
        if abs(nearest / rate - 1) < 0.005:
            return float(nearest)
        if np.ptp(np.diff(keys)) < 0.02 / rate and _LEAST_RATE <= rate <= _GREATEST_RATE:
            return rate
        return max(usual, 60) if rate > usual else usual

    def frames(self, rate: float) -> Doubles:
        """Returns the times of the whole frames that cover the keys."""
        first, last = np.floor(self._keys[0] * rate + 0.02), np.ceil(self._keys[-1] * rate - 0.02)
        return frame_times(first / rate, max(first, last) / rate, rate)

    def local(self, nodes: Iterable[int], times: Doubles) -> Doubles:
        """Returns the (times, 4, 4) product of the nodes' local matrices, from parent to child."""
        product = np.eye(4)
        for node in nodes:
            product = product @ self._local(node, times)
        return np.broadcast_to(product, (len(times), 4, 4))

    def weights(self, node: int, times: Doubles) -> dict[str, Doubles]:
        """Returns, by name, the morph weights of a node's mesh."""
        mesh = self._document.item("meshes", self._document.item("nodes", node)["mesh"])
        columns = self._tracks[node, "weights"].sample(times).T
        return dict(zip(morphs.names_of(mesh), columns, strict=False))

    def _local(self, node: int, times: Doubles) -> Doubles:
        saved: Doubles = self._tree.local[node]
        if node not in self.moved:
            return saved
        holder = self._document.item("nodes", node)
        turn, scale = decompose(saved[:3, :3], np.array(holder.get("scale", (1, 1, 1))))
        if "rotation" in holder and not scale.all():  # A scale of zero hides the rotation.
            turn = rotations.to_matrix(np.roll(holder["rotation"], 1))
        origin = saved[:3, 3]
        if track := self._tracks.get((node, "rotation")):
            xyzw = sample_together([(track, True, 0)], times, np.zeros(4))
            turn = rotations.to_matrix(np.roll(xyzw, 1, axis=1))
        if track := self._tracks.get((node, "scale")):
            scale = track.sample(times)
        if track := self._tracks.get((node, "translation")):
            origin = track.sample(times)
        return affine(turn * scale[..., None, :], origin)
