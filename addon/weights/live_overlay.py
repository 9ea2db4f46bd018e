"""Draws one bone's weights over the meshes, which Blender does not in an armature's Edit Mode."""

from typing import Any

import numpy as np
from bpy.types import Context, Object, RegionView3D
from mathutils import Matrix, Vector

from ..common import compat
from .live_session import Solution

# These are the colours of Weight Paint mode, from weight 0 to weight 1, with an opacity.
_RAMP = np.array(
    [(0, 0, 0.5, 0.6), (0, 0.6, 0.6, 0.8), (0, 0.75, 0, 0.8), (0.9, 0.9, 0, 0.8), (1, 0, 0, 0.8)]
)
_LEVELS = 256
_COLOURS = np.column_stack(
    [np.interp(np.linspace(0, 4, _LEVELS), range(5), channel) for channel in _RAMP.T]
).astype(np.float32)
_LIFT = 1 / 500  # The overlay lies before the surface by this share of the view's distance.


class Overlay:
    """Keeps the meshes on the GPU, and sends only their colours again when the weights change."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._solution: Solution | None = None
        self._bone = ""
        self._surfaces: list[tuple[Any, Any]] = []  # Each mesh's positions and triangles.
        self._batches: list[Any] = []

    def draw(self, solution: Solution, bone: str, view: RegionView3D) -> None:
        import gpu

        if solution is not self._solution or bone != self._bone:
            self._update(solution, bone)
        shader = gpu.shader.from_builtin("SMOOTH_COLOR")
        towards_eye = view.view_rotation @ Vector((0, 0, view.view_distance * _LIFT))
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.blend_set("ALPHA")
        with gpu.matrix.push_pop():
            gpu.matrix.multiply_matrix(Matrix.Translation(towards_eye))
            # The first pass draws only depth, so that a layer just beneath does not show through.
            for has_colour in (False, True):
                gpu.state.color_mask_set(*[has_colour] * 4)
                gpu.state.depth_mask_set(not has_colour)
                for batch in self._batches:
                    batch.draw(shader)
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")

    def _update(self, solution: Solution, bone: str) -> None:
        from gpu.types import GPUBatch, GPUIndexBuf

        meshes, names = solution.problem.meshes, solution.skeleton.names
        drawn = [index for index, mesh in enumerate(meshes) if len(mesh.triangles)]
        if not self._solution or self._solution.problem is not solution.problem:
            self._surfaces = [
                (
                    _buffer("pos", meshes[index].vertices),
                    GPUIndexBuf(type="TRIS", seq=np.array(meshes[index].triangles, np.int32)),
                )
                for index in drawn
            ]
        joint = names.index(bone) if bone in names else -1
        self._solution, self._bone, self._batches = solution, bone, []
        for index, (positions, triangles) in zip(drawn, self._surfaces, strict=True):
            weights = solution.weights[index]
            own = np.einsum("ij,ij->i", weights.values, weights.joints == joint)
            levels = np.rint(own * (_LEVELS - 1)).astype(np.intp)
            batch = GPUBatch(type="TRIS", buf=positions, elem=triangles)
            batch.vertbuf_add(_buffer("color", _COLOURS.take(levels, axis=0, mode="clip")))
            self._batches.append(batch)


def draw_active_bone(context: Context, rig: Object) -> None:
    """Draws the active bone again, because the weights cover it even if it is In Front."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    bone, scale = rig.data.edit_bones.active, context.preferences.system.ui_scale
    ends = {"pos": [rig.matrix_world @ bone.head, rig.matrix_world @ bone.tail]}
    line = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    line.bind()
    line.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    line.uniform_float("lineWidth", 2 * scale)
    line.uniform_float("color", (1, 1, 1, 1))
    gpu.state.blend_set("ALPHA")
    batch_for_shader(line, "LINES", ends).draw(line)
    gpu.state.blend_set("NONE")
    point = gpu.shader.from_builtin(compat.POINT_SHADER)
    point.bind()
    point.uniform_float("color", (1, 1, 1, 1))
    gpu.state.point_size_set(8 * scale)
    batch_for_shader(point, "POINTS", ends).draw(point)


def _buffer(name: str, values: Any) -> Any:
    from gpu.types import GPUVertBuf, GPUVertFormat

    layout = GPUVertFormat()
    layout.attr_add(id=name, comp_type="F32", len=values.shape[1], fetch_mode="FLOAT")
    buffer = GPUVertBuf(layout, len(values))
    buffer.attr_fill(name, np.array(values, np.float32))
    return buffer
