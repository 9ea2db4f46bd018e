"""Small formulas that several features use."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo._base.arrays import Doubles


def smoothstep(values: ArrayLike) -> Doubles:
    """Returns 0 up to 0 and 1 from 1 on, and eases between."""
    t = np.clip(np.asarray(values), 0, 1)
    eased: Doubles = t * t * (3 - 2 * t)
    return eased


def nearest_rotation(matrices: Doubles) -> Doubles:
    """Returns the rotations nearest to (..., 3, 3) matrices. For a covariance that is its fit."""
    u, _, v = np.linalg.svd(matrices)
    u[..., 2] *= np.linalg.det(u @ v)[..., None]
    nearest: Doubles = u @ v
    return nearest
