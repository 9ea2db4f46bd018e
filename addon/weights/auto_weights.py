"""The Auto Weights operator."""

from typing import Any

from bpy.props import BoolProperty
from bpy.types import Context

import osteo

from ..common.operators import MAX_INFLUENCES, LongOperator, Task, option_description
from . import selection, stored_options
from .binding import Binding


class OSTEO_OT_auto_weights(LongOperator):
    """Bind the selected meshes to the armature by heat diffusion, however dirty they are"""

    bl_idname = "osteo.auto_weights"
    bl_label = "Auto Weights"

    max_influences: MAX_INFLUENCES
    ignore_tails: BoolProperty(
        name="Ignore Tails",
        description="Take each bone to run to its children, for imported rigs whose bones point "
        "elsewhere. B-Bones count as straight. Until you set it, Osteo decides",
        options={"SKIP_SAVE"},
    )
    refine: BoolProperty(
        name="Refine",
        description="Correct heat diffusion with the learned model. Off gives heat diffusion alone",
        default=True,
    )
    include_controls: BoolProperty(
        name="Include Controls",
        description="Also weight IK targets, poles, a root on the floor and end markers, if they "
        "have Deform on",
        options={"SKIP_SAVE"},
    )
    only_selected_bones: BoolProperty(
        name="Selected Bones",
        description="Replace only the groups of the bones that are selected in Pose Mode",
        options={"SKIP_SAVE"},
    )
    make_room: BoolProperty(
        name="Make Room",
        description="Scale the weights of unselected bones, so that each vertex still sums to 1",
    )
    only_selected_vertices: BoolProperty(
        name="Selected Vertices",
        description="Weight only the selected vertices, and blend them into those around",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return option_description(properties, "only_selected_bones") or option_description(
            properties, "only_selected_vertices"
        )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        found = selection.find(context)
        return found if isinstance(found, str) else None

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.prop(self, "max_influences")
        layout.prop(self, "refine")
        layout.prop(self, "ignore_tails")
        layout.prop(self, "include_controls")
        only = layout.column(heading="Only")
        only.prop(self, "only_selected_vertices")
        only.prop(self, "only_selected_bones")
        row = only.row()
        row.active = self.only_selected_bones
        row.prop(self, "make_room")

    def prepare(self, context: Context) -> Task[list[osteo.Weights]]:
        found = selection.find(context)
        if isinstance(found, str):
            raise osteo.InputError(found)
        is_set = self.properties.is_property_set("ignore_tails")
        options = stored_options.Options(
            self.ignore_tails if is_set else None, self.refine, self.include_controls
        )
        only = self.only_selected_bones, self.only_selected_vertices
        return Binding(self, self.max_influences, options, *only, self.make_room).task(
            context, found
        )
