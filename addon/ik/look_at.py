"""The Look At operator."""

from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, UILayout

import osteo

from ..common import axes
from ..common.puppet import Puppet
from .posing import Plan, PosingOperator, named_object, selected_bones


def _with_those_between(puppet: Puppet, names: list[str]) -> list[str]:
    """They too are keyed, in case one does not inherit its parent's rotation."""
    found = dict.fromkeys(names)
    for name in names:
        above = [bone.name for bone in puppet.rig.pose.bones[name].parent_recursive]
        top = max((above.index(other) for other in names if other in above), default=0)
        found |= dict.fromkeys(above[:top])
    puppet.refuse_driven(found)
    return list(found)


class OSTEO_OT_look_at(PosingOperator):
    """Turn the selected spine, neck, head and eye bones towards an object, within IK limits"""

    bl_idname = "osteo.look_at"
    bl_label = "Look At"

    target: StringProperty(
        name="Target", description="The object to look at. By default the other selected one"
    )
    forward: EnumProperty(
        name="Forward",
        description="Where the character faces at rest",
        items=axes.ITEMS,
        default="NEGATIVE_Y",
    )
    up: EnumProperty(
        name="Up",
        description="Where the top of its head points at rest",
        items=axes.ITEMS,
        default="POSITIVE_Z",
    )

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "target", context.scene, "objects")
        layout.prop(self, "forward")
        layout.prop(self, "up")

    def plan(self, context: Context, puppet: Puppet) -> Plan:
        rig, names = puppet.rig, selected_bones(puppet)
        shares = {}
        for name, stiffness in puppet.stiffness(names).items():  # More, the nearer to the eyes.
            rank = 1 + sum(bone.name in names for bone in rig.pose.bones[name].parent_recursive)
            shares[name] = rank * (1 - float(stiffness.mean()))
        forward, up = (axes.nearest_own(rig.matrix_world, way) for way in (self.forward, self.up))
        gaze = osteo.ik.LookAt(
            puppet.skeleton, shares, forward=forward, up=up, limits=puppet.limits(names)
        )
        return Plan(
            puppet.rotations(_with_those_between(puppet, names)),
            lambda samples: gaze.track(samples.watched[0][:, :3, 3], start=samples.start),
            [named_object(context, self.target, "target")],
        )
