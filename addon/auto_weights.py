"""The Auto Weights operator."""

from bpy.types import Context, Operator

import osteo

from . import read, write


class OSTEO_OT_auto_weights(Operator):
    """Parent the selected meshes to the active armature, and weight them together"""

    bl_idname = "osteo.auto_weights"
    bl_label = "Auto Weights"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        rig = context.active_object
        has_mesh = any(thing.type == "MESH" for thing in context.selected_editable_objects)
        if not (rig and rig.type == "ARMATURE" and has_mesh and context.mode in ("OBJECT", "POSE")):
            cls.poll_message_set("Select the meshes, and then the armature")
            return False
        return True

    def execute(self, context: Context) -> set[str]:
        rig = context.active_object
        skins = [thing for thing in context.selected_editable_objects if thing.type == "MESH"]
        context.view_layer.update()
        try:
            skeleton = read.skeleton(rig)
            weights = osteo.auto_weights([read.rest_mesh(skin) for skin in skins], skeleton)
        except osteo.OsteoError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for skin, part in zip(skins, weights, strict=True):
            write.vertex_groups(skin, skeleton, part)
            write.parent(skin, rig)
        for warning in weights[0].report.warnings:
            self.report({"WARNING"}, warning.message)
        return {"FINISHED"}
