"""Operators that turn a sculpt of the posed mesh into a shape key."""

from typing import Any

import numpy as np
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object

import osteo
from osteo._host.arrays import Doubles, Floats, transform_points
from osteo._host.pose_correctives import read_pose_rule, sculpted_joint
from osteo._host.shapes import corrective_deltas

from ..common import read
from ..common.operators import OsteoOperator
from ..common.write import Changes, free_name
from . import convert, pose_drivers, sculpts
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
        copy = sculpts.new(context, skin, data)
        skin.select_set(False)
        copy.select_set(True)
        context.view_layer.objects.active = copy


class OSTEO_OT_make_corrective(OsteoOperator):
    """Turn the selected sculpt into a shape key of the mesh that it is a posed copy of. For any
    other sculpt, select it and then the mesh"""

    bl_idname = "osteo.make_corrective"
    bl_label = "Make Corrective"

    name: StringProperty(name="Name", default="Corrective")
    rule: EnumProperty(
        name="Follows",
        items=[
            ("NONE", "Nothing", "It is set to 1, for you to key or drive"),
            ("COMBINATION", "Combination", "The product of the shape keys that are on now"),
            ("INBETWEEN", "In-Between", "The one key that is partly on now, and fades to its ends"),
            ("POSE", "Pose", "A bone: 1 at its rotation now, and 0 at rest and its other poses"),
            ("AUTOMATIC", "Automatic", "The pose if the rig bends the mesh, and otherwise nothing"),
        ],
        default="AUTOMATIC",
        options={"SKIP_SAVE"},
    )
    bone: StringProperty(
        name="Bone",
        description="The bone to follow. By default the turned bone that the sculpt is around",
        options={"SKIP_SAVE"},
        search=lambda self, context, text: _bone_names(context),
    )
    keep_sculpt: BoolProperty(
        name="Keep Sculpt",
        description="Leave the posed copy in the scene. Any other sculpt always stays",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_mesh(context) or (
            None if _pair(context) else "Select a posed copy; or a sculpt, and then the mesh"
        )

    def invoke(self, context: Context, event: Event) -> set[str]:
        # Assigning marks the options as given, so that `run` does not take this for a script.
        self.rule, self.keep_sculpt = self.rule, self.keep_sculpt
        return self.execute(context)

    def run(self, context: Context) -> None:
        skin, sculpt = _pair(context)
        rule, keep = self.rule, self.keep_sculpt
        if len(convert.selected(context)) == 2:
            # A script that selects both objects may go on to key the shape or to use the sculpt.
            given = self.properties.is_property_set
            rule = rule if given("rule") or self.bone else "NONE"
            keep = keep or not given("keep_sculpt")
        if rule in ("AUTOMATIC", "POSE") or not keep:
            if sculpts.original(context, skin) == sculpt:
                skin, sculpt = sculpt, skin
            sculpts.check_pose(context, sculpt, skin)
        goal = _sculpted_points(context, sculpt, skin)
        expression, sources = self._expression(skin)
        deltas = _deltas(context, skin, goal)
        follows = self._pose_rule(context, skin, deltas) if rule in ("AUTOMATIC", "POSE") else None
        with Changes() as changes:
            name = free_name(self.name, [*convert.names([skin]), "Basis"])
            [block] = convert.write(changes, skin, {name: 0 * deltas if follows else deltas})
            block.value = 1
            if sources:
                convert.drive(changes, block, expression, sources)
            if follows:
                # The bone's other keys give way to the new one, so the deltas are found again.
                pose_drivers.follow(changes, skin, {block.name: follows})
                amount = pose_drivers.amount(skin, block.name, follows.rotation)
                deltas = _deltas(context, skin, goal) / amount
                convert.write(changes, skin, {block.name: deltas})
                self.report({"INFO"}, f'"{block.name}" follows the bone "{follows.bone}"')
        if not keep and not sculpt.library and sculpts.is_copy_of(sculpt, skin):
            sculpts.remove(context, sculpt, skin)

    def _pose_rule(
        self, context: Context, skin: Object, deltas: Doubles
    ) -> pose_drivers.Rule | None:
        """Returns the rule for the chosen or the found bone, or None if there is none."""
        for rig in pose_drivers.rigs(skin):
            turns = pose_drivers.rotations(context, rig)
            bone = self.bone or _sculpted_bone(skin, rig, turns, deltas)
            if bone in turns:
                return pose_drivers.Rule(rig, *read_pose_rule("the bone", (bone, turns[bone])))
        if self.bone:
            raise osteo.InputError(f'no rig that deforms "{skin.name}" has a bone "{self.bone}"')
        if self.rule == "POSE":
            raise osteo.InputError(f'no bone bends "{skin.name}"; pose its rig, or name the bone')
        return None

    def _expression(self, skin: Object) -> tuple[str, list[Any]]:
        if self.rule not in ("COMBINATION", "INBETWEEN"):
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


def _pair(context: Context) -> list[Object]:
    """Returns the mesh and its sculpt, or nothing if the selection does not tell them."""
    chosen = convert.selected(context)
    if len(chosen) == 1 and (skin := sculpts.original(context, chosen[0])):
        return [skin, *chosen]
    return chosen if len(chosen) == 2 else []


def _bone_names(context: Context) -> list[str]:
    """Returns the bones to offer. The redo panel shows when the mesh may be the active object."""
    active = context.active_object
    skins = filter(None, [active, active and sculpts.original(context, active)])
    return [bone.name for s in skins for rig in pose_drivers.rigs(s) for bone in rig.data.bones]


def _sculpted_points(context: Context, sculpt: Object, skin: Object) -> Floats:
    shown = sculpt.evaluated_get(context.evaluated_depsgraph_get()).data
    points: Floats = read.column(shown.vertices, "co", np.float32, 3)
    if len(points) != len(skin.data.vertices):
        raise osteo.InputError(
            f'"{sculpt.name}" has {len(points)} vertices, but "{skin.name}" has '
            f"{len(skin.data.vertices)}"
        )
    if not np.isfinite(points).all():
        raise osteo.InputError(f'"{sculpt.name}" has a vertex that is not finite')
    return points


def _deltas(context: Context, skin: Object, goal: Floats) -> Doubles:
    """Returns what a key must add to those that are on, for the posed mesh to reach `goal`."""
    with scratch_copy(context, skin) as scratch:
        _pose(scratch)
        return corrective_deltas(scratch.evaluate, scratch.mixed, goal)


def _sculpted_bone(skin: Object, rig: Object, turns: dict[str, Any], deltas: Doubles) -> str | None:
    if not turns:
        return None
    skeleton = read.skeleton(rig)
    joint = sculpted_joint(
        skeleton,
        np.array([turns[name] for name in skeleton.names]),
        transform_points(skin.matrix_world, read.rest_points(skin)),
        read.weights(skin, skeleton.names),
        deltas,
    )
    if joint is not None and not deltas.any():
        raise osteo.InputError(f'the sculpt is no different from "{skin.name}"; sculpt it first')
    return None if joint is None else skeleton.names[joint]


def _pose(scratch: Scratch) -> None:
    """Poses the scratch copy by its shape keys and armatures, with no other modifier."""
    scratch.enable(
        [m.name for m in scratch.source.modifiers if m.type == "ARMATURE" and m.show_viewport]
    )
    scratch.evaluate(scratch.mixed)
