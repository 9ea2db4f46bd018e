"""A skeleton and the meshes that it moves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo._model.mesh import Mesh
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.skinning import Method
from osteo._model.track import Track
from osteo._model.weights import Weights
from osteo._shapes.blend_shapes import BlendShapes


class _AssetContents(Protocol):
    """The blend shapes and clips that a character shares with its asset."""

    @property
    def shapes(self) -> tuple[BlendShapes, ...]: ...

    @property
    def clips(self) -> tuple[Clip, ...]: ...

    def set_shapes(self, rows: range, shapes: Sequence[BlendShapes]) -> None: ...


class Character:
    """A skeleton and the meshes that it moves. Only `weights` and `shapes` can be set.

    Meshes and skeleton are in the bind pose, at the size and place at which a viewer shows them.
    Characters come from `osteo.io.load`.
    """

    __module__ = "osteo.io"
    # The asset sets these two when it takes the character.
    _contents: _AssetContents
    _rows: range  # The indices of the character's meshes in `Asset.meshes`.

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
        """The skeleton. The joints that carry weight in the file deform, or all if none does."""
        return self._skeleton

    @property
    def pose(self) -> Pose:
        """The pose that the file was saved in, which need not be the bind pose."""
        return self._pose

    @property
    def meshes(self) -> tuple[Mesh, ...]:
        """The meshes, one for each glTF primitive, or group of primitives that share vertices."""
        return self._meshes

    @property
    def mesh_names(self) -> tuple[str, ...]:
        """The name of each mesh in `meshes`."""
        return self._mesh_names

    @property
    def weights(self) -> tuple[Weights, ...]:
        """The skin weights of each mesh in `meshes`. `Asset.save` writes these."""
        return self._weights

    @weights.setter
    def weights(self, weights: Sequence[Weights]) -> None:
        if not isinstance(weights, Sequence) or len(weights) != len(self._meshes):
            raise InputError(
                f"weights must be a sequence of {len(self._meshes)}, one for each mesh"
            )
        for index, (part, mesh) in enumerate(zip(weights, self._meshes, strict=True)):
            expect.instance(f"weights[{index}]", part, Weights)
            if len(part) != len(mesh.vertices) or part.joint_count > len(self._skeleton):
                raise InputError(
                    f"weights[{index}] are for {len(part)} vertices and {part.joint_count} joints, "
                    f"but there are {len(mesh.vertices)} and {len(self._skeleton)}"
                )
        self._weights = tuple(weights)

    @property
    def shapes(self) -> tuple[BlendShapes, ...]:
        """The blend shapes of each mesh, which may be empty. `Asset.save` writes these."""
        return self._contents.shapes[self._rows.start : self._rows.stop]

    @shapes.setter
    def shapes(self, shapes: Sequence[BlendShapes]) -> None:
        self._contents.set_shapes(self._rows, shapes)

    @property
    def clips(self) -> tuple[Clip, ...]:
        """The asset's clips that move this character's skeleton, or only blend shapes."""
        return tuple(
            c for c in self._contents.clips if c.skeleton is None or c.skeleton is self._skeleton
        )

    def bake(self, clip: Clip, times: ArrayLike, *, method: Method = "linear") -> tuple[Track, ...]:
        """Returns a track of vertex positions for each mesh, as the clip deforms it at `times`.

        The clip's blend shapes and the pose correctives are applied, and then skinning by `method`.
        """
        when = arrays.finite("times", times, ("frames",))
        moves_joints = expect.instance("clip", clip, Clip).skeleton is not None
        posed = clip if moves_joints else Clip(self._skeleton)
        poses, values = posed.sample(when), clip.sample_shapes(when)
        matrices = self._skeleton.skinning_matrices(poses)
        tracks = []
        for shapes, weights in zip(self.shapes, self._weights, strict=True):
            shape_values = {name: value for name, value in values.items() if name in shapes.names}
            points = shapes.evaluate(
                shape_values, weights, matrices, pose=poses, skeleton=self._skeleton, method=method
            )
            tracks.append(Track(when, points.astype(np.float32)))
        return tuple(tracks)

    def __repr__(self) -> str:
        return f"<osteo.io.Character: {len(self._meshes)} meshes, {len(self._skeleton)} joints>"
