"""Finds the skeletons of an FBX file, and where their joints were when the meshes were bound.

A cluster has the bind matrices of its own joint. A joint with no cluster is placed by the file's
bind pose, or else as it stands against the nearest joint that has one.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from osteo._base.arrays import Doubles
from osteo.io._fbx.geometry import Geometry, matrix_in
from osteo.io._fbx.nodes import Nodes
from osteo.io._fbx.scene import Scene

_JOINT_TYPES = ("LimbNode", "Limb", "Root")


@dataclass(frozen=True)
class Bind:
    """The joints that a mesh can use, which are all those of its skeleton. All is in file space."""

    joints: list[int]
    to_joints: Doubles  # For each joint, the matrix from the mesh's model to the joint.
    to_world: Doubles  # The matrix of the mesh's model when it was bound.


class Skeletons:
    """The trees of joints in a scene. `meshes` has the geometry of each model that shows one."""

    def __init__(self, scene: Scene, nodes: Nodes, meshes: Mapping[int, Geometry]) -> None:
        self._nodes, self._meshes = nodes, meshes
        self.world = nodes.saved.copy()
        linked = {self._index(c.joint.id) for mesh in meshes.values() for c in mesh.clusters}
        self._top = [-1] * len(nodes.all)  # For each model, the highest joint at or above it.
        self._trees: dict[int, list[int]] = {}
        for index, node in enumerate(nodes.all):
            if node.parent >= 0:
                self.world[index] = self.world[node.parent] @ nodes.saved[index]
                self._top[index] = self._top[node.parent]
            if index in linked or node.element.subtype in _JOINT_TYPES:
                self._top[index] = index if self._top[index] < 0 else self._top[index]
                self._trees.setdefault(self._top[index], []).append(index)
        self._skinned = {self._top[joint] for joint in linked}
        self._posed = {
            self._index(entry.value("Node")): matrix
            for pose in reversed(scene.all("Pose"))
            for entry in pose.record.all("PoseNode")
            if pose.subtype == "BindPose" and (matrix := matrix_in(entry, "Matrix")) is not None
        }
        self._rest: dict[int, Doubles] = {}
        self.binds = {node: self._bind(node) for node, mesh in meshes.items() if mesh.clusters}

    def unused(self) -> list[list[int]]:
        """Returns the joints of each skeleton that moves no mesh. Siblings are one skeleton."""
        groups: dict[int, list[int]] = {}
        for top, joints in self._trees.items():
            if top not in self._skinned:
                groups.setdefault(self._nodes.all[top].parent, []).extend(joints)
        return list(groups.values())

    def hangs_from_a_joint(self, node: int) -> bool:
        return self._top[node] >= 0

    def bind_as_saved(self, joints: list[int], to_world: Doubles) -> Bind:
        """Returns the bind of a model at `to_world` to joints that have no clusters."""
        is_posed = all(joint in self._posed for joint in joints)
        rest = np.array([(self._posed if is_posed else self.world)[joint] for joint in joints])
        return Bind(joints, np.linalg.pinv(rest) @ to_world, to_world)

    def placement(self, bind: Bind) -> Doubles | None:
        """Returns the matrix of a bound mesh's model in the bind pose, where the scene now has it.

        A skeleton may have been moved or scaled with its parent since it was bound. The result is
        None if it was scaled and the file does not say how.
        """
        root = bind.joints[0]
        parent, change = self._nodes.all[root].parent, np.eye(4)
        if parent >= 0 and parent in self._posed:
            change = self.world[parent] @ np.linalg.inv(self._posed[parent])
        to_world = change @ bind.to_world
        sizes = np.linalg.det([self.world[root] @ bind.to_joints[0], to_world])
        return to_world if abs(sizes[0] - sizes[1]) < 0.03 * abs(sizes[1]) else None

    def _index(self, model_id: object) -> int:
        return self._nodes.index_of.get(model_id, -1)

    def _bind(self, node: int) -> Bind:
        clusters = self._meshes[node].clusters
        own = {
            self._index(c.joint.id): c.to_joint
            for c in reversed(clusters)
            if c.to_joint is not None
        }
        # Every cluster should give the same matrix, so the one nearest to the median is taken.
        estimates = np.array(
            [
                c.joint_bind @ c.to_joint
                for c in clusters
                if c.joint_bind is not None and c.to_joint is not None
            ]
            or [self.world[node]]
        )
        errors = np.abs(estimates - np.median(estimates, axis=0)).sum(axis=(1, 2))
        to_world = estimates[errors.argmin()]
        tops = sorted({self._top[self._index(cluster.joint.id)] for cluster in clusters})
        joints = [joint for top in tops for joint in self._trees[top]]
        rest = self._rest_matrices(joints, own, to_world)
        others = np.linalg.pinv(np.array([rest[joint] for joint in joints])) @ to_world
        to_joints = [own.get(joint, other) for joint, other in zip(joints, others, strict=True)]
        return Bind(joints, np.array(to_joints), to_world)

    def _rest_matrices(
        self, joints: list[int], own: Mapping[int, Doubles], to_world: Doubles
    ) -> dict[int, Doubles]:
        """Returns each joint's bind matrix, by the mesh's `own` clusters before any other's."""
        if not self._rest:
            self._rest = {
                self._index(cluster.joint.id): cluster.joint_bind
                for mesh in reversed(list(self._meshes.values()))
                for cluster in mesh.clusters
                if cluster.joint_bind is not None
            }
        rest = self._posed | self._rest | {j: to_world @ np.linalg.inv(m) for j, m in own.items()}
        rest.pop(-1, None)
        for joint in (joint for joint in joints if joint not in rest):
            near = self._nodes.all[joint].parent
            while near >= 0 and near not in rest:
                near = self._nodes.all[near].parent
            near = near if near >= 0 else next((j for j in joints if j in rest), -1)
            change = rest[near] @ np.linalg.pinv(self.world[near]) if near >= 0 else np.eye(4)
            rest[joint] = change @ self.world[joint]
        return rest
