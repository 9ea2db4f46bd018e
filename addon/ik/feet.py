"""The Plant Feet operator."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import product
from typing import Any

import numpy as np
from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, UILayout

import osteo
from osteo._host.arrays import Bools
from osteo._host.posing import legs_of
from osteo._host.reports import counted

from ..common import read
from ..common.control_rig import ControlRig, open_armature
from ..common.posed_armature import PosedArmature
from . import planted
from .posing import USE_LIMITS, Plan, PosingOperator, Samples, named_object, selected_joints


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
    use_limits: USE_LIMITS

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "ground", context.scene, "objects")
        layout.prop(self, "floor")
        layout.prop(self, "use_limits")

    def open(self, context: Context) -> AbstractContextManager[PosedArmature]:
        return open_armature(context.active_object)

    def plan(self, context: Context, armature: PosedArmature) -> Plan:
        ground = named_object(context, self.ground, "ground")
        if ground.type != "MESH":
            raise osteo.InputError(f'the ground, "{ground.name}", is not a mesh')
        shown = ground.evaluated_get(context.evaluated_depsgraph_get())
        mesh = read.mesh(
            shown, read.column(shown.data.vertices, "co", np.float32, 3), shown.matrix_world
        )

        feet = selected_joints(armature)
        legs, (pelvis, *loose) = legs_of(armature.skeleton, feet)
        if (mover := armature.mover_of(pelvis)) is None:
            armature.refuse_driven([pelvis])
            raise osteo.InputError(f'bone "{pelvis}" must rise and sink, but nothing can move it')
        planter = osteo.ik.FootPlanter(
            armature.skeleton,
            feet,
            mesh,
            up=(0, 0, 1),
            floor=self.floor,
            limits=armature.limits(legs, natural=self.use_limits),
        )
        armature.refuse_driven(legs)
        written = [*armature.rotations(legs), *((name, "location") for name in (mover, *loose))]
        # A control rig's IK also stretches the legs a little.
        stretched = legs if isinstance(armature, ControlRig) else []
        logged = dict.fromkeys([*written, *product(stretched, ("location", "scale"))])
        log = planted.load(armature.rig, armature.skeleton, list(logged))
        warnings: list[str] = []
        runs: list[Samples] = []

        def solve(samples: Samples) -> osteo.ik.Result:
            runs.append(samples)
            log.revert(samples.frames, samples.start)
            place: Any = {"start": samples.start, "model_to_world": samples.placement}
            result, over_ground = planter.solve(**place), planter.over_ground(**place)
            armature.lift_move(pelvis, result.pose)
            warnings.extend(_beyond_edge(ground.name, feet, ~over_ground, samples.frames))
            result.reached[~over_ground.all(axis=1)] = True  # Those frames have their own warning.
            return result

        def finish(poses: osteo.Pose) -> None:
            log.record(runs[0].frames, runs[0].start, poses, baked=self.bake)
            planted.save(armature.rig, log)

        return Plan(written, solve, warnings=warnings, finish=finish)


def _beyond_edge(
    ground: str, feet: list[str], missing: Bools, frames: Sequence[int]
) -> Iterator[str]:
    if (by_frame := missing.any(axis=1)).any():
        names = ", ".join(f'"{feet[index]}"' for index in np.flatnonzero(missing.any(axis=0)))
        yield (
            f"there is no ground under {names} on {counted(int(by_frame.sum()), 'frame')}, from "
            f'frame {frames[int(by_frame.argmax())]}: it is beyond the edge of "{ground}", or far '
            "above or below it. A foot keeps to the floor there"
        )
