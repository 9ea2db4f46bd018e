"""Linear blend skinning, dual quaternion skinning, and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Floats
from osteo._errors import InputError
from osteo._model.weights import Weights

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
        weights: The skin weights, with a row for each vertex.
        matrices: (..., joints, 4, 4), from `Skeleton.skinning_matrices`.
        method: "linear" is what glTF and game engines show. "dual_quaternion" keeps the volume
            at twisted joints: Blender's Preserve Volume. Both follow scale.
        normals: (vertices, 3) normals at rest, to be posed too.

    Returns:
        (..., vertices, 3) positions; with `normals`, those and float32 normals of length 1.

    Raises:
        InputError: The shapes do not fit together, or a number is not finite.
    """
    expect.instance("weights", weights, Weights)
    job = Skinning(vertices, weights, matrices, method, normals)
    _core.skin(*job.arguments)
    return job.result()


def unskin(
    vertices: ArrayLike, weights: Weights, matrices: ArrayLike, *, method: Method = "linear"
) -> Doubles:
    """Returns the (vertices, 3) rest positions that `skin` would move to the posed `vertices`.

    Use it to take a correction that was sculpted on a posed mesh back to rest.

    Args:
        vertices: (vertices, 3), posed.
        weights: The skin weights, with a row for each vertex.
        matrices: (joints, 4, 4), from `Skeleton.skinning_matrices` for one pose.
        method: The skinning to undo: "linear" or "dual_quaternion".

    Raises:
        InputError: The pose flattens the mesh at some vertex, so that there is no way back.
    """
    posed = arrays.finite("vertices", vertices, ("vertices", 3)).astype(float)
    pose = arrays.doubles("matrices", matrices, ("joints", 4, 4))
    return undo_affine(lambda points: skin(points, weights, pose, method=method), posed, posed)


def undo_affine(move: Callable[[Doubles], Points], near: Doubles, moved: Doubles) -> Doubles:
    """Returns the points that `move` takes to `moved`, where `move` is affine for each vertex.

    The Jacobians come from finite differences at the first guess, `near`. One step of iterative
    refinement follows the solve.
    """
    step, origin = float(np.ptp(near, axis=0).max() if len(near) else 0) or 1.0, move(near)
    linear = np.stack([move(near + step * axis) - origin for axis in np.eye(3)], axis=-1) / step
    flat = np.abs(np.linalg.det(linear)) <= 1e-5 * np.linalg.norm(linear, axis=(1, 2)) ** 3
    if flat.any():
        raise InputError(
            f"the pose flattens the mesh at vertex {flat.argmax()}; bend or twist it less"
        )
    inverse = np.linalg.inv(linear)
    rest: Doubles = near + (inverse @ (moved - origin)[..., None])[..., 0]
    rest += (inverse @ (moved - move(rest))[..., None])[..., 0]
    return rest


def is_dual(method: Method) -> bool:
    """Checks the name of a method, and returns whether it is dual quaternion skinning."""
    return expect.one_of("method", method, get_args(Method)) == "dual_quaternion"


def check_rows(weights: Weights, count: int) -> Weights:
    """Returns `weights`, checked to have a row for each of `count` vertices."""
    if len(expect.instance("weights", weights, Weights)) != count:
        raise InputError(f"weights are for {len(weights)} vertices, but there are {count}")
    return weights


def read_matrices(matrices: ArrayLike | None, batch: tuple[int, ...]) -> Doubles:
    """Returns (..., joints, 4, 4) matrices, broadcast with the `batch` of the shapes' values."""
    palette = arrays.doubles("matrices", matrices, (..., "joints", 4, 4))  # type: ignore[arg-type]
    if not batch:
        return palette
    try:
        return np.broadcast_to(palette, np.broadcast_shapes((*batch, 1, 1, 1), palette.shape))
    except ValueError:
        raise InputError("values and matrices are for different counts of frames") from None


class Skinning:
    """The checked arguments and the output arrays of a call of the core's skinning.

    If `weights` is `None`, the arguments ask for no skinning, as for blend shapes alone.
    """

    def __init__(
        self,
        vertices: ArrayLike,
        weights: Weights | None,
        matrices: ArrayLike | None,
        method: Method,
        normals: ArrayLike | None,
        batch: tuple[int, ...] = (),
    ) -> None:
        dual = is_dual(method)
        given = arrays.numbers("vertices", vertices, ("vertices", 3))
        precise, table, palette = given.dtype.type is not np.float32, None, None
        points: Points = arrays.contiguous(given, np.float64 if precise else np.float32)
        if weights is not None:
            check_rows(weights, len(given))
            palette = read_matrices(matrices, batch)
            batch, table = palette.shape[:-3], (*weights._arrays[:3], palette.shape[-3])
            palette = np.ascontiguousarray(palette).reshape(math.prod(batch), *palette.shape[-3:])

        moved = np.empty((math.prod(batch), len(given), 3), points.dtype)
        rest_normals = moved_normals = None
        if normals is not None:
            rest_normals = arrays.contiguous(
                arrays.numbers("normals", normals, given.shape), np.float32
            )
            moved_normals = np.empty(moved.shape, np.float32)
        self.batch = batch
        self.arguments: tuple[Any, ...] = (
            table,
            palette,
            dual,
            precise,
            points,
            moved,
            rest_normals,
            moved_normals,
        )

    def result(self) -> Points | tuple[Points, Floats]:
        moved, _, normals = self.arguments[5:]
        points: Points = moved.reshape(*self.batch, *moved.shape[1:])
        return points if normals is None else (points, normals.reshape(points.shape))
