"""The Fit to Curve operator."""

from contextlib import AbstractContextManager, nullcontext

from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, UILayout

import osteo
from osteo import bezier
from osteo._host.arrays import transform_points
from osteo._host.posing import ChainFit

from ..common.posed_armature import PosedArmature
from .curves import spline_of
from .posing import Plan, PosingOperator, Samples, named_object


class OSTEO_OT_fit_to_curve(PosingOperator):
    """Lay the active bone and its parents along a curve, with no roll"""

    bl_idname = "osteo.fit_to_curve"
    bl_label = "Fit to Curve"

    curve: StringProperty(name="Curve", description="By default the other selected object")
    chain_length: IntProperty(
        name="Chain Length", description="How many bones, or 0 for all up to the root", min=0
    )
    stretch: BoolProperty(name="Stretch", description="Make the chain end where the curve does")
    twist: FloatProperty(
        name="Twist", description="Of the last bone, spread along the chain", unit="ROTATION"
    )

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "curve", context.scene, "objects")
        for name in ("chain_length", "stretch", "twist"):
            layout.prop(self, name)

    def open(self, context: Context) -> AbstractContextManager[PosedArmature]:
        return nullcontext(PosedArmature(context.active_object))

    def plan(self, context: Context, armature: PosedArmature) -> Plan:
        curve, skeleton = named_object(context, self.curve, "curve"), armature.skeleton
        warnings: list[str] = []
        splines: list[bezier.Spline] = []
        names = armature.chain(context.active_pose_bone.name, self.chain_length, warnings)[::-1]
        joints = list(map(skeleton.index, names))
        connected = [armature.bones[joint].bone.use_connect for joint in joints]
        fit = ChainFit(skeleton, joints, connected, stretch=self.stretch)

        def solve(samples: Samples) -> osteo.ik.Result:
            pairs = zip(samples.watched[0], splines, strict=True)
            curves = [transform_points(matrix, spline.segments) for matrix, spline in pairs]
            return fit.solve(curves, samples.start, self.twist)

        written = [
            *armature.rotations(names),
            *((skeleton.names[joint], "location") for joint in fit.translated),
            *((skeleton.names[joint], "scale") for joint in fit.scaled),
        ]
        return Plan(
            written, solve, [curve], warnings, lambda: splines.append(spline_of(context, curve))
        )
