"""The Plant Feet operator."""

import numpy as np
from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, UILayout

import osteo

from ..common import read
from ..common.posed_armature import PosedArmature
from . import planted
from .posing import Plan, PosingOperator, Samples, named_object, selected_bones


class OSTEO_OT_plant_feet(PosingOperator):
    """Move a pose from a flat floor onto a ground mesh, with the selected feet on its slope"""

    bl_idname = "osteo.plant_feet"
    bl_label = "Plant Feet"

    ground: StringProperty(
        name="Ground", description="The mesh to stand on. By default the other selected object"
    )
    floor: FloatProperty(
        name="Floor",
        description="The height above the armature's origin of the floor that it was posed on",
        unit="LENGTH",
    )

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "ground", context.scene, "objects")
        layout.prop(self, "floor")

    def plan(self, context: Context, armature: PosedArmature) -> Plan:
        ground = named_object(context, self.ground, "ground")
        if ground.type != "MESH":
            raise osteo.InputError(f'the ground, "{ground.name}", is not a mesh')
        shown = ground.evaluated_get(context.evaluated_depsgraph_get())
        mesh = read.mesh(
            shown, read.column(shown.data.vertices, "co", np.float32, 3), shown.matrix_world
        )

        feet = [armature.rig.pose.bones[name] for name in selected_bones(armature)]
        legs = [bone.name for foot in feet for bone in (foot, *foot.parent_recursive[:2])]
        # The pelvis is the lowest bone above all the legs that is not connected, and so can move.
        shared = [
            b
            for b in feet[0].parent_recursive[2:]
            if all(b in f.parent_recursive[2:] for f in feet)
        ]
        pelvis = next((bone.name for bone in shared if not bone.bone.use_connect), None)
        planter = osteo.ik.FootPlanter(
            armature.skeleton,
            [foot.name for foot in feet],
            mesh,
            up=(0, 0, 1),
            floor=self.floor,
            pelvis=pelvis,
            limits=armature.limits(legs),
        )
        armature.refuse_driven([*legs, str(pelvis)])
        written = [*armature.rotations(legs), (str(pelvis), "location")]
        log = planted.load(armature.rig, armature.skeleton, written)

        def solve(samples: Samples) -> osteo.ik.Result:
            log.revert(samples.frames, samples.start)
            result = planter.solve(start=samples.start, model_to_world=samples.placement)
            log.record(samples.frames, samples.start, result.pose, baked=self.bake)
            return result

        return Plan(written, solve, finish=lambda: planted.save(armature.rig, log))
