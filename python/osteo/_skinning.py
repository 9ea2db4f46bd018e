"""Moving vertices by their weights."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo import _arrays, _core
from osteo._arrays import Floats
from osteo._errors import InputError
from osteo._weights import Weights

Method: TypeAlias = Literal["linear", "dual_quaternion"]
Points: TypeAlias = NDArray[np.floating[Any]]


@overload
def skin(
    vertices: ArrayLike,
    weights: Weights,
    matrices: ArrayLike,
    *,
    method: Method = "linear",
    normals: None = None,
) -> Points: ...
@overload
def skin(
    vertices: ArrayLike,
    weights: Weights,
    matrices: ArrayLike,
    *,
    method: Method = "linear",
    normals: ArrayLike,
) -> tuple[Points, Floats]: ...
def skin(
    vertices: ArrayLike,
    weights: Weights,
    matrices: ArrayLike,
    *,
    method: Method = "linear",
    normals: ArrayLike | None = None,
) -> Points | tuple[Points, Floats]:
    """Poses vertices, and their normals if those are given. A vertex with no weight stays put.

    Args:
        vertices: (vertices, 3), at rest. float32 is fastest, and gives float32. Other types give
            float64, good to about 1e-7 of the mesh's size wherever it stands.
        weights: For those vertices.
        matrices: (..., joints, 4, 4), from `Skeleton.skinning_matrices`.
        method: "linear" is what glTF and game engines show. "dual_quaternion" keeps the volume
            at twisted joints: Blender's Preserve Volume. Both follow scale.
        normals: (vertices, 3), at rest.

    Returns:
        (..., vertices, 3) positions; with `normals`, those and float32 normals of length 1.

    Raises:
        InputError: The shapes do not fit together, or a number is not finite.
    """
    _arrays.one_of("method", method, get_args(Method))
    count = len(_arrays.instance("weights", weights, Weights))
    given = _arrays.numbers("vertices", vertices, ("vertices", 3))
    if len(given) != count:
        raise InputError(f"weights are for {count} vertices, but there are {len(given)}")
    precise = given.dtype.type is not np.float32
    points: Points = _arrays.contiguous(given, np.float64 if precise else np.float32)
    palette = _arrays.doubles("matrices", matrices, (..., "joints", 4, 4))
    *batch, joint_count = palette.shape[:-2]
    poses = math.prod(batch)

    moved = np.empty((poses, count, 3), points.dtype)
    rest_normals = moved_normals = None
    if normals is not None:
        rest_normals = _arrays.contiguous(
            _arrays.numbers("normals", normals, (count, 3)), np.float32
        )
        moved_normals = np.empty(moved.shape, np.float32)
    _core.skin(
        (*weights._arrays[:3], joint_count),
        palette.reshape(poses, joint_count, 4, 4),
        method == "dual_quaternion",
        precise,
        points,
        moved,
        rest_normals,
        moved_normals,
    )
    shape = (*batch, count, 3)
    if moved_normals is None:
        return moved.reshape(shape)
    return moved.reshape(shape), moved_normals.reshape(shape)
