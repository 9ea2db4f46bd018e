"""The Decimate operator."""

import bpy
from bpy.props import IntProperty
from bpy.types import Context

from ..common.operators import DialogOperator
from ..common.write import Changes
from . import convert, modifiers


class OSTEO_OT_decimate(DialogOperator):
    """Make a level of detail: a copy of the selected meshes, with their weights and shape keys"""

    bl_idname = "osteo.decimate"
    bl_label = "Decimate"

    faces: IntProperty(
        name="Triangles",
        description="Over all the meshes, before their modifiers",
        default=3000,
        min=4,
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_mesh(context)

    def run(self, context: Context) -> None:
        skins = convert.selected(context)
        ratio = self.faces / max(sum(len(skin.data.loop_triangles) for skin in skins), 1)
        with Changes() as changes:
            for skin in skins:
                modifiers.check_geometry(skin)
                copy = skin.copy()
                copy.data, copy.name = skin.data.copy(), f"{skin.name} LOD"
                changes.on_failure(bpy.data.meshes.remove, copy.data)
                changes.on_failure(bpy.data.objects.remove, copy)
                context.collection.objects.link(copy)
                modifier = copy.modifiers.new("Decimate", "DECIMATE")
                modifier.ratio, modifier.use_collapse_triangulate = min(ratio, 1), True
                modifiers.apply(context, copy, [modifier.name])
                changes.on_failure(skin.select_set, True)
                skin.select_set(False)
                if skin == context.active_object:
                    changes.set(context.view_layer.objects, "active", copy)
