"""The last panel of the tab, which says what the other modes offer and switches to them."""

from typing import NamedTuple

from bpy.types import Context

from .common.panels import Order, OsteoPanel


class _Mode(NamedTuple):
    text: str
    icon: str
    object_type: str | None  # The type that the active object must have, or None for any.
    object_mode: str


_MODES = {
    "OBJECT": _Mode("Object: rig, bind, shape keys", "OBJECT_DATAMODE", None, "OBJECT"),
    "POSE": _Mode("Pose: drag, aim, plant feet", "POSE_HLT", "ARMATURE", "POSE"),
    "PAINT_WEIGHT": _Mode("Weight Paint: brush, marks", "WPAINT_HLT", "MESH", "WEIGHT_PAINT"),
    "EDIT_MESH": _Mode("Edit Mesh: marks, handles", "EDITMODE_HLT", "MESH", "EDIT"),
}


class OSTEO_PT_other_modes(OsteoPanel):
    bl_label = "In Other Modes"
    bl_order = Order.OTHER_MODES

    @classmethod
    def poll(cls, context: Context) -> bool:
        return True

    def draw(self, context: Context) -> None:
        column, active = self.layout.column(align=True), context.active_object
        for mode in (mode for name, mode in _MODES.items() if name != context.mode):
            row = column.row(align=True)
            button = row.operator("object.mode_set", text=mode.text, icon=mode.icon)
            row.enabled = bool(active and mode.object_type in (None, active.type))
            if row.enabled:
                button.mode = mode.object_mode


CLASSES = [OSTEO_PT_other_modes]
MENUS: dict[str, object] = {}
