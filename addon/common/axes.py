"""A direction as an operator's option: one of the world's axes."""

from typing import Any

import numpy as np
from mathutils import Matrix

from osteo._base.arrays import Doubles

ITEMS = [
    (f"{sign}_{axis}", f"{mark}{axis}", f"The world's {mark}{axis}")
    for sign, mark in (("POSITIVE", "+"), ("NEGATIVE", "-"))
    for axis in "XYZ"
]


def nearest_own(matrix_world: Any, item: str) -> Doubles:
    """The object's axis that is nearest to it, so that a rig may stand a little turned."""
    wanted = np.eye(3)["XYZ".index(item[-1])] * (1 if item[0] == "P" else -1)
    along = wanted @ np.array(Matrix(matrix_world).to_3x3().normalized(), float)
    axis: Doubles = np.sign(along) * (np.arange(3) == np.abs(along).argmax())
    return axis
