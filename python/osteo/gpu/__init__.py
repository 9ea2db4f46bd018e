"""Blend shapes and skinning in one compute shader, run through `wgpu` (the extra `gpu`)."""

from osteo.gpu._device_mesh import DeviceMesh

__all__ = ["DeviceMesh"]
