"""The Look At operator."""

from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, UILayout

import osteo
from osteo._host.posing import ancestors, look_at_shares

from ..common import axes
from ..common.posed_armature import PosedArmature
from .posing import USE_LIMITS, Plan, PosingOperator, named_object, selected_joints


def _with_bones_between(armature: PosedArmature, names: list[str]) -> list[str]:
    """Adds the bones between the named ones, to be keyed in case one does not inherit rotation."""
    found, skeleton = dict.fromkeys(names), armature.skeleton
    for name in names:
        above = [skeleton.names[joint] for joint in ancestors(skeleton, skeleton.index(name))]
        top = max((above.index(other) for other in names if other in above), default=0)
        found |= dict.fromkeys(above[:top])
    armature.refuse_driven(found)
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
    use_limits: USE_LIMITS

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "target", context.scene, "objects")
        layout.prop(self, "forward")
        layout.prop(self, "up")
        layout.prop(self, "use_limits")

    def plan(self, context: Context, armature: PosedArmature) -> Plan:
        rig, names = armature.rig, selected_joints(armature)
        shares = look_at_shares(armature.skeleton, armature.stiffness(names, natural=False))
        forward, up = (
            axes.nearest_local(rig.matrix_world, item) for item in (self.forward, self.up)
        )
        gaze = osteo.ik.LookAt(
            armature.skeleton,
            shares,
            forward=forward,
            up=up,
            limits=armature.limits(names, natural=self.use_limits),
        )
        return Plan(
            armature.rotations(_with_bones_between(armature, names)),
            lambda samples: gaze.track(samples.watched[0][:, :3, 3], start=samples.start),
            [named_object(context, self.target, "target")],
        )
