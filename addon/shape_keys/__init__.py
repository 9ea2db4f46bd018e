"""Shape keys: the operators for expressions, lip sync and authoring, and their panel and menu."""

from typing import Any

from bpy.types import Context

from ..common.findings_box import draw_findings
from ..common.panels import Order, OsteoPanel
from . import authoring, correctives, decimate, expressions, modifiers

_ROWS: list[dict[Any, str]] = [
    {
        expressions.OSTEO_OT_set_expression: "Expression",
        expressions.OSTEO_OT_save_expression: "Save",
    },
    {expressions.OSTEO_OT_lip_sync: "Lip Sync"},
    {
        authoring.OSTEO_OT_split_shape_key: "Split",
        authoring.OSTEO_OT_transfer_shape_keys: "Transfer",
    },
    {
        correctives.OSTEO_OT_make_posed_copy: "Posed Copy",
        correctives.OSTEO_OT_make_corrective: "Corrective",
    },
    {modifiers.OSTEO_OT_apply_modifiers: "Apply Modifiers"},
    {decimate.OSTEO_OT_decimate: "Decimate"},
    {
        authoring.OSTEO_OT_save_shape_keys: "Save Keys",
        authoring.OSTEO_OT_load_shape_keys: "Load Keys",
    },
]
_OPERATORS = [operator for row in _ROWS for operator in row]


class OSTEO_PT_faces(OsteoPanel):
    bl_label = "Shape Keys"
    bl_order = Order.SHAPE_KEYS
    bl_options = {"DEFAULT_CLOSED"}
    modes = ("OBJECT",)
    operators = _OPERATORS

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        for buttons in _ROWS:
            row = column.row(align=True)
            for operator, text in buttons.items():
                row.operator(operator.bl_idname, text=text)
            draw_findings(column, context, *buttons)


def _menu_entries(menu: Any, context: Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_DEFAULT"
    for operator in _OPERATORS:
        menu.layout.operator(operator.bl_idname, text=f"Osteo: {operator.bl_label}")


CLASSES = [*_OPERATORS, OSTEO_PT_faces]
MENUS = {"MESH_MT_shape_key_context_menu": _menu_entries}
