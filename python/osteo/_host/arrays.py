"""The types of the arrays that cross the interface, and transforms of points and axes.

Importing this module loads NumPy and the compiled core, so a host can use it to test its install.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo._base.arrays import Bools, Doubles, Floats, Indices

__all__ = ["Bools", "Doubles", "Floats", "Indices", "nearest_local_axis", "transform_points"]


def transform_points(matrix: ArrayLike, points: NDArray[Any]) -> Doubles:
    """Returns (..., 3) points moved by a (4, 4) affine matrix, in double precision."""
    affine = np.array(matrix, float)
    moved: Doubles = points @ affine[:3, :3].T + affine[:3, 3]
    return moved


def nearest_local_axis(local_to_world: Doubles, world_direction: Doubles) -> Doubles:
    """Returns the signed local axis, such as (0, -1, 0), that is nearest to a world direction.

    `local_to_world` is (3, 3), with columns of length 1.
    """
    cosines = world_direction @ local_to_world
    axis: Doubles = np.sign(cosines) * (np.arange(3) == np.abs(cosines).argmax())
    return axis
