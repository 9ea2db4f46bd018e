"""The Fit to Curve operator."""

import numpy as np
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, UILayout

import osteo
from osteo import bezier

from ..common import read
from ..common.puppet import Puppet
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

    def plan(self, context: Context, puppet: Puppet) -> Plan:
        curve, warnings, splines = (
            named_object(context, self.curve, "curve"),
            list[str](),
            list[bezier.Spline](),
        )
        names, skeleton = (
            puppet.chain(context.active_pose_bone.name, self.chain_length, warnings)[::-1],
            puppet.skeleton,
        )
        joints = list(map(skeleton.index, names))
        solver = osteo.ik.AlongSpline(skeleton, joints[0], joints[-1], stretch=self.stretch)
        connected = [puppet.bones[joint].bone.use_connect for joint in joints]
        grows = self.stretch and any(connected[1:])  # Connected bones cannot move apart.
        moved = names[connected[0] :][
            : None if self.stretch and not grows else int(not connected[0])
        ]

        def solve(samples: Samples) -> osteo.ik.Result:
            start = samples.start
            placed = [
                read.transformed(m, s.segments)
                for m, s in zip(samples.watched[0], splines, strict=True)
            ]
            if connected[0]:  # It cannot go to the curve, so the curve comes to it.
                heads = skeleton.joint_matrices(start)[:, joints[0], :3, 3]
                placed = [
                    segments - segments[0, 0] + head
                    for segments, head in zip(placed, heads, strict=True)
                ]
            start.rotations[:, joints] = 1, 0, 0, 0  # Or each run would add its twist again.
            start.translations[:, joints[1:]] = 0
            if self.stretch:
                start.scales[:, joints[-1]] = 1
            result = solver.solve(list(map(bezier.Spline, placed)), twist=self.twist, start=start)
            if grows:
                spans = (
                    np.linalg.norm(
                        np.diff(skeleton.joint_matrices(pose)[..., :3, 3][:, joints], axis=1),
                        axis=2,
                    ).sum(axis=1)
                    for pose in (result.pose, start)
                )
                result.pose.scales[:, joints[0]] *= np.divide(*spans)[:, None]
                result.pose.translations[:, joints[1:]] = 0
                result.pose.scales[:, joints[-1]] = 1
            result.reached[:] = True  # Unless it stretches, it is not meant to end there.
            return result

        written = [
            *puppet.rotations(names),
            *((n, "location") for n in moved),
            *[(names[0], "scale")] * grows,
            *[(names[-1], "scale")] * self.stretch,
        ]
        return Plan(
            written, solve, [curve], warnings, lambda: splines.append(spline_of(context, curve))
        )
