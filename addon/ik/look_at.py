"""The Look At operator."""

import numpy as np
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Object, UILayout

import osteo
from osteo._arrays import Doubles

from ..frame.puppet import Puppet
from .posing import Plan, PosingOperator, named_object, selected_bones

_AXES = [
    (f"{sign}_{axis}", f"{mark}{axis}", f"The world's {mark}{axis}")
    for sign, mark in (("POSITIVE", "+"), ("NEGATIVE", "-"))
    for axis in "XYZ"
]


def _with_those_between(puppet: Puppet, names: list[str]) -> list[str]:
    """They too are keyed, in case one does not inherit its parent's rotation."""
    found = dict.fromkeys(names)
    for name in names:
        above = [bone.name for bone in puppet.rig.pose.bones[name].parent_recursive]
        top = max((above.index(other) for other in names if other in above), default=0)
        found |= dict.fromkeys(above[:top])
    puppet.refuse_driven(found)
    return list(found)


def _own_axis(rig: Object, world_axis: str) -> Doubles:
    """The armature's axis that is nearest to it, so that the rig may stand a little turned."""
    wanted = np.eye(3)["XYZ".index(world_axis[-1])] * (1 if world_axis[0] == "P" else -1)
    along = wanted @ np.array(rig.matrix_world.to_3x3().normalized(), float)
    axis: Doubles = np.sign(along) * (np.arange(3) == np.abs(along).argmax())
    return axis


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
        items=_AXES,
        default="NEGATIVE_Y",
    )
    up: EnumProperty(
        name="Up",
        description="Where the top of its head points at rest",
        items=_AXES,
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
        forward, up = _own_axis(rig, self.forward), _own_axis(rig, self.up)
        gaze = osteo.ik.LookAt(
            puppet.skeleton, shares, forward=forward, up=up, limits=puppet.limits(names)
        )
        return Plan(
            puppet.rotations(_with_those_between(puppet, names)),
            lambda samples: gaze.track(samples.watched[0][:, :3, 3], start=samples.start),
            [named_object(context, self.target, "target")],
        )
