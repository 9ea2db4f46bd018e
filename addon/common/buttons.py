"""Draws a tool in a panel: its button, its main options, and what it found."""

from collections.abc import Mapping, Sequence

from bpy.types import Context, Operator, UILayout

from .findings_box import draw_findings

_Values = Mapping[str, object]


def draw_tool(
    layout: UILayout,
    context: Context,
    operator: type[Operator],
    options: Sequence[str] = (),
    *,
    text: str | None = None,
    icon: str = "NONE",
    large: bool = False,
    values: _Values | None = None,
    variants: Mapping[str, _Values] | None = None,
) -> None:
    """Draws an operator's button, with its main options beside it and its findings below.

    The fields edit the options that Blender remembers from the operator's last run. So they agree
    with the redo panel, are not saved in the file, and do not affect a script's call. Menus and
    shortcuts use them too, except for an option with SKIP_SAVE.

    Args:
        options: Names of the operator's properties. A single one shares the row of a small button;
            otherwise they go below it, two to a row.
        text: The button's label, by default the operator's.
        large: Whether this is the panel's main button.
        values: Properties that the button sets, whatever was used last.
        variants: More buttons, in one row: by label, the properties that each sets as well.
    """
    last = context.window_manager.operator_properties_last(operator.bl_idname)
    shown = {name: getattr(last, name) for name in options if last.is_property_set(name)}

    def button(row: UILayout, label: str, own: _Values, icon: str = "NONE") -> None:
        properties = row.operator(operator.bl_idname, text=label, icon=icon)
        for name, value in {**shown, **(values or {}), **own}.items():
            setattr(properties, name, value)

    column = layout.column(align=True)
    is_one_row = len(options) == 1 and not large
    row = column.split(factor=0.4, align=True) if is_one_row else column.row(align=True)
    row.scale_y = 1.4 if large else 1
    button(row, text or operator.bl_label, {}, icon)
    if variants:
        others = column.row(align=True)
        for label, own in variants.items():
            button(others, label, own)
    for index, name in enumerate(options):
        if index % 2 == 0 and not is_one_row:
            row = column.row(align=True)
        row.prop(last, name)
    draw_findings(column, context, operator)
