"""A mesh that is kept on a GPU, and deformed there."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Floats
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.skinning import Method, Points, check_rows, is_dual, read_matrices
from osteo._model.weights import Weights
from osteo._shapes.blend_shapes import BlendShapes, Values
from osteo.gpu._shader import POINT_BYTES, Shader
from osteo.gpu._tables import Binding, split_tables

# `evaluate` reads back about this much at a time, so a long clip needs little of a GPU's memory.
_READ_BYTES = 2**26


class _Poses(NamedTuple):
    """The checked arguments of a call, with the axes of `batch` flattened into one."""

    batch: tuple[int, ...]
    amounts: Floats
    matrices: Doubles
    dual: bool


class DeviceMesh:
    """A mesh with its blend shapes and skin weights, copied to a GPU once and deformed there.

    Args:
        shapes: The vertices, their normals and their shapes. For skinning alone, give
            `BlendShapes(vertices, {}, normals=normals)`.
        weights: Skin weights for the vertices. Without them, nothing is skinned.
        device: The `wgpu.GPUDevice` to use. Default: one on the fastest adapter, which all meshes
            share.

    Raises:
        OsteoError: `wgpu` is not installed, there is no adapter, or the device fails.
        InputError: The weights are for another count of vertices.
    """

    __module__ = "osteo.gpu"

    def __init__(
        self, shapes: BlendShapes, weights: Weights | None = None, *, device: Any = None
    ) -> None:
        self._shapes = expect.instance("shapes", shapes, BlendShapes)
        self._weights = None if weights is None else check_rows(weights, len(shapes.vertices))
        self._shader = shader = Shader(device)
        self._binding = Binding(shapes, weights)
        self._largest_deltas = np.array(
            [np.abs(deltas).max(initial=0) for _, deltas in shapes._shapes.values()], float
        )
        shader.load(split_tables(shapes, self._binding, shader.binding_bytes, shader.most_vertices))

    @property
    def device(self) -> Any:
        """The `wgpu.GPUDevice` that holds the mesh, and the buffers that `dispatch` returns."""
        return self._shader.device

    @overload
    def evaluate(
        self,
        values: Values,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: Literal[False] = False,
    ) -> Points: ...
    @overload
    def evaluate(
        self,
        values: Values,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: Literal[True],
    ) -> tuple[Points, Floats]: ...
    def evaluate(
        self,
        values: Values,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: bool = False,
    ) -> Points | tuple[Points, Floats]:
        """Computes `BlendShapes.evaluate` on the device, and reads the result back.

        Args:
            values: By shape name, with 0 for a shape that is left out; or an array of shape (...,
                shapes). Arrays in a mapping, as for the frames of a clip, broadcast together.
            matrices: (..., joints, 4, 4), from `Skeleton.skinning_matrices`; given if the mesh has
                weights. Their leading axes broadcast with those of `values`.
            pose: The pose, or a batch of them, that pose correctives follow. Default: rest.
            skeleton: The skeleton that names the pose's joints; given together with `pose`.
            method: The kind of skinning: "linear" or "dual_quaternion".
            normals: Whether to return normals too.

        Returns:
            (..., vertices, 3) positions, of the type of the shapes' vertices; with `normals`, those
            and float32 normals of length 1.
        """
        poses = self._read_poses(values, matrices, pose, skeleton, method, normals)
        base, binding, shader = self._shapes.vertices, self._binding, self._shader
        self._check_output_size(1)
        points: Points = np.empty((len(poses.amounts), *base.shape), base.dtype)
        moved_normals = np.empty(points.shape if normals else 0, np.float32)
        precise = base.dtype == np.float64
        step = max(1, min(_READ_BYTES, shader.buffer_bytes) // max(len(base) * POINT_BYTES, 1))
        for first in range(0, len(points) if len(base) else 0, step):
            some = slice(first, first + step)
            given = poses.matrices[some]
            origins = binding.nearby_origins(given) if precise else np.zeros((1, 1, 3))
            palette = binding.palette(given, origins, poses.dual)
            buffers = shader.run(poses.amounts[some], palette, poses.dual, bool(normals))
            relative = shader.read(buffers[0])
            if precise:
                np.add(relative, origins[:, :1], out=points[some])
                still = binding.unweighted
                points[some, still] = relative[:, still] + origins[:, 1:]
            else:
                points[some] = relative
            if normals:
                moved_normals[some] = shader.read(buffers[1])
        points = points.reshape(*poses.batch, *base.shape)
        return (points, moved_normals.reshape(points.shape)) if normals else points

    def dispatch(
        self,
        values: Values,
        matrices: ArrayLike | None = None,
        *,
        pose: Pose | None = None,
        skeleton: Skeleton | None = None,
        method: Method = "linear",
        normals: bool = False,
        origin: ArrayLike = (0, 0, 0),
    ) -> Any:
        """Submits the work of `evaluate` without waiting, and leaves the result on the device.

        Args:
            values: The values of the shapes, by name or as an array of shape (..., shapes).
            matrices: (..., joints, 4, 4) skinning matrices; given if the mesh has weights.
            pose: The pose, or a batch of them, that pose correctives follow. Default: rest.
            skeleton: The skeleton that names the pose's joints; given together with `pose`.
            method: The kind of skinning: "linear" or "dual_quaternion".
            normals: Whether to return normals too.
            origin: The point that positions are relative to. One near the mesh, such as the
                camera's, keeps float32 precise far from the world's origin.

        Returns:
            A new `wgpu.GPUBuffer` of tightly packed float32 positions, (..., vertices, 3), with the
            usages STORAGE, VERTEX and COPY_SRC; with `normals`, that and one of normals.

        Raises:
            InputError: The result is larger than the device's largest buffer.
        """
        poses = self._read_poses(values, matrices, pose, skeleton, method, normals)
        origins = arrays.finite("origin", origin, (3,)).astype(float).reshape(1, 1, 3)
        self._check_output_size(len(poses.amounts))
        palette = self._binding.palette(poses.matrices, origins, poses.dual)
        buffers = self._shader.run(poses.amounts, palette, poses.dual, bool(normals))
        return tuple(buffers) if normals else buffers[0]

    def __repr__(self) -> str:
        count, adapter = len(self._shapes.vertices), self.device.adapter.info["device"]
        return f"<osteo.gpu.DeviceMesh: {len(self._shapes)} shapes on {count} vertices, {adapter}>"

    def _read_poses(
        self,
        values: Values,
        matrices: ArrayLike | None,
        pose: Pose | None,
        skeleton: Skeleton | None,
        method: Method,
        normals: bool,
    ) -> _Poses:
        shapes, weights = self._shapes, self._weights
        shapes._check_request(weights, matrices, normals)
        amounts, dual = shapes.amounts(values, pose=pose, skeleton=skeleton), is_dual(method)
        batch = amounts.shape[:-1]
        palette = np.empty((*batch, 0, 4, 4)) if weights is None else read_matrices(matrices, batch)
        batch, joint_count = palette.shape[:-3], palette.shape[-3]
        count, needed = math.prod(batch), int(self._binding.joints.max(initial=0)) + 1
        if not (
            np.abs(palette).max(initial=0) <= 1e30
            and np.abs(amounts).max(initial=0) <= 1e30
            and (np.abs(amounts) @ self._largest_deltas).max(initial=0) <= 1e38
            and (weights is None or joint_count >= needed)
        ):
            # The core refuses such input, with a message that names the element.
            shapes.evaluate(values, weights, matrices, pose=pose, skeleton=skeleton, method=method)
        if weights is not None and not count:
            palette, joint_count = np.empty(0), needed
        spread = np.broadcast_to(amounts.astype(np.float32), (*batch, len(shapes)))
        return _Poses(
            batch,
            spread.reshape(count, len(shapes)),
            palette.reshape(count, joint_count, 4, 4),
            dual,
        )

    def _check_output_size(self, pose_count: int) -> None:
        count, most = len(self._shapes.vertices), self._shader.buffer_bytes
        if pose_count * count * POINT_BYTES > most:
            fitting = most // (count * POINT_BYTES)
            fix = f"dispatch at most {fitting:,} at a time" if fitting else "split the mesh"
            raise InputError(
                f"this device's largest buffer, of {most:,} bytes, has room for {fitting:,} poses "
                f"of {count:,} vertices, not {pose_count:,}; {fix}"
            )
