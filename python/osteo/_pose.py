"""Poses of a skeleton."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo import _arrays
from osteo._arrays import Doubles
from osteo._errors import InputError


class Pose:
    """How each joint is moved from rest, in its own frame: Blender's `matrix_basis`.

    Leading axes hold many poses, such as the frames of a motion; `pose[frame]` picks from them.
    The arrays are the pose's own copies, broadcast against each other, and may be written to.

    Args:
        rotations: (..., joints, 4) quaternions, of any length but zero.
        translations: (..., joints, 3). Default: none.
        scales: (..., joints, 3). Default: 1.

    Raises:
        InputError: The shapes do not fit together.
    """

    __module__ = "osteo"

    def __init__(
        self,
        rotations: ArrayLike,
        translations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
    ) -> None:
        parts = (
            _arrays.doubles("rotations", rotations, (..., "joints", 4)),
            _vectors("translations", translations, 0),
            _vectors("scales", scales, 1),
        )
        try:
            shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        except ValueError:
            raise InputError(
                "rotations, translations and scales must be for the same joints and poses, but "
                f"have shapes {', '.join(str(part.shape) for part in parts)}"
            ) from None
        self._parts = [np.broadcast_to(part, (*shape, part.shape[-1])).copy() for part in parts]

    @property
    def rotations(self) -> Doubles:
        """(..., joints, 4)."""
        return self._parts[0]

    @property
    def translations(self) -> Doubles:
        """(..., joints, 3)."""
        return self._parts[1]

    @property
    def scales(self) -> Doubles:
        """(..., joints, 3)."""
        return self._parts[2]

    def __getitem__(self, index: int | slice) -> Pose:
        if self.rotations.ndim == 2:
            raise InputError("this is a single pose; for one joint, index its arrays")
        return Pose(*(part[index] for part in self._parts))

    def __repr__(self) -> str:
        *poses, joints, _ = self.rotations.shape
        return f"<osteo.Pose: {joints} joints{f', in a batch of {tuple(poses)}' * bool(poses)}>"


def _vectors(name: str, value: ArrayLike | None, default: float) -> Doubles:
    return np.full(3, float(default)) if value is None else _arrays.doubles(name, value, (..., 3))
