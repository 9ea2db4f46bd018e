"""Finds a device, and runs deform.wgsl on it within its limits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Floats
from osteo._base.formats import library
from osteo._errors import InputError, OsteoError
from osteo.gpu._tables import Tables

WORKGROUP_SIZE = 64  # This is the shader's @workgroup_size.
POINT_BYTES = 12
_LEAST_BYTES = 64  # Even an empty table must have room for one of its elements.


def _wgpu() -> Any:
    return library("wgpu", "wgpu", "Deformation on the GPU")


@cache
def default_device() -> Any:
    """Returns the one device that all meshes share, with the largest buffers that it allows."""
    wgpu = _wgpu()
    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        sizes = "max-buffer-size", "max-storage-buffer-binding-size"
        return adapter.request_device_sync(required_limits={n: adapter.limits[n] for n in sizes})
    except (RuntimeError, wgpu.GPUError) as error:
        raise OsteoError(
            "Deformation on the GPU found no adapter that it can use. Install your GPU's driver "
            "for Vulkan, Metal or Direct3D 12; on Debian or Ubuntu: apt install mesa-vulkan-drivers"
        ) from error


@lru_cache(maxsize=1)
def _pipeline(device: Any) -> Any:
    source = files("osteo.gpu").joinpath("deform.wgsl").read_text("utf-8")
    stage = {"module": device.create_shader_module(code=source), "entry_point": "deform"}
    return device.create_compute_pipeline(layout="auto", compute=stage)


@contextmanager
def _device_errors() -> Iterator[None]:
    wgpu = _wgpu()
    try:
        yield
    except (wgpu.GPUError, wgpu.GPUPipelineError) as error:
        raise OsteoError(f"the device could not deform the mesh: {error}") from error


class _Part(NamedTuple):
    """Consecutive vertices, and the buffers of their tables."""

    first: int
    vertex_count: int
    buffers: list[Any]


class Shader:
    """The compiled shader on a device, with the tables of one mesh."""

    def __init__(self, device: Any) -> None:
        if device is not None and not isinstance(device, _wgpu().GPUDevice):
            raise InputError(f"device must be a wgpu.GPUDevice, not {type(device).__name__}")
        self.device = default_device() if device is None else device
        limits = self.device.limits
        self._alignment: int = limits["min-storage-buffer-offset-alignment"]
        self._most_groups: int = limits["max-compute-workgroups-per-dimension"]
        self.buffer_bytes: int = limits["max-buffer-size"]
        # The shader's indices have 32 bits, and some drivers take a byte offset to be signed.
        self.binding_bytes: int = min(
            limits["max-storage-buffer-binding-size"], self.buffer_bytes, 2**31 - 4
        )
        # A window of the output starts at an aligned offset, up to an alignment before its data.
        self._window_points = (self.binding_bytes - self._alignment) // POINT_BYTES
        self.most_vertices = min(self._most_groups * WORKGROUP_SIZE, self._window_points)
        self._parts: list[_Part] = []
        self._vertex_count = 0
        with _device_errors():
            self._pipeline = _pipeline(self.device)
            self._layout = self._pipeline.get_bind_group_layout(0)
            self._no_normals = self._upload(np.empty(0, np.float32))

    def load(self, parts: Iterable[Tables]) -> None:
        """Copies the mesh to the device."""
        with _device_errors():
            for tables in parts:
                count, buffers = len(tables.vertices) - 1, list(map(self._upload, tables))
                self._parts.append(_Part(self._vertex_count, count, buffers))
                self._vertex_count += count

    def run(self, amounts: Floats, palette: Floats, dual: bool, normals: bool) -> list[Any]:
        """Submits all the poses. Returns new buffers: of positions, and of normals if asked for."""
        size = len(amounts) * self._vertex_count * POINT_BYTES
        with _device_errors():
            outputs = [
                self.device.create_buffer(size=size, usage="STORAGE|VERTEX|COPY_SRC")
                for _ in range(1 + normals)
            ]
            if size:
                step = self._poses_per_dispatch(max(amounts[0].nbytes, palette[0].nbytes))
                for first in range(0, len(amounts), step):
                    poses = slice(first, first + step)
                    self._submit(first, amounts[poses], palette[poses], dual, outputs)
        return outputs

    def read(self, buffer: Any) -> Floats:
        """Waits for an output, frees it on the device, and returns it as (poses, vertices, 3)."""
        with _device_errors():
            data = self.device.queue.read_buffer(buffer)
            buffer.destroy()
        return np.frombuffer(data, np.float32).reshape(-1, self._vertex_count, 3)

    def _poses_per_dispatch(self, pose_bytes: int) -> int:
        if pose_bytes > self.binding_bytes:
            raise InputError(
                f"the joints or shapes of one pose take {pose_bytes:,} bytes, but this device can "
                f"bind only {self.binding_bytes:,}"
            )
        largest = max(part.vertex_count for part in self._parts)
        in_a_window = 1 + (self._window_points - largest) // self._vertex_count
        return min(self._most_groups, self.binding_bytes // pose_bytes, in_a_window)

    def _submit(
        self, first_pose: int, amounts: Floats, palette: Floats, dual: bool, outputs: list[Any]
    ) -> None:
        """Dispatches each part for some poses, with a window of the outputs bound."""
        (pose_count, shape_count), stride = amounts.shape, self._vertex_count
        pose_buffers = self._upload(amounts), self._upload(palette)
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self._pipeline)
        for part in self._parts:
            start = (first_pose * stride + part.first) * POINT_BYTES
            lead = start % self._alignment
            size = lead + ((pose_count - 1) * stride + part.vertex_count) * POINT_BYTES
            counts = part.vertex_count, shape_count, palette.shape[1]
            parameters = np.array([*counts, lead // 4, 3 * stride, dual, len(outputs) - 1], "u4")
            inputs = self._upload(parameters, "UNIFORM"), *part.buffers, *pose_buffers
            resources = [_window(buffer, 0, buffer.size) for buffer in inputs]
            resources += [_window(buffer, start - lead, size) for buffer in outputs]
            if len(outputs) == 1:
                resources.append(_window(self._no_normals, 0, _LEAST_BYTES))
            entries = [{"binding": index, "resource": one} for index, one in enumerate(resources)]
            group = self.device.create_bind_group(layout=self._layout, entries=entries)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(-(-part.vertex_count // WORKGROUP_SIZE), pose_count)
        compute.end()
        self.device.queue.submit([encoder.finish()])

    def _upload(self, array: NDArray[Any], usage: str = "STORAGE") -> Any:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        if len(data) < _LEAST_BYTES:
            data = np.concatenate([data, np.zeros(_LEAST_BYTES - len(data), np.uint8)])
        return self.device.create_buffer_with_data(data=data, usage=usage)


def _window(buffer: Any, offset: int, size: int) -> dict[str, Any]:
    return {"buffer": buffer, "offset": offset, "size": size}
