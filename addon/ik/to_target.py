"""The Solve to Target operator."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from functools import partial

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object, UILayout

import osteo
from osteo._host.posing import limit_two_bone, unlocked

from ..common.control_rig import open_armature
from ..common.posed_armature import PosedArmature
from . import live
from .posing import USE_LIMITS, Plan, PosingOperator, Samples, named_object


@dataclass
class Settings:
    """A copy of the operator's options, so that following goes on after the operator ends."""

    method: str
    chain_length: int
    use_rotation: bool
    keep_pole_offset: bool
    softness: float
    max_stretch: float
    use_limits: bool
    pole_angle: float | None = None  # The first solve sets this if the pole's offset is to be kept.


def make_plan(
    settings: Settings,
    selected: str,
    armature: PosedArmature,
    watched: list[Object],
    *,
    restarts: int = 64,
) -> Plan:
    warnings: list[str] = []
    two_bone, skeleton = settings.method == "TWO_BONE", armature.skeleton
    bone = armature.joint_of(selected)
    if bone != selected and two_bone and bone in (*armature.natural.hands, *armature.natural.feet):
        bone = armature.chain(bone, 2, warnings)[-1]  # The control of a hand stands for its arm.
    names = armature.chain(bone, 2 if two_bone else settings.chain_length, warnings)
    if two_bone and len(names) < 2:
        raise osteo.InputError("; ".join([f'Two-Bone needs "{bone}" and a parent', *warnings]))
    solver = osteo.ik.Solver(
        skeleton,
        bone,
        method="ccd" if settings.method == "CCD" else "jacobian",
        root=names[-1],
        limits=armature.limits(names, natural=settings.use_limits),
        stiffness=armature.stiffness(names, natural=settings.use_limits),
        restarts=restarts,
    )

    bones = armature.rig.data.bones
    to_joint = (bones[selected].matrix_local.inverted() @ bones[bone].matrix_local).to_quaternion()

    def solve(samples: Samples) -> osteo.ik.Result:
        target, *pole = samples.watched
        poles = pole[0][:, :3, 3] if pole else None
        if not two_bone:
            orientations = (
                osteo.rotations.multiply(
                    osteo.rotations.from_matrix(target[:, None, :3, :3]), to_joint
                )
                if settings.use_rotation
                else None
            )
            return solver.track(
                target[:, None, :3, 3], orientations, start=samples.start, poles=poles
            )

        start = samples.start
        if settings.use_limits:
            start = unlocked(skeleton, bone, start, target[:, :3, 3])
        limb = osteo.ik.TwoBone(
            skeleton, names[1], bone, softness=settings.softness, max_stretch=settings.max_stretch
        )
        # Without this reset, each solve would stretch the last one's result.
        if settings.max_stretch > 1:
            start.scales[:, skeleton.index(names[1])] = 1
        if settings.keep_pole_offset and poles is not None and settings.pole_angle is None:
            settings.pole_angle = limb.pole_angle(poles[0], start=start[0])
        angle = settings.pole_angle or 0
        unlimited = limb.track(target[:, :3, 3], start=start, poles=poles, pole_angle=angle)
        return limit_two_bone(
            unlimited,
            solver,
            skeleton,
            bone,
            upper=names[1],
            softness=settings.softness,
            has_pole=poles is not None,
        )

    stretched = [(names[1], "scale")] if two_bone and settings.max_stretch > 1 else []
    return Plan(armature.rotations(names) + stretched, solve, watched, warnings)


class OSTEO_OT_solve_to_target(PosingOperator):
    """Turn the active bone and its parents, within IK limits, until its tail meets an object"""

    bl_idname = "osteo.solve_to_target"
    bl_label = "Solve to Target"

    target: StringProperty(
        name="Target", description="The object to reach. By default the other selected one"
    )
    pole: StringProperty(name="Pole", description="An object for the chain to bend towards")
    method: EnumProperty(
        name="Method",
        items=[
            ("JACOBIAN", "Jacobian", "Spreads the move over the whole chain"),
            ("CCD", "CCD", "Favours the bones near the tip"),
            ("TWO_BONE", "Two-Bone", "The bone and its parent, as an arm or a leg"),
        ],
    )
    chain_length: IntProperty(
        name="Chain Length", description="How many bones move, or 0 for all up to the root", min=0
    )
    use_rotation: BoolProperty(name="Rotation", description="Take the target's rotation too")
    keep_pole_offset: BoolProperty(
        name="Keep Pole Offset",
        description="Keep the knee at its present angle from the pole",
    )
    softness: FloatProperty(
        name="Softness",
        description="The share of the limb over which its reach fades, so the knee does not pop",
        min=0,
        max=1,
        soft_max=0.2,
    )
    max_stretch: FloatProperty(
        name="Max Stretch",
        description="The largest factor that the limb may be lengthened by",
        default=1,
        min=1,
        soft_max=2,
    )
    use_limits: USE_LIMITS
    follow: BoolProperty(
        name="Follow",
        description="Go on solving whenever the target moves, until Stop Following",
        options={"SKIP_SAVE"},
    )

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "target", context.scene, "objects")
        layout.prop_search(self, "pole", context.scene, "objects")
        layout.prop(self, "method")
        limb = ("keep_pole_offset", "softness", "max_stretch")
        for name in (
            *(limb if self.method == "TWO_BONE" else ("chain_length", "use_rotation")),
            "use_limits",
            "follow",
        ):
            layout.prop(self, name)

    def open(self, context: Context) -> AbstractContextManager[PosedArmature]:
        return open_armature(context.active_object, [context.active_pose_bone.name], alone=True)

    def plan(self, context: Context, armature: PosedArmature) -> Plan:
        return make_plan(
            self._settings(), context.active_pose_bone.name, armature, self._watched(context)
        )

    def run(self, context: Context) -> None:
        rig, bone = context.active_object, context.active_pose_bone.name
        super().run(context)
        live.stop(rig, bone)
        if self.follow and not self.bake:
            live.start(
                rig,
                bone,
                self._watched(context),
                partial(make_plan, self._settings(), restarts=0),
            )

    def _settings(self) -> Settings:
        return Settings(
            **{option.name: getattr(self, option.name) for option in fields(Settings)[:-1]}
        )

    def _watched(self, context: Context) -> list[Object]:
        poles = [named_object(context, self.pole, "pole")] if self.pole else []
        return [named_object(context, self.target, "target"), *poles]
