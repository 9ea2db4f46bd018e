"""The operator that writes a character for a game engine."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object

import osteo
import osteo.io
from osteo._host.engines import ENGINE_FORMATS
from osteo._host.reports import listed

from ..common import checks, findings, read
from ..common.operators import MAX_INFLUENCES, FileOperator
from . import gltf


def _rig(context: Context) -> Object | None:
    """Returns the active armature, or the one that deforms the active mesh."""
    active = context.active_object
    return active and (active if active.type == "ARMATURE" else active.find_armature())


class OSTEO_OT_export_for_engine(FileOperator):
    """Write the character with its deforming bones alone, and its animation baked onto them"""

    bl_idname = "osteo.export_for_engine"
    bl_label = "Export for Engine"
    bl_options = {"REGISTER"}

    engine: EnumProperty(
        name="Engine",
        description="Whose bone names and axes to use",
        items=[(name.upper(), name.title(), "") for name in ENGINE_FORMATS],
    )
    animation: EnumProperty(
        name="Animation",
        items=[
            ("ACTIONS", "Actions", "A clip for the active action, and for each on an NLA track"),
            ("SCENE", "Scene", "One clip of the scene's range of frames, as it plays"),
            ("NONE", "None", "The character alone"),
        ],
    )
    max_influences: MAX_INFLUENCES
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default="*.fbx;*.glb;*.gltf", options={"HIDDEN"})

    @classmethod
    def needs(cls, context: Context) -> str | None:
        fits = context.mode == "OBJECT" and _rig(context)
        return None if fits else "Select an armature or its mesh, in Object Mode"

    def invoke(self, context: Context, event: Event) -> set[str]:
        if not self.filepath:
            self.filepath = str(Path(bpy.data.filepath or "untitled").with_suffix(self._ending))
        self._last_engine = self.engine
        return super().invoke(context, event)

    def check(self, context: Context) -> bool:
        """Keeps the name in the file browser to one that is written, so that it warns rightly."""
        path, before = Path(self.filepath), self.filepath
        if path.name and self.engine != getattr(self, "_last_engine", self.engine):
            self.filepath = str(path.with_suffix(self._ending))
        elif path.name:
            self.filepath = self._with_ending(before)
        self._last_engine = self.engine
        return bool(self.filepath != before)

    def run(self, context: Context) -> None:
        path, rig = self._with_ending(self.path), _rig(context)
        assert rig
        checks.check_has_bones(rig)
        if not (skins := read.visible_skins(context.scene, rig)):
            raise osteo.InputError(f'"{rig.name}" deforms no visible mesh; bind one first')
        bones, props = rig.data.bones, gltf.props_of(rig)
        # If every bone deforms, the flags were never chosen, and the weights decide.
        flagged = [bone for bone in bones if bone.use_deform]
        kept = [*(flagged if len(flagged) < len(bones) else ()), *(p for p in props if not p.data)]
        with TemporaryDirectory() as folder:
            sampled = Path(folder, "character.glb")
            losses = gltf.write(context, rig, [*skins, *props], self.animation, sampled)
            try:
                asset = osteo.io.for_engine(
                    osteo.io.load(sampled),
                    self.engine.lower(),
                    max_influences=self.max_influences or None,
                    keep=[glob.escape(one.name) for one in kept],
                    parents={bone.name: bone.parent.name for bone in bones if bone.parent},
                )
            except osteo.InputError as error:
                message = str(error).replace(str(sampled), f'"{rig.name}"')
                raise osteo.InputError(message) from None
            report = asset.save(path, fps=context.scene.render.fps / context.scene.render.fps_base)
        # The report's indices are the file's, and would select the wrong things in the scene.
        worded = [
            osteo.Finding(kind=f.kind, message=f.message, severity=f.severity, value=f.value)
            for f in (*report, *losses, *_lost_in_skinning(rig, skins))
        ]
        findings.publish(self, context, findings.entries_of(worded, rig, []))
        self.report({"INFO"}, f"Wrote {Path(path).name}")

    @property
    def _ending(self) -> str:
        return f".{ENGINE_FORMATS[self.engine.lower()]}"

    def _with_ending(self, path: str) -> str:
        return path if path.lower().endswith((".fbx", ".glb", ".gltf")) else path + self._ending


def _lost_in_skinning(rig: Object, skins: Sequence[Object]) -> Iterator[osteo.Finding]:
    if bendy := [b.name for b in rig.data.bones if b.use_deform and b.bbone_segments > 1]:
        message = f"engines have no B-Bones, so these stay straight: {listed(bendy, 3)}"
        yield osteo.Finding(kind="bendy_bones", message=message)
    modifiers = ((skin, m) for skin in skins for m in skin.modifiers if m.type == "ARMATURE")
    if names := [skin.name for skin, modifier in modifiers if modifier.use_deform_preserve_volume]:
        message = f"engines skin without Preserve Volume, which is on for {listed(names, 3)}"
        yield osteo.Finding(kind="preserved_volume", message=message)
