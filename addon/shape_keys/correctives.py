"""Operators that turn a sculpt of the posed mesh into a shape key."""

from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Object

import osteo
import osteo.io
from osteo._host.shapes import corrective_deltas

from ..common import read
from ..common.operators import OsteoOperator
from ..common.write import Changes, free_name
from . import convert
from .scratch import Scratch, scratch_copy


class OSTEO_OT_make_posed_copy(OsteoOperator):
    """Make a plain copy of the mesh as it is posed now, to sculpt a corrective on"""

    bl_idname = "osteo.make_posed_copy"
    bl_label = "Make Posed Copy"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_mesh(context)

    def run(self, context: Context) -> None:
        skin = context.active_object
        with scratch_copy(context, skin) as scratch:
            _pose(scratch)
            data = scratch.baked()
        copy = bpy.data.objects.new(f"{skin.name} Sculpt", data)
        copy.matrix_world = skin.matrix_world
        context.collection.objects.link(copy)
        skin.select_set(False)
        copy.select_set(True)
        context.view_layer.objects.active = copy


class OSTEO_OT_make_corrective(OsteoOperator):
    """Add a shape key that makes the active mesh, as it is posed, look like the other selected
    one"""

    bl_idname = "osteo.make_corrective"
    bl_label = "Make Corrective"

    name: StringProperty(name="Name", default="Corrective")
    rule: EnumProperty(
        name="Follows",
        items=[
            ("NONE", "Nothing", "It is set to 1, for you to key or drive"),
            ("COMBINATION", "Combination", "The product of the shape keys that are on now"),
            ("INBETWEEN", "In-Between", "The one key that is partly on now, and fades to its ends"),
        ],
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_mesh(context) or (
            None if len(convert.selected(context)) == 2 else "Select the sculpt, and then the mesh"
        )

    def run(self, context: Context) -> None:
        skin, sculpt = convert.selected(context)
        goal = read.column(
            sculpt.evaluated_get(context.evaluated_depsgraph_get()).data.vertices,
            "co",
            np.float32,
            3,
        )
        if len(goal) != len(skin.data.vertices):
            raise osteo.InputError(
                f'"{sculpt.name}" has {len(goal)} vertices, but "{skin.name}" has '
                f"{len(skin.data.vertices)}"
            )
        expression, sources = self._expression(skin)
        with scratch_copy(context, skin) as scratch:
            _pose(scratch)
            deltas = corrective_deltas(scratch.evaluate, scratch.mixed, goal)
        with Changes() as changes:
            name = free_name(self.name, [*convert.names([skin]), "Basis"])
            [block] = convert.write(changes, skin, {name: deltas})
            block.value = 1
            if sources:
                convert.drive(changes, block, expression, sources)

    def _expression(self, skin: Object) -> tuple[str, list[Any]]:
        if self.rule == "NONE":
            return "", []
        driven = convert.drivers(skin)
        on = [
            b for b in convert.blocks(skin) if b.value > 0 and not b.mute and b.name not in driven
        ]
        if self.rule == "COMBINATION":
            if not 0 < len(on) <= 8:
                raise osteo.InputError("turn on the shape keys that it should follow, 8 at most")
            return "*".join(f"clamp(v{i}/{block.value:.6f})" for i, block in enumerate(on)), on
        if len(on) != 1 or on[0].value >= 1:
            raise osteo.InputError("an in-between needs just one shape key on, and under 1")
        return f"max(0, min(v0/{on[0].value:.6f}, (1-v0)/{1 - on[0].value:.6f}))", on


def _pose(scratch: Scratch) -> None:
    """Poses the scratch copy by its shape keys and armatures, with no other modifier."""
    scratch.enable(
        [m.name for m in scratch.source.modifiers if m.type == "ARMATURE" and m.show_viewport]
    )
    scratch.evaluate(scratch.mixed)
