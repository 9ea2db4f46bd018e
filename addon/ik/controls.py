"""The list of a rig's controls: the operators that fill and edit it, and its panel."""

from typing import Any

from bpy.props import EnumProperty
from bpy.types import Context, UIList

import osteo
from osteo._host.reports import counted

from ..common import checks, control_list
from ..common.buttons import draw_tool
from ..common.control_rig import ControlRig, forget_trials, open_armature
from ..common.operators import OsteoOperator
from ..common.panels import Order, OsteoPanel, paragraph


class _ListOperator(OsteoOperator):
    @classmethod
    def needs(cls, context: Context) -> str | None:
        return checks.needs_rig(context)


class OSTEO_OT_find_controls(_ListOperator):
    """Try the rig's controls as its limbs are switched now, and list which poses which bone"""

    bl_idname = "osteo.find_controls"
    bl_label = "Find Controls"

    def run(self, context: Context) -> None:
        rig, stored = context.active_object, context.active_object.osteo_controls
        checks.check_editable(rig)
        context.view_layer.update()
        forget_trials()
        with open_armature(rig) as armature:
            if not isinstance(armature, ControlRig):
                raise osteo.InputError(
                    f'"{rig.name}" has no body that follows controls, so its own bones are posed'
                )
            found = armature.entries()
        stored.version = control_list.VERSION
        for name, bone, kind in found:
            if name not in stored.entries:
                entry = stored.entries.add()
                entry.name, entry.bone, entry.kind = name, bone, kind
        self.report({"INFO"}, f"{counted(len(found), 'control')} in use")


class OSTEO_OT_edit_controls(_ListOperator):
    """Add the active bone to the list of controls, remove an entry, or clear the list"""

    bl_idname = "osteo.edit_controls"
    bl_label = "Edit Controls"

    action: EnumProperty(
        name="Action",
        items=[
            ("ADD", "Add", "Add an entry for the active bone"),
            ("REMOVE", "Remove", "Remove the active entry"),
            ("CLEAR", "Clear", "Remove all entries"),
        ],
    )

    def run(self, context: Context) -> None:
        rig, stored = context.active_object, context.active_object.osteo_controls
        checks.check_editable(rig)
        control_list.load(rig)
        if self.action == "ADD":
            name = rig.data.bones.active.name if rig.data.bones.active else ""
            if not name or name not in stored.entries:
                stored.entries.add().name = name
            stored.version, stored.active = control_list.VERSION, stored.entries.find(name)
        elif rig.override_library:
            raise osteo.InputError(
                "an override cannot lose entries; set their kind to Never instead"
            )
        elif self.action == "CLEAR":
            stored.entries.clear()
        elif 0 <= stored.active < len(stored.entries):
            stored.entries.remove(stored.active)
            stored.active = max(stored.active - 1, 0)


class OSTEO_UL_controls(UIList):
    def draw_item(
        self, context: Context, layout: Any, owner: Any, entry: Any, icon: int, data: Any, name: str
    ) -> None:
        bones = owner.id_data.data.bones
        layout.alert = entry.name not in bones or (
            entry.bone not in bones and entry.kind != "NEVER"
        )
        layout.label(text=entry.name, translate=False)
        layout.label(text="Never" if entry.kind == "NEVER" else entry.bone, translate=False)


class OSTEO_PT_controls(OsteoPanel):
    bl_label = "Controls"
    bl_order = Order.CONTROLS
    bl_options = {"DEFAULT_CLOSED"}
    modes = ("POSE",)
    operators = (OSTEO_OT_find_controls, OSTEO_OT_edit_controls)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.mode in cls.modes)

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, context.active_object
        stored = rig.osteo_controls
        draw_tool(layout, context, OSTEO_OT_find_controls, icon="VIEWZOOM")
        if not stored.entries:
            paragraph(
                layout, context, "The tools find controls by themselves. List them to correct one"
            )
        row = layout.row()
        row.template_list("OSTEO_UL_controls", "", stored, "entries", stored, "active", rows=5)
        buttons = row.column(align=True)
        for action, icon in (("ADD", "ADD"), ("REMOVE", "REMOVE"), ("CLEAR", "TRASH")):
            buttons.operator(OSTEO_OT_edit_controls.bl_idname, text="", icon=icon).action = action
        if 0 <= stored.active < len(stored.entries):
            entry, column = stored.entries[stored.active], layout.column(align=True)
            column.prop_search(entry, "name", rig.data, "bones")
            column.prop_search(entry, "bone", rig.data, "bones")
            column.prop(entry, "kind")
