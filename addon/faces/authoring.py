"""Operators that make shape keys from other keys and other meshes, or store them."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Object

import osteo
import osteo.io
from osteo._shapes import without_noise
from osteo._skinning import undo_affine
from osteo._words import listed

from ..frame import read
from ..frame.operators import FileOperator, OsteoOperator
from ..frame.write import Changes, free_name
from . import shape_keys
from .scratch import Scratch, scratch_copy


class _Replacing:
    replace: BoolProperty(name="Replace", description="Write over keys that have the same names")


class OSTEO_OT_split_shape_key(_Replacing, OsteoOperator):
    """Make a left and a right half of the active shape key"""

    bl_idname = "osteo.split_shape_key"
    bl_label = "Split Shape Key"

    falloff: FloatProperty(
        name="Falloff",
        description="The width of the blend",
        default=0.02,
        min=0,
        step=0.1,
        unit="LENGTH",
    )
    axis: EnumProperty(name="Axis", items=[(a, a, f"The mesh's own {a}") for a in "XYZ"])

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return shape_keys.needs_keys(context) or (
            None if context.active_object.active_shape_key_index else "Pick a shape key"
        )

    def run(self, context: Context) -> None:
        name = context.active_object.active_shape_key.name
        with Changes() as changes:
            for skin in shape_keys.selected(context):
                if own := [block for block in shape_keys.blocks(skin) if block.name == name]:
                    width = self.falloff / (
                        abs(skin.matrix_world.to_scale()["XYZ".index(self.axis)]) or 1
                    )
                    halves = shape_keys.shapes(skin, only=own).split(
                        name, falloff=width, mirror=self.axis.lower()
                    )
                    names = shape_keys.unless_taken(self, skin, halves.names[1:])
                    shape_keys.write(changes, skin, {n: halves.deltas(n) for n in names})


def transfer(
    changes: Changes, source: Object, target: Object, names: list[str], *, follow: bool
) -> None:
    """With `follow`, the new keys are driven by the source's."""
    meshes = [
        read.mesh(skin, read.rest_points(skin), skin.matrix_world) for skin in (source, target)
    ]
    carried = osteo.transfer_shapes(
        meshes[0], shape_keys.shapes(source, source.matrix_world), meshes[1]
    )
    back = np.array(target.matrix_world.inverted_safe(), float)[:3, :3]
    written = shape_keys.write(changes, target, {n: carried.deltas(n) @ back.T for n in names})
    drivers = shape_keys.drivers(source)
    for block in written:
        original = source.data.shape_keys.key_blocks[block.name]
        block.mute = original.mute
        block.slider_max, block.slider_min = 10, original.slider_min
        block.slider_max, block.value = original.slider_max, original.value
        if follow:
            shape_keys.drive(changes, block, "v0", [original])
        elif block.name in drivers:
            shape_keys.copy_driver(changes, block, drivers[block.name])


