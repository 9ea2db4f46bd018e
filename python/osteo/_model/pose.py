"""Poses of a skeleton."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations as turns
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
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
            arrays.doubles("rotations", rotations, (..., "joints", 4)),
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

    @rotations.setter
    def rotations(self, values: ArrayLike) -> None:
        self._assign(0, "rotations", values)

    @property
    def translations(self) -> Doubles:
        """(..., joints, 3)."""
        return self._parts[1]

    @translations.setter
    def translations(self, values: ArrayLike) -> None:
        self._assign(1, "translations", values)

    @property
    def scales(self) -> Doubles:
        """(..., joints, 3)."""
        return self._parts[2]

    @scales.setter
    def scales(self, values: ArrayLike) -> None:
        self._assign(2, "scales", values)

    def blend(self, other: Pose, amount: ArrayLike) -> Pose:
        """That far from this pose to the other, with rotations going the shorter way.

        Args:
            other: Its leading axes broadcast with this one's.
            amount: A number; or (..., joints), for a mask.
        """
        share = self._share(other, amount)
        return Pose(
            turns.slerp(self.rotations, other.rotations, share[..., 0]),
            self.translations + share * (other.translations - self.translations),
            self.scales + share * (other.scales - self.scales),
        )

    def add(self, other: Pose, *, amount: ArrayLike = 1.0, reference: Pose | None = None) -> Pose:
        """This pose and then that much of the other's change from `reference`, by default rest."""
        share = self._share(other, amount)
        base = (
            Pose([[1, 0, 0, 0]])
            if reference is None
            else expect.instance("reference", reference, Pose)
        )
        arrays.broadcast(other=other.scales.shape[:-1], reference=base.scales.shape[:-1])
        change = turns.multiply(turns.inverse(base.rotations), other.rotations)
        growth = other.scales / np.where(base.scales == 0, 1, base.scales)
        return Pose(
            turns.multiply(self.rotations, turns.from_vector(share * turns.to_vector(change))),
            self.translations + share * (other.translations - base.translations),
            self.scales * (1 + share * (growth - 1)),
        )

    def __len__(self) -> int:
        if self.rotations.ndim == 2:
            raise TypeError("a single pose has no length")
        return len(self.rotations)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Pose:
        axes = index if isinstance(index, tuple) else (index,)
        if len(axes) > self.rotations.ndim - 2 or any(axis is ... for axis in axes):
            raise InputError("an index picks among poses; to pick joints, index the pose's arrays")
        return Pose(*(part[index] for part in self._parts))

    def _share(self, other: Pose, amount: ArrayLike) -> Doubles:
        share: Doubles = arrays.finite("amount", amount, (...,))[..., None]
        shapes = self.scales.shape, expect.instance("other", other, Pose).scales.shape, share.shape
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            raise InputError(
                f"the poses and the amount do not fit: {[s[:-1] for s in shapes]}"
            ) from None
        return share

    def _assign(self, part: int, name: str, values: ArrayLike) -> None:
        array = self._parts[part]
        given = arrays.doubles(name, values, (..., array.shape[-1]))
        try:
            array[:] = given
        except ValueError:
            raise InputError(f"{name} must fit shape {array.shape}, not {given.shape}") from None

    def __repr__(self) -> str:
        *poses, joints, _ = self.rotations.shape
        return f"<osteo.Pose: {joints} joints{f', in a batch of {tuple(poses)}' * bool(poses)}>"


def _vectors(name: str, value: ArrayLike | None, default: float) -> Doubles:
    return np.full(3, float(default)) if value is None else arrays.doubles(name, value, (..., 3))
