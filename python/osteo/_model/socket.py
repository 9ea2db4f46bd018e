"""Sockets, which attach props and other characters to joints."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton


class Socket:
    """An attachment point on a joint, for a rigid prop or for another character.

    Args:
        skeleton: The skeleton of the character that carries the prop.
        joint: The index or name of the joint that the prop follows.
        placement: (4, 4): from the prop's space to model space, at rest. Default: the joint's
            position and orientation, without its scale.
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
        """Returns (..., 4, 4) matrices from the prop's space to model space, posed or at rest."""
        return self._skeleton.skinning_matrices(pose)[..., self._joint, :, :] @ self._placement

    def place(self, vertices: ArrayLike, pose: Pose | None = None) -> Doubles:
        """Returns the (..., vertices, 3) positions of a prop's vertices in model space.

        Args:
            vertices: (vertices, 3) in the prop's space; or (..., vertices, 3) with a set for each
                pose, as for a rider that is skinned itself.
            pose: One pose or a batch of them, of the socket's skeleton. Default: rest.
        """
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
