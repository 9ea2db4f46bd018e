"""The file to be exported: all its joints as one skeleton, and its nodes' matrices over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import Track
from osteo._model.weights import Weights
from osteo.io._gltf import humanoid, read_skins, rigs
from osteo.io._gltf.document import Document, Json

Tracks = Mapping[tuple[int, str], Track]  # The key is a node and a path, such as "rotation".
PATHS = {"rotation": "rotations", "translation": "translations", "scale": "scales"}
UNMOVED: Json = {"rotation": [0, 0, 0, 1], "translation": [0, 0, 0], "scale": [1, 1, 1]}
_TO_WXYZ = np.roll(np.eye(4), 1, axis=0)


class Source:
    """A document's rigs, joined end to end.

    Args:
        document: A document with a skinned mesh.
        parents: By joint's name, the name of the parent to take in place of the file's.

    Attributes:
        nodes: Each joint's node.
        joint_of: The joint of each of those nodes.
        rest: Each joint's matrix in the bind pose.
        skeleton: The joints, of which those with weight deform.
        parts: The skinned parts. `meshes` and `weights` have an item for each.
        declared: By its VRM name, each joint that the file declares to be a humanoid's.
    """

    def __init__(self, document: Document, parents: Mapping[str, str]) -> None:
        self.document, bindings = document, read_skins.read(document)
        self.tree, self.rig_count = bindings[0].rig.tree, len(bindings)
        self.nodes = [node for binding in bindings for node in binding.rig.nodes]
        self.joint_of = {node: joint for joint, node in enumerate(self.nodes)}
        self.rest = np.concatenate([binding.rig.rest for binding in bindings])
        self.parts = [part for binding in bindings for part in binding.parts]
        self.meshes = [mesh for binding in bindings for mesh in binding.character.meshes]
        self.weights = [
            Weights(
                table.joints + self.joint_of[binding.rig.nodes[0]],
                table.values,
                joint_count=len(self.nodes),
            )
            for binding in bindings
            for table in binding.character.weights
        ]
        self.declared = {
            bone: self.joint_of[node]
            for bone, node in humanoid.human_bones(document).items()
            if node in self.joint_of
        }
        self.skeleton = self._skeleton(parents)

    def carrier(self, node: int) -> int:
        """Returns the nearest joint above a node, or -1."""
        return next((self.joint_of[n] for n in self.tree.ancestors(node) if n in self.joint_of), -1)

    def rest_matrix(self, node: int) -> Doubles:
        """Returns the world matrix of a node that is no joint, with the joints in the bind pose."""
        matrix: Doubles = self.tree.local[node]
        for above in self.tree.ancestors(node):
            if above in self.joint_of:
                matrix = self.rest[self.joint_of[above]] @ matrix
                break
            matrix = self.tree.local[above] @ matrix
        return matrix

    def _skeleton(self, given: Mapping[str, str]) -> Skeleton:
        names = [rigs.joint_name(self.document, node) for node in self.nodes]
        weighted = np.zeros(len(names), bool)
        for table in self.weights:
            weighted[table.joints[table.values > 0]] = True
        weighted &= np.array(names) != rigs.PLACEHOLDER
        heads, parents = self.rest[:, :3, 3], list(map(self.carrier, self.nodes))
        stored = Skeleton(heads, parents, names=names)
        for child, parent in given.items():
            parents[stored._index("parents", child)] = stored._index("parents", parent)
        orientations = rotations.from_matrix(self.rest[:, :3, :3])
        try:
            return Skeleton(heads, parents, names=names, orientations=orientations, deform=weighted)
        except InputError as error:
            raise InputError(f"parents: {error}") from None


class NodeMotion:
    """The world matrices that one animation gives to some of a source's nodes.

    Attributes:
        tracks: The tracks that move those nodes or their ancestors.
    """

    def __init__(self, source: Source, nodes: Sequence[int], tracks: Tracks) -> None:
        tree = source.tree
        members = list(dict.fromkeys([*nodes, *(a for n in nodes for a in tree.ancestors(n))]))
        index = {node: place for place, node in enumerate(members)}
        self._chosen = [index[node] for node in nodes]
        self._nodes = Skeleton(
            np.zeros((len(members), 3)), [index.get(tree.parents[node], -1) for node in members]
        )
        self.tracks = [
            track for (node, path), track in tracks.items() if node in index and path in PATHS
        ]
        saved = transforms_of(decomposed(tree.local[members]))
        channels: dict[str, dict[int, Track]] = {channel: {} for channel in PATHS.values()}
        for node, place in index.items():
            own = source.document.item("nodes", node)
            # A mirror has several decompositions, and a track replaces a part of the file's.
            has_own = "matrix" not in own and any(own.get("rotation", [1]))
            still = {**UNMOVED, **own} if has_own else {p: saved[p][place] for p in PATHS}
            for path, channel in PATHS.items():
                track = tracks.get((node, path)) or Track([0], [still[path]])
                channels[channel][place] = track._mapped(_TO_WXYZ) if path == "rotation" else track
        self._clip = Clip(self._nodes, **channels)  # type: ignore[arg-type]

    def at(self, times: Doubles) -> Doubles:
        """Returns the (times, nodes, 4, 4) world matrices."""
        return self._nodes.joint_matrices(self._clip.sample(times))[:, self._chosen]


def decomposed(matrices: Doubles) -> Pose:
    """Returns the rotations, translations and scales of (..., count, 4, 4) matrices."""
    count = matrices.shape[-3]
    return Skeleton(np.zeros((count, 3)), [-1] * count).pose_from_matrices(matrices)


def transforms_of(pose: Pose) -> dict[str, Doubles]:
    """Returns a pose's arrays by glTF's paths, with quaternions in glTF's order."""
    arrays = np.roll(pose.rotations, -1, axis=-1), pose.translations, pose.scales
    return dict(zip(PATHS, arrays, strict=True))
