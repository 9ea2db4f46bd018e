"""What the posing operators share: sampling the scene, and writing a frame or a range of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
from bpy.props import BoolProperty
from bpy.types import Context, Event, Object, UILayout

import osteo
from osteo._base.arrays import Doubles
from osteo._base.words import counted

from ..common import actions, keys, read
from ..common.handlers import Pause
from ..common.operators import RangeOperator, sentence
from ..common.puppet import Puppet
from ..common.write import Changes

_FRAMES_CHECKED = 25

following_paused = Pause()  # While bones are being set.


@dataclass(frozen=True)
class Samples:
    """The scene at each frame. Watched objects are in the armature's space."""

    frames: Sequence[int]
    start: osteo.Pose
    placement: Doubles
    watched: list[Doubles]
    channels: list[keys.Channels]


@dataclass
class Plan:
    """`solve` gives a result for each frame, of which the `written` channels are kept."""

    written: list[tuple[str, str]]
    solve: Callable[[Samples], osteo.ik.Result]
    watched: Sequence[Object] = ()
    warnings: list[str] = field(default_factory=list)
    record: Callable[[], object] = lambda: None  # Is called at each frame, to note anything else.
    finish: Callable[[], object] = lambda: None  # Is called once the result is written.


def posing_needs(context: Context) -> str | None:
    if context.mode != "POSE" or context.active_object.type != "ARMATURE":
        return "Put an armature in Pose Mode"
    if context.active_object.data.pose_position == "REST":
        return "Switch the armature from Rest Position to Pose Position"
    return None if context.active_pose_bone else "Select a bone"


def selected_bones(puppet: Puppet) -> list[str]:
    names = [puppet.skeleton.names[j] for j in np.flatnonzero(read.selected_bones(puppet.rig))]
    if not names:
        raise osteo.InputError("no bone is selected")
    return names


def named_object(context: Context, name: str, role: str) -> Object:
    """With no name, the other selected object."""
    others = [thing for thing in context.selected_objects if thing != context.active_object]
    if not name and len(others) == 1:
        return others[0]
    if (thing := context.scene.objects.get(name)) is None:
        raise osteo.InputError(
            f'there is no object "{name}" to be the {role}' if name else f"choose a {role}"
        )
    return thing


def sample(context: Context, puppet: Puppet, plan: Plan, frames: Sequence[int] | None) -> Samples:
    """With no `frames`, the scene as it was last evaluated."""
    rig, poses, places, channels = puppet.rig, [], [], []
    numbers = frames or [context.scene.frame_current]
    for frame in numbers:
        if frames:
            context.scene.frame_set(frame)
        plan.record()
        poses.append(puppet.matrices())
        channels.append(keys.current(rig, plan.written))
        inverse = rig.matrix_world.inverted_safe()
        places.append(
            [rig.matrix_world.copy(), *(inverse @ thing.matrix_world for thing in plan.watched)]
        )
    placement, *others = np.array(places, float).swapaxes(0, 1)
    return Samples(numbers, puppet.skeleton.pose_from_matrices(poses), placement, others, channels)


class PosingOperator(RangeOperator):
    """Subclasses define `plan` and `draw_options`. It poses the current frame, or bakes a range."""

    bake: BoolProperty(
        name="Bake",
        description="Key every frame of a range into a new action, a copy of the present one",
        options={"SKIP_SAVE"},
    )

    def plan(self, context: Context, puppet: Puppet) -> Plan:
        raise NotImplementedError

    def draw_options(self, context: Context, layout: UILayout) -> None:
        raise NotImplementedError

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
        puppet = Puppet(context.active_object)
        plan = self.plan(context, puppet)
        _check_watched(puppet.rig, plan, self.bake)
        if self.bake:
            actions.check_can_bake(puppet.rig)
        with following_paused, actions.keeping_the_frame(context) if self.bake else nullcontext():
            samples = sample(context, puppet, plan, frames)
            result = plan.solve(samples)
            numbers = samples.frames
            keyed = puppet.by_frame(numbers, result.pose, plan.written, samples.channels[0])
            if frames:
                with Changes() as changes:
                    actions.bake_range(
                        changes,
                        context.scene,
                        puppet.rig,
                        self.bl_label,
                        keyed,
                        samples.channels[-1],
                    )
            else:
                keys.assign(puppet.rig, keyed[numbers[0]])
                keys.auto_key(context, puppet.rig, keyed[numbers[0]])
            plan.finish()
            warnings = [
                *plan.warnings,
                *_misses(result, numbers),
                *self._check(context, puppet, plan, result, numbers),
            ]
        for warning in warnings:
            self.report({"WARNING"}, sentence(warning))

    def _check(
        self,
        context: Context,
        puppet: Puppet,
        plan: Plan,
        result: osteo.ik.Result,
        frames: Sequence[int],
    ) -> Iterator[str]:
        """Whether Blender shows what was solved."""
        for index in range(0, len(frames), 1 + len(frames) // _FRAMES_CHECKED):
            if self.bake:
                context.scene.frame_set(frames[index])
            context.view_layer.update()
            if warning := puppet.astray(result.pose[index], plan.written, frames[index]):
                yield warning
                return


def _check_watched(rig: Object, plan: Plan, bake: bool) -> None:
    moved = {name for name, _ in plan.written}
    for thing in plan.watched:
        if bake and thing.hide_viewport:
            raise osteo.InputError(f'"{thing.name}" is disabled in viewports, so it does not move')
        bone = read.carrying_bone(thing, rig)
        if bone and moved & {b.name for b in (bone, *bone.parent_recursive)}:
            raise osteo.InputError(f'"{thing.name}" is carried by a bone that the solve would move')


def _misses(result: osteo.ik.Result, frames: Sequence[int]) -> Iterator[str]:
    for flags, what in (
        (~result.reached & ~result.lagging, "the goal is out of reach"),
        (result.singular, "the pole is in line with the limb"),
        (result.lagging, "the pose lags so as not to jump"),
    ):
        if flags.any():
            first = frames[int(flags.argmax())]
            yield f"{what} on {counted(int(flags.sum()), 'frame')}, from frame {first}"
