"""Operators that copy shape keys: into halves, to other meshes, and through files."""

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty
from bpy.types import Context, Object

import osteo
import osteo.io
from osteo._host.reports import listed

from ..common import read
from ..common.operators import FileOperator, OsteoOperator
from ..common.write import Changes
from . import convert, pose_drivers


class _ReplaceOption:
    replace: BoolProperty(name="Replace", description="Write over keys that have the same names")


class OSTEO_OT_split_shape_key(_ReplaceOption, OsteoOperator):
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
    mirror: EnumProperty(name="Axis", items=[(a, a, f"The mesh's own {a}") for a in "XYZ"])

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_keys(context) or (
            None if context.active_object.active_shape_key_index else "Pick a shape key"
        )

    def run(self, context: Context) -> None:
        name = context.active_object.active_shape_key.name
        with Changes() as changes:
            for skin in convert.selected(context):
                if own := [block for block in convert.blocks(skin) if block.name == name]:
                    width = self.falloff / (
                        abs(skin.matrix_world.to_scale()["XYZ".index(self.mirror)]) or 1
                    )
                    halves = convert.shapes(skin, only=own).split(
                        name, falloff=width, mirror=self.mirror.lower()
                    )
                    names = convert.unless_taken(self, skin, halves.names[1:])
                    convert.write(changes, skin, {n: halves.deltas(n) for n in names})


def transfer(
    changes: Changes, source: Object, target: Object, names: list[str], *, follow: bool
) -> None:
    """Gives the target the named keys of the source, driven by the source's keys if `follow`."""
    meshes = [
        read.mesh(skin, read.rest_points(skin), skin.matrix_world) for skin in (source, target)
    ]
    transferred = osteo.transfer_shapes(
        meshes[0], convert.shapes(source, source.matrix_world), meshes[1]
    )
    world_to_target = np.array(target.matrix_world.inverted_safe(), float)[:3, :3]
    written = convert.write(
        changes, target, {n: transferred.deltas(n) @ world_to_target.T for n in names}
    )
    drivers, rules = convert.drivers(source), pose_drivers.rules(source)
    for block in written:
        original = source.data.shape_keys.key_blocks[block.name]
        block.mute = original.mute
        block.slider_max, block.slider_min = 10, original.slider_min
        block.slider_max, block.value = original.slider_max, original.value
        if follow:
            convert.drive(changes, block, "v0", [original])
        elif block.name in drivers and block.name not in rules:
            convert.copy_driver(changes, block, drivers[block.name])
    if not follow:
        pose_drivers.follow(changes, target, {n: rules[n] for n in names if n in rules})


class OSTEO_OT_transfer_shape_keys(_ReplaceOption, OsteoOperator):
    """Give the selected meshes, such as a beard or a new topology, the shape keys of the active
    one"""

    bl_idname = "osteo.transfer_shape_keys"
    bl_label = "Transfer Shape Keys"

    follow: BoolProperty(
        name="Follow", description="Drive the new keys by those of the active mesh"
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_keys(context) or (
            None if convert.selected(context)[1:] else "Select the other meshes first"
        )

    def run(self, context: Context) -> None:
        context.view_layer.update()
        source, *targets = convert.selected(context)
        with Changes() as changes:
            for target in targets:
                names = convert.unless_taken(self, target, convert.names([source]))
                transfer(changes, source, target, names, follow=self.follow)


class OSTEO_OT_save_shape_keys(FileOperator):
    """Write the shape keys into a compact file"""

    bl_idname = "osteo.save_shape_keys"
    bl_label = "Save Shape Keys"
    bl_options = {"REGISTER"}

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_keys(context)

    def run(self, context: Context) -> None:
        skin = context.active_object
        rules = {name: (r.bone, r.rotation) for name, r in pose_drivers.rules(skin).items()}
        report = osteo.io.save_shapes(
            bpy.path.ensure_ext(self.path, ".shapes"), convert.shapes(skin, pose_correctives=rules)
        )
        self.report({"INFO"}, "; ".join(finding.message for finding in report))
        if driven := [name for name in convert.drivers(skin) if name not in rules]:
            self.report({"WARNING"}, f"The drivers of {listed(driven)} are not in the file")


class OSTEO_OT_load_shape_keys(_ReplaceOption, FileOperator):
    """Add the shapes of a file that was saved from a mesh with the same vertices"""

    bl_idname = "osteo.load_shape_keys"
    bl_label = "Load Shape Keys"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_mesh(context)

    def run(self, context: Context) -> None:
        skin, shapes = context.active_object, osteo.io.load_shapes(self.path)
        if len(shapes.vertices) != len(skin.data.vertices):
            raise osteo.InputError(
                f'the file is for {len(shapes.vertices)} vertices, but "{skin.name}" has '
                f"{len(skin.data.vertices)}"
            )
        with Changes() as changes:
            names = convert.unless_taken(self, skin, shapes.names)
            convert.write(changes, skin, {name: shapes.deltas(name) for name in names})
            wanted = {n: rule for n, rule in shapes.pose_correctives.items() if n in names}
            rules = {
                name: pose_drivers.Rule(rig, bone, rotation)
                for rig in reversed(pose_drivers.rigs(skin))
                for name, (bone, rotation) in wanted.items()
                if bone in rig.data.bones
            }
            pose_drivers.follow(changes, skin, rules)
        if plain := [name for name in wanted if name not in rules]:
            self.report({"WARNING"}, f'No rig of "{skin.name}" has the bones for {listed(plain)}')
        if shapes.inbetweens or shapes.correctives:
            self.report({"WARNING"}, "Its in-betweens and correctives are now plain shape keys")
