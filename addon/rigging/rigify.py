"""Adds Rigify's metarig, and generates its control rig."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Context, Object

import osteo

from ..common.write import Changes
from .armatures import editing

_MADE_BY_RIGIFY = ("objects", "armatures", "meshes", "collections", "texts")


@contextmanager
def _tracking(changes: Changes) -> Iterator[None]:
    """Has every data-block that the block adds removed if the changes are undone."""

    def blocks() -> set[object]:
        return {block for kind in _MADE_BY_RIGIFY for block in getattr(bpy.data, kind)}

    before = blocks()
    try:
        yield
    finally:
        changes.on_failure(bpy.data.batch_remove, blocks() - before)


def add_metarig(changes: Changes, context: Context, body: str) -> Object:
    """Adds the metarig for a kind of body. It has no face, since Osteo does not place one."""
    if "rigify" not in context.preferences.addons:
        raise osteo.InputError("turn on the Rigify add-on in the preferences first")
    if body not in ("humanoid", "quadruped"):
        raise osteo.InputError("Rigify's metarig fits only a humanoid or a quadruped")
    operators = bpy.ops.object
    with _tracking(changes):
        if body == "humanoid":
            operators.armature_human_metarig_add()
        else:
            operators.armature_basic_quadruped_metarig_add()
    metarig = context.view_layer.objects.active
    metarig.matrix_world.identity()
    metarig.show_in_front = True
    with editing(context, metarig) as bones:
        for bone in [bones["face"], *bones["face"].children_recursive] if "face" in bones else ():
            bones.remove(bone)
    return metarig


def generate(changes: Changes, context: Context, metarig: Object) -> Object:
    """Returns the control rig, which is made anew or else overwritten."""
    metarig.hide_set(False)
    metarig.select_set(True)
    context.view_layer.objects.active = metarig
    with _tracking(changes):
        try:
            bpy.ops.pose.rigify_generate()
        except (RuntimeError, AttributeError) as error:
            raise osteo.OsteoError(f"Rigify could not generate the rig: {error}") from None
        finally:
            if context.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
    return metarig.data.rigify_target_rig
