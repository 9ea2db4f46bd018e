"""Operators that end a deformation, either keeping its shape or leaving no trace."""

from typing import Any

import numpy as np
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context

from ..common import findings, read, write
from ..common.operators import OsteoOperator
from . import live, members, stored
from .editing import needs_handles
from .problem import relative


class OSTEO_OT_apply_handles(OsteoOperator):
    """Keep the shape that the handles give. Other shape keys do what they did before"""

    bl_idname = "osteo.apply_handles"
    bl_label = "Apply Handles"

    apply_as: EnumProperty(
        name="Apply As",
        items=[
            ("SHAPE_KEY", "New Shape Key", "On each mesh that has moved"),
            ("MESH", "Mesh", "The mesh itself, and all its shape keys with it"),
        ],
    )
    name: StringProperty(name="Name", description="Of the shape key", default="Shape")
    keep_handles: BoolProperty(
        name="Keep Handles",
        description="Put the handles back at rest, ready for another shape",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_handles(context)

    def run(self, context: Context) -> None:
        state = context.scene.osteo_deform
        with write.outside_edit_mode(context):
            context.view_layer.update()
            live.bring_up_to_date(state)
            name, frames = self._free_name(state), []
            for handle in stored.handles(state):
                frames.append(np.eye(4))
                now = relative(handle.empty, state.meshes[0].skin)[:3, 3]
                frames[-1][:3, 3] = handle.rest = now if self.apply_as == "MESH" else handle.rest
            for index, entry in enumerate(state.meshes):
                shape = read.column(stored.preview(entry).points, "co", np.float32, 3)
                deltas = shape - read.rest_points(entry.skin)
                if self.apply_as == "MESH":
                    _move_mesh(entry, deltas)
                elif deltas.any() or index == 0:
                    self._keep_key(entry, name)
            if self.keep_handles:
                members.place_empties(context, frames)
                live.show(state)
            else:
                members.release(state)

    def _free_name(self, state: Any) -> str:
        """Returns one unused key name for all the meshes, because engines pair shapes by name."""
        used = {key.name for e in state.meshes for key in e.skin.data.shape_keys.key_blocks}
        return write.free_name(self.name or "Shape", used)

    def _keep_key(self, entry: Any, name: str) -> None:
        key = stored.preview(entry)
        key.name, key.value = name, float(not self.keep_handles)
        entry.key, entry.written, entry.had_keys = "", "", True
        if self.keep_handles:
            members.add_preview(entry)
        else:
            entry.skin.active_shape_key_index = entry.skin.data.shape_keys.key_blocks.find(name)


def _move_mesh(entry: Any, deltas: Any) -> None:
    data = entry.skin.data
    others = [key.points for key in data.shape_keys.key_blocks if key != stored.preview(entry)]
    for points in (*others, data.vertices):
        points.foreach_set("co", (read.column(points, "co", np.float32, 3) + deltas).ravel())
    data.update()
    stored.note_as_bound(entry)


class OSTEO_OT_remove_handles(OsteoOperator):
    """Remove the handles, and leave the meshes exactly as they were"""

    bl_idname = "osteo.remove_handles"
    bl_label = "Remove Handles"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_handles(context)

    def run(self, context: Context) -> None:
        stored.check_version(context.scene.osteo_deform)
        with write.outside_edit_mode(context):
            members.release(context.scene.osteo_deform)
        findings.publish(self, context, [])