class OSTEO_OT_transfer_shape_keys(_Replacing, OsteoOperator):
    """Give the selected meshes, such as a beard or a new topology, the shape keys of the active
    one"""

    bl_idname = "osteo.transfer_shape_keys"
    bl_label = "Transfer Shape Keys"

    follow: BoolProperty(
        name="Follow", description="Drive the new keys by those of the active mesh"
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return shape_keys.needs_keys(context) or (
            None if shape_keys.selected(context)[1:] else "Select the other meshes first"
        )

    def run(self, context: Context) -> None:
        context.view_layer.update()
        source, *targets = shape_keys.selected(context)
        with Changes() as changes:
            for target in targets:
                names = shape_keys.unless_taken(self, target, shape_keys.names([source]))
                transfer(changes, source, target, names, follow=self.follow)


class OSTEO_OT_make_posed_copy(OsteoOperator):
    """Make a plain copy of the mesh as it is posed now, to sculpt a corrective on"""

    bl_idname = "osteo.make_posed_copy"
    bl_label = "Make Posed Copy"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return shape_keys.needs_mesh(context)

    def run(self, context: Context) -> None:
        skin = context.active_object
        with scratch_copy(context, skin) as scratch:
            _pose(scratch)
            data = scratch.baked()
        copy = bpy.data.objects.new(f"{skin.name} Sculpt", data)
        copy.matrix_world = skin.matrix_world
        context.collection.objects.link(copy)
        skin.select_set(False)
        copy.select_set(True)
        context.view_layer.objects.active = copy


class OSTEO_OT_make_corrective(OsteoOperator):
    """Add a shape key that makes the active mesh, as it is posed, look like the other selected
    one"""

    bl_idname = "osteo.make_corrective"
    bl_label = "Make Corrective"

    name: StringProperty(name="Name", default="Corrective")
    rule: EnumProperty(
        name="Follows",
        items=[
            ("NONE", "Nothing", "It is set to 1, for you to key or drive"),
            ("COMBINATION", "Combination", "The product of the shape keys that are on now"),
            ("INBETWEEN", "In-Between", "The one key that is partly on now, and fades to its ends"),
        ],
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return shape_keys.needs_mesh(context) or (
            None
            if len(shape_keys.selected(context)) == 2
            else "Select the sculpt, and then the mesh"
        )

    def run(self, context: Context) -> None:
        skin, sculpt = shape_keys.selected(context)
        goal = read.column(
            sculpt.evaluated_get(context.evaluated_depsgraph_get()).data.vertices,
            "co",
            np.float32,
            3,
        )
        if len(goal) != len(skin.data.vertices):
            raise osteo.InputError(
                f'"{sculpt.name}" has {len(goal)} vertices, but "{skin.name}" has '
                f"{len(skin.data.vertices)}"
            )
        expression, sources = self._expression(skin)
        with scratch_copy(context, skin) as scratch:
            _pose(scratch)
            mixed = scratch.mixed
            moves = without_noise(
                undo_affine(scratch.evaluate, mixed, goal.astype(float)) - mixed, 20 * goal
            )
        with Changes() as changes:
            name = free_name(self.name, [*shape_keys.names([skin]), "Basis"])
            [block] = shape_keys.write(changes, skin, {name: moves})
            block.value = 1
            if sources:
                shape_keys.drive(changes, block, expression, sources)

    def _expression(self, skin: Object) -> tuple[str, list[Any]]:
        if self.rule == "NONE":
            return "", []
        driven = shape_keys.drivers(skin)
        on = [
            b
            for b in shape_keys.blocks(skin)
            if b.value > 0 and not b.mute and b.name not in driven
        ]
        if self.rule == "COMBINATION":
            if not 0 < len(on) <= 8:
                raise osteo.InputError("turn on the shape keys that it should follow, 8 at most")
            return "*".join(f"clamp(v{i}/{block.value:.6f})" for i, block in enumerate(on)), on
        if len(on) != 1 or on[0].value >= 1:
            raise osteo.InputError("an in-between needs just one shape key on, and under 1")
        return f"max(0, min(v0/{on[0].value:.6f}, (1-v0)/{1 - on[0].value:.6f}))", on


def _pose(scratch: Scratch) -> None:
    """By its shape keys and its armatures alone."""
    scratch.enable(
        [m.name for m in scratch.source.modifiers if m.type == "ARMATURE" and m.show_viewport]
    )
    scratch.evaluate(scratch.mixed)


class OSTEO_OT_save_shape_keys(FileOperator):
    """Write the shape keys into a compact file"""

    bl_idname = "osteo.save_shape_keys"
    bl_label = "Save Shape Keys"
    bl_options = {"REGISTER"}

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return shape_keys.needs_keys(context)

    def run(self, context: Context) -> None:
        report = osteo.io.save_shapes(
            bpy.path.ensure_ext(self.path, ".shapes"), shape_keys.shapes(context.active_object)
        )
        self.report({"INFO"}, "; ".join(finding.message for finding in report))
        if driven := list(shape_keys.drivers(context.active_object)):
            self.report({"WARNING"}, f"The drivers of {listed(driven)} are not in the file")


class OSTEO_OT_load_shape_keys(_Replacing, FileOperator):
    """Add the shapes of a file that was saved from a mesh with the same vertices"""

    bl_idname = "osteo.load_shape_keys"
    bl_label = "Load Shape Keys"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return shape_keys.needs_mesh(context)

    def run(self, context: Context) -> None:
        skin, shapes = context.active_object, osteo.io.load_shapes(self.path)
        if len(shapes.vertices) != len(skin.data.vertices):
            raise osteo.InputError(
                f'the file is for {len(shapes.vertices)} vertices, but "{skin.name}" has '
                f"{len(skin.data.vertices)}"
            )
        with Changes() as changes:
            names = shape_keys.unless_taken(self, skin, shapes.names)
            shape_keys.write(changes, skin, {name: shapes.deltas(name) for name in names})
        if shapes.inbetweens or shapes.correctives:
            self.report({"WARNING"}, "Its in-betweens and correctives are now plain shape keys")
