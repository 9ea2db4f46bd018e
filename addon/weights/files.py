"""The operators that load and save Maya's weight files, and their entries in the File menu."""

from pathlib import Path
from typing import Any

import numpy as np
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context
from mathutils import Matrix

import osteo
from osteo._host.partial_binds import keep_locked
from osteo._host.reports import about_vertices, listed, merge_reports

from ..common import findings, read, write
from ..common.operators import FileOperator
from . import selection
from .skins import Skins, needs_skins

_Z_UP_TO_Y_UP = Matrix([(1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)])
_CENTIMETRES = 100


class _WeightFile(FileOperator):
    filter_glob: StringProperty(default="*.json;*.xml", options={"HIDDEN"})


class OSTEO_OT_load_weights(_WeightFile):
    """Bind the selected meshes with the weights in a JSON or XML file of Maya's deformerWeights"""

    bl_idname = "osteo.load_weights"
    bl_label = "Load Weights"

    shape: StringProperty(
        name="Shape",
        description="The one shape of the file to read, or none for whichever fits each mesh",
        options={"SKIP_SAVE"},
    )
    deformer: StringProperty(
        name="Deformer",
        description="The skinCluster to read, or none for the first of each shape",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def needs(cls, context: Context) -> str | None:
        found = selection.find(context)
        return found if isinstance(found, str) else None

    def run(self, context: Context) -> None:
        path, skins, found = self.path, Skins.selected(context), selection.find(context)
        loaded = osteo.io.load_weights(
            path,
            skins.meshes[: len(skins.objects)],
            skins.skeleton,
            shape=self.shape or None,
            deformer=self.deformer or None,
        )
        names = skins.skeleton.names
        used = np.unique(np.concatenate([part.joints[part.values > 0] for part in loaded]))
        if idle := [names[joint] for joint in used if not skins.skeleton.deform[joint]]:
            raise osteo.InputError(f"the file has weight on {listed(idle)}; turn on Deform there")
        covered = [part.values[:, 0] > 0 for part in loaded]
        results = [
            keep_locked(new, *read.weights(skin, names), locked) if locked.any() else new
            for new, skin, locked in zip(loaded, skins.objects, skins.locks, strict=True)
        ]
        bound = {skin.data for skin, own in zip(skins.objects, covered, strict=True) if own.any()}
        with write.outside_edit_mode(context), write.Changes() as changes:
            skins.write(changes, results, skins.mask_for_copies(covered))
            if isinstance(found, selection.Selection) and found.parenting:
                for skin in (skin for skin in found.skins if skin.data in bound):
                    changes.parent(skin, skins.rig, read.parent_frame(skin, skins.rig))

        report = [one for one in merge_reports(loaded) if one.kind != "unweighted_vertices"]
        words = "with no weight in the file, left as they were"
        report += about_vertices("kept_weights", ~np.concatenate(covered), words)
        left = np.concatenate([part.values[:, 0] == 0 for part in results]) & np.concatenate(
            covered
        )
        report += about_vertices("locked_out", left, "left with no weight by locks", "warning")
        findings.publish(self, context, findings.entries_of(report, skins.rig, skins.objects))


class OSTEO_OT_save_weights(_WeightFile):
    """Write the weights of the selected meshes for Maya's deformerWeights, in centimetres, Y up"""

    bl_idname = "osteo.save_weights"
    bl_label = "Save Weights"
    bl_options = {"REGISTER"}

    format: EnumProperty(
        name="Format",
        description="The format, if the file's name ends in neither .json nor .xml",
        items=[("JSON", "JSON", "Add .json to the name"), ("XML", "XML", "Add .xml to the name")],
    )
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_skins(context)

    def run(self, context: Context) -> None:
        path, skins = self.path, Skins.selected(context, to_write=False)
        if Path(path).suffix.lower() not in (".json", ".xml"):
            path += f".{self.format.lower()}"
        weights = skins.weights[: len(skins.objects)]
        if not any(part.values.any() for part in weights):
            raise osteo.InputError("the selected meshes have no weights to save")
        meshes = [
            read.mesh(
                skin, read.rest_points(skin), _Z_UP_TO_Y_UP @ read.rest_matrix(skin, skins.rig)
            )
            for skin in skins.objects
        ]
        osteo.io.save_weights(
            path,
            meshes,
            weights,
            skins.skeleton,
            shape=[skin.name for skin in skins.objects],
            scale=_CENTIMETRES * context.scene.unit_settings.scale_length,
        )
        self.report({"INFO"}, f"Saved {Path(path).name}")


def _import_entry(menu: Any, context: Context) -> None:
    menu.layout.operator(OSTEO_OT_load_weights.bl_idname, text="Maya Weights (.json, .xml)")


def _export_entry(menu: Any, context: Context) -> None:
    menu.layout.operator(OSTEO_OT_save_weights.bl_idname, text="Maya Weights (.json, .xml)")


OPERATORS = [OSTEO_OT_load_weights, OSTEO_OT_save_weights]
MENUS = {"TOPBAR_MT_file_import": _import_entry, "TOPBAR_MT_file_export": _export_entry}
