"""A direction as an operator's option: one of the world's axes."""

from typing import Any

import numpy as np
from mathutils import Matrix

from osteo._host.arrays import Doubles, nearest_local_axis

ITEMS = [
    (f"{sign}_{axis}", f"{mark}{axis}", f"The world's {mark}{axis}")
    for sign, mark in (("POSITIVE", "+"), ("NEGATIVE", "-"))
    for axis in "XYZ"
]


def direction(item: str) -> Doubles:
    """Returns the item's unit vector in world space."""
    vector: Doubles = np.eye(3)["XYZ".index(item[-1])] * (1 if item[0] == "P" else -1)
    return vector


def nearest_local(matrix_world: Any, item: str) -> Doubles:
    """Returns the object's axis nearest to the item's, so that a rig may stand a little rotated."""
    local_to_world = np.array(Matrix(matrix_world).to_3x3().normalized(), float)
    return nearest_local_axis(local_to_world, direction(item))
