"""A skeleton and the meshes that it moves."""

from __future__ import annotations

from collections.abc import Sequence

from osteo import _arrays
from osteo._errors import InputError
from osteo._mesh import Mesh
from osteo._pose import Pose
from osteo._skeleton import Skeleton
from osteo._weights import Weights


class Character:
    """A skeleton and the meshes that it moves, as found in a file. Only `weights` can be set.

    Meshes and skeleton are in the bind pose, at the size and place at which a viewer shows them.
    Characters come from `osteo.io.load`.
    """

    __module__ = "osteo.io"

    def __init__(
        self,
        skeleton: Skeleton,
        pose: Pose,
        meshes: Sequence[Mesh],
        mesh_names: Sequence[str],
        weights: Sequence[Weights],
    ) -> None:
        self._skeleton, self._pose = skeleton, pose
        self._meshes, self._mesh_names = tuple(meshes), tuple(mesh_names)
        self.weights = weights

    @property
    def skeleton(self) -> Skeleton:
        """Joints that carry weight in the file deform; if none does, all."""
        return self._skeleton

    @property
    def pose(self) -> Pose:
        """The pose that the file was saved in, which need not be the bind pose."""
        return self._pose

    @property
    def meshes(self) -> tuple[Mesh, ...]:
        """One for each set of vertices: in glTF a primitive, or those that share theirs."""
        return self._meshes

    @property
    def mesh_names(self) -> tuple[str, ...]:
        """One for each mesh."""
        return self._mesh_names

    @property
    def weights(self) -> tuple[Weights, ...]:
        """One for each mesh. `Asset.save` writes these."""
        return self._weights

    @weights.setter
    def weights(self, weights: Sequence[Weights]) -> None:
        if not isinstance(weights, Sequence) or len(weights) != len(self._meshes):
            raise InputError(
                f"weights must be a sequence of {len(self._meshes)}, one for each mesh"
            )
        for index, (part, mesh) in enumerate(zip(weights, self._meshes, strict=True)):
            _arrays.instance(f"weights[{index}]", part, Weights)
            if len(part) != len(mesh.vertices) or part.joint_count > len(self._skeleton):
                raise InputError(
                    f"weights[{index}] are for {len(part)} vertices and {part.joint_count} joints, "
                    f"but there are {len(mesh.vertices)} and {len(self._skeleton)}"
                )
        self._weights = tuple(weights)

    def __repr__(self) -> str:
        return f"<osteo.io.Character: {len(self._meshes)} meshes, {len(self._skeleton)} joints>"
