"""Operators that set the values of shape keys: presets and lip sync."""

import glob
from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Context

import osteo
from osteo import face
from osteo._host.reports import suggestion
from osteo._host.shapes import layer_affects

from ..common import actions, compat, read
from ..common.operators import DialogOperator, FileOperator
from ..common.write import Changes
from . import convert


def _presets(path: str, names: list[str]) -> dict[str, dict[str, float]]:
    return face.load_presets(bpy.path.abspath(path)) if path else face.default_presets(names)


def _search(operator: Any, context: Context, text: str) -> list[str]:
    try:
        return list(_presets(operator.filepath, []))
    except osteo.OsteoError:
        return []


class OSTEO_OT_set_expression(DialogOperator):
    """Set the shape keys of the selected meshes from a preset, or layer it over what they show"""

    bl_idname = "osteo.set_expression"
    bl_label = "Set Expression"

    filepath: StringProperty(
        name="Presets", description="A JSON file, or none for Osteo's own", subtype="FILE_PATH"
    )
    name: StringProperty(name="Expression", default="happy", search=_search)
    amount: FloatProperty(name="Amount", default=1, soft_min=0, soft_max=1, subtype="FACTOR")
    mode: EnumProperty(
        name="Mode",
        items=[
            ("OVERRIDE", "Override", "Take the place of the values in the mask"),
            ("ADD", "Add", "Add to the values in the mask"),
        ],
    )
    mask: StringProperty(
        name="Mask",
        description="The keys to touch, such as mouth*, jaw*. By default ARKit's and the presets'",
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_keys(context)

    def run(self, context: Context) -> None:
        skins = convert.selected(context)
        names = convert.names(skins)
        presets = _presets(self.filepath, names)
        if self.name not in presets:
            raise osteo.InputError(
                f"there is no preset {self.name!r}{suggestion(self.name, presets)}"
            )
        if not self.filepath and not any(presets.values()):
            raise osteo.InputError("Osteo's own presets need ARKit's shapes; choose a file")
        mask = [pattern.strip() for pattern in self.mask.split(",")]
        if not self.mask:
            named = {n for values in presets.values() for n in values}
            found = face.match_names(named.union(face.ARKIT_NAMES), names)
            mask = list(map(glob.escape, found.values()))
        layer = face.Layer(
            face.respell(presets[self.name], names),
            amount=self.amount,
            mode=self.mode.lower(),
            mask=mask,
        )
        with Changes() as changes:
            for skin in skins:
                read.check_local(skin)
                blocks = convert.blocks(skin)
                values = face.mix({block.name: block.value for block in blocks}, layer, clamp=False)
                for block in (block for block in blocks if layer_affects(layer, block.name)):
                    changes.set(block, "value", float(values[block.name]))
                    if context.tool_settings.use_keyframe_insert_auto:
                        block.keyframe_insert("value")


class OSTEO_OT_save_expression(FileOperator):
    """Add the values of the shape keys to a file of presets"""

    bl_idname = "osteo.save_expression"
    bl_label = "Save Expression"
    bl_options = {"REGISTER"}

    name: StringProperty(name="Expression", default="Expression")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_keys(context)

    def run(self, context: Context) -> None:
        path = Path(bpy.path.ensure_ext(self.path, ".json"))
        presets = face.load_presets(path) if path.exists() else {}
        blocks = (b for skin in convert.selected(context)[::-1] for b in convert.blocks(skin))
        presets[self.name] = {block.name: round(block.value, 6) for block in blocks if block.value}
        face.save_presets(path, presets)


class OSTEO_OT_lip_sync(FileOperator):
    """Key the shape keys of the selected meshes from timed phonemes or Rhubarb's cues"""

    bl_idname = "osteo.lip_sync"
    bl_label = "Lip Sync"

    visemes: StringProperty(
        name="Visemes", description="A JSON table, or none to go by the names of the keys"
    )
    dat_fps: FloatProperty(
        name="Rate of .dat",
        description="The frames in a second that a .dat was written for",
        default=24,
        min=1,
        max=1000,
    )
    overlap: FloatProperty(name="Overlap", default=0.1, min=0, max=1, unit="TIME_ABSOLUTE")
    amount: FloatProperty(name="Amount", default=1, min=0, soft_max=1, subtype="FACTOR")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return convert.needs_keys(context)

    def run(self, context: Context) -> None:
        skins, fps = convert.selected(context), actions.frame_rate(context.scene)
        names = convert.names(skins)
        table = _presets(self.visemes, names) if self.visemes else face.default_visemes(names)
        table = {viseme: face.respell(values, names) for viseme, values in table.items()}
        cues = face.load_cues(self.path, fps=self.dat_fps)
        clip = face.lip_sync(cues, table, overlap=self.overlap, amount=self.amount, fps=fps)
        frames = context.scene.frame_current + fps * clip.times
        with Changes() as changes:
            for skin in skins:
                if blocks := [block for block in convert.blocks(skin) if block.name in clip.shapes]:
                    read.check_local(skin)
                    actions.copy_action(changes, skin.data.shape_keys, Path(self.path).stem)
                for block in blocks:
                    keys = dict(zip(frames, clip.shapes[block.name].values, strict=True))
                    keys[frames[0] - 1] = 0
                    path = block.path_from_id("value")
                    actions.replace_keys(
                        compat.animation_curve(block.id_data, path, 0, "Lip Sync"), keys
                    )
