"""Things that a joint carries."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton


class Socket:
    """A place on a joint, for a rigid prop or for another character.

    Args:
        skeleton: The carrier's.
        joint: Which carries it.
        placement: (4, 4): from the prop's space to the model's, at rest. Default: at the joint and
            turned as it is, but not scaled.
    """

    __module__ = "osteo"

    def __init__(
        self, skeleton: Skeleton, joint: Joint, *, placement: ArrayLike | None = None
    ) -> None:
        self._skeleton = expect.instance("skeleton", skeleton, Skeleton)
        self._joint, self._placement = skeleton.index(joint), np.eye(4)
        self._placement[:3, :3] = rotations.to_matrix(skeleton.orientations[self._joint])
        self._placement[:3, 3] = skeleton.heads[self._joint]
        if placement is not None:
            self._placement[:] = arrays.finite("placement", placement, (4, 4))

    def matrices(self, pose: Pose | None = None) -> Doubles:
        """(..., 4, 4): from the prop's space to the posed model's."""
        return self._skeleton.skinning_matrices(pose)[..., self._joint, :, :] @ self._placement

    def place(self, vertices: ArrayLike, pose: Pose | None = None) -> Doubles:
        """(..., vertices, 3): a prop's, or those of a rider that has been skinned for each pose."""
        points, matrices = (
            arrays.finite("vertices", vertices, (..., "vertices", 3)),
            self.matrices(pose),
        )
        arrays.broadcast(vertices=points.shape[:-2], pose=matrices.shape[:-2])
        placed: Doubles = (
            points @ matrices[..., :3, :3].swapaxes(-1, -2) + matrices[..., None, :3, 3]
        )
        return placed

    def __repr__(self) -> str:
        return f"<osteo.Socket: on {self._skeleton.names[self._joint]!r}>"
