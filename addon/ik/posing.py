"""What the posing operators share: sampling the scene, and writing a frame or a range of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.props import BoolProperty
from bpy.types import Context, Event, Object, UILayout

import osteo
from osteo._host.arrays import Doubles
from osteo._host.reports import counted

from ..common import actions, keys, read
from ..common.control_rig import open_armature
from ..common.handlers import Pause
from ..common.operators import RangeOperator, sentence
from ..common.posed_armature import PosedArmature
from ..common.write import Changes

USE_LIMITS: Any = BoolProperty(
    name="Body Limits",
    description="Keep to the natural limits of a body, wherever a bone has no IK limits of its own",
    default=True,
)

following_paused = Pause()  # Chains do not follow their targets while bones are being set.


@dataclass(frozen=True)
class Samples:
    """The scene at each frame. The matrices of `watched` objects are in the armature's space."""

    frames: Sequence[int]
    start: osteo.Pose
    placement: Doubles
    watched: list[Doubles]
    channels: list[keys.Channels]


@dataclass
class Plan:
    """What an operator solves. `solve` gives a pose by frame, whose `written` channels are kept."""

    written: list[tuple[str, str]]
    solve: Callable[[Samples], osteo.ik.Result]
    watched: Sequence[Object] = ()
    warnings: list[str] = field(default_factory=list)
    # `record` is called at each frame, to read more of the scene.
    record: Callable[[], object] = lambda: None
    # `finish` is called once the result is written, with the poses that the rig really takes.
    finish: Callable[[osteo.Pose], object] = lambda _: None


def posing_needs(context: Context) -> str | None:
    if context.mode != "POSE" or context.active_object.type != "ARMATURE":
        return "Put an armature in Pose Mode"
    if context.active_object.data.pose_position == "REST":
        return "Switch the armature from Rest Position to Pose Position"
    return None if context.active_pose_bone else "Select a bone"


def selected_bones(rig: Object) -> list[str]:
    return [
        rig.data.bones[index].name for index in np.flatnonzero(read.selected_bones(rig)).tolist()
    ]


def selected_joints(armature: PosedArmature) -> list[str]:
    if not (names := selected_bones(armature.rig)):
        raise osteo.InputError("no bone is selected")
    return list(dict.fromkeys(joint for name in names for joint in armature.joints_of(name)))


def named_object(context: Context, name: str, role: str) -> Object:
    """Returns the object of that name or, if the name is empty, the other selected object."""
    others = [obj for obj in context.selected_objects if obj != context.active_object]
    if not name and len(others) == 1:
        return others[0]
    if (obj := context.scene.objects.get(name)) is None:
        raise osteo.InputError(
            f'there is no object "{name}" to be the {role}' if name else f"choose a {role}"
        )
    return obj


def sample(
    context: Context, armature: PosedArmature, plan: Plan, frames: Sequence[int] | None
) -> Samples:
    """Reads the scene at each frame or, if `frames` is None, as it was last evaluated."""
    rig, poses, object_matrices, channels = armature.rig, [], [], []
    numbers = frames or [context.scene.frame_current]
    for frame in numbers:
        if frames:
            context.scene.frame_set(frame)
        plan.record()
        poses.append(armature.matrices())
        channels.append(armature.snapshot(frame, plan.written))
        inverse = rig.matrix_world.inverted_safe()
        object_matrices.append(
            [rig.matrix_world.copy(), *(inverse @ obj.matrix_world for obj in plan.watched)]
        )
    placement, *others = np.array(object_matrices, float).swapaxes(0, 1)
    return Samples(
        numbers, armature.skeleton.pose_from_matrices(poses), placement, others, channels
    )


class PosingOperator(RangeOperator):
    """Poses the current frame, or bakes a range. Subclasses define `plan` and `draw_options`."""

    bake: BoolProperty(
        name="Bake",
        description="Key every frame of a range into a new action, a copy of the present one",
        options={"SKIP_SAVE"},
    )

    def plan(self, context: Context, armature: PosedArmature) -> Plan:
        raise NotImplementedError

    def draw_options(self, context: Context, layout: UILayout) -> None:
        raise NotImplementedError

    def open(self, context: Context) -> AbstractContextManager[PosedArmature]:
        return open_armature(
            context.active_object,
            selected_bones(context.active_object) or [context.active_pose_bone.name],
            alone=True,
        )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return posing_needs(context)

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.default_range(context.scene)
        return set(context.window_manager.invoke_props_dialog(self))

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.draw_options(context, self.layout)
        self.layout.prop(self, "bake")
        frames = self.layout.column(align=True)
        frames.active = self.bake
        frames.prop(self, "frame_start")
        frames.prop(self, "frame_end")

    def run(self, context: Context) -> None:
        self.default_range(context.scene)
        frames = self.frames(context.scene) if self.bake else None
        context.view_layer.update()
        with following_paused, self.open(context) as armature:
            self._pose(context, armature, frames)

    def _pose(self, context: Context, armature: PosedArmature, frames: range | None) -> None:
        plan = self.plan(context, armature)
        _check_watched(armature.rig, plan, self.bake)
        if self.bake:
            actions.check_can_bake(armature.rig)
        with actions.keeping_the_frame(context) if self.bake else nullcontext():
            samples = sample(context, armature, plan, frames)
            result = plan.solve(samples)
            numbers = samples.frames
            keyed = armature.by_frame(numbers, result.pose, plan.written, samples.channels[0])
            if frames:
                with Changes() as changes:
                    actions.bake_range(
                        changes,
                        context.scene,
                        armature.rig,
                        self.bl_label,
                        keyed,
                        samples.channels[-1],
                    )
            else:
                keys.assign(armature.rig, keyed[numbers[0]])
                keys.auto_key(context, armature.rig, keyed[numbers[0]])
            plan.finish(armature.achieved(numbers, result.pose))
            warnings = [
                *plan.warnings,
                *_misses(result, numbers),
                armature.first_mismatch(
                    context, numbers, result.pose, plan.written, step=self.bake
                ),
            ]
        for warning in filter(None, warnings):
            self.report({"WARNING"}, sentence(warning))


def _check_watched(rig: Object, plan: Plan, bake: bool) -> None:
    moved = {name for name, _ in plan.written}
    for obj in plan.watched:
        if bake and obj.hide_viewport:
            raise osteo.InputError(f'"{obj.name}" is disabled in viewports, so it does not move')
        bone = read.carrying_bone(obj, rig)
        if bone and moved & {b.name for b in (bone, *bone.parent_recursive)}:
            raise osteo.InputError(f'"{obj.name}" is carried by a bone that the solve would move')


def _misses(result: osteo.ik.Result, frames: Sequence[int]) -> Iterator[str]:
    for flags, what in (
        (~result.reached & ~result.lagging, "the goal is out of reach"),
        (result.singular, "the pole is in line with the limb"),
        (result.lagging, "the pose lags so as not to jump"),
    ):
        if flags.any():
            first = frames[int(flags.argmax())]
            yield f"{what} on {counted(int(flags.sum()), 'frame')}, from frame {first}"
