"""The Look At and Plant Feet operators."""

import numpy as np
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Object, UILayout

import osteo
from osteo._arrays import Doubles

from ..frame import read
from ..frame.puppet import Puppet
from .posing import Plan, PosingOperator, named_object

_AXES = [
    (f"{sign}_{axis}", f"{mark}{axis}", f"The world's {mark}{axis}")
    for sign, mark in (("POSITIVE", "+"), ("NEGATIVE", "-"))
    for axis in "XYZ"
]


def _selected(puppet: Puppet) -> list[str]:
    names = [puppet.skeleton.names[j] for j in np.flatnonzero(read.selected_bones(puppet.rig))]
    if not names:
        raise osteo.InputError("no bone is selected")
    return names


def _with_those_between(puppet: Puppet, names: list[str]) -> list[str]:
    """They too are keyed, in case one does not inherit its parent's rotation."""
    found = dict.fromkeys(names)
    for name in names:
        above = [bone.name for bone in puppet.rig.pose.bones[name].parent_recursive]
        top = max((above.index(other) for other in names if other in above), default=0)
        found |= dict.fromkeys(above[:top])
    puppet.refuse_driven(found)
    return list(found)


def _own_axis(rig: Object, world_axis: str) -> Doubles:
    """The armature's axis that is nearest to it, so that the rig may stand a little turned."""
    wanted = np.eye(3)["XYZ".index(world_axis[-1])] * (1 if world_axis[0] == "P" else -1)
    along = wanted @ np.array(rig.matrix_world.to_3x3().normalized(), float)
    axis: Doubles = np.sign(along) * (np.arange(3) == np.abs(along).argmax())
    return axis


class OSTEO_OT_look_at(PosingOperator):
    """Turn the selected spine, neck, head and eye bones towards an object, within IK limits"""

    bl_idname = "osteo.look_at"
    bl_label = "Look At"

    target: StringProperty(
        name="Target", description="The object to look at. By default the other selected one"
    )
    forward: EnumProperty(
        name="Forward",
        description="Where the character faces at rest",
        items=_AXES,
        default="NEGATIVE_Y",
    )
    up: EnumProperty(
        name="Up",
        description="Where the top of its head points at rest",
        items=_AXES,
        default="POSITIVE_Z",
    )

    def draw_options(self, context: Context, layout: UILayout) -> None:
        layout.prop_search(self, "target", context.scene, "objects")
        layout.prop(self, "forward")
        layout.prop(self, "up")

    def plan(self, context: Context, puppet: Puppet) -> Plan:
        rig, names = puppet.rig, _selected(puppet)
        shares = {}
        for name, stiffness in puppet.stiffness(names).items():  # More, the nearer to the eyes.
            rank = 1 + sum(bone.name in names for bone in rig.pose.bones[name].parent_recursive)
            shares[name] = rank * (1 - float(stiffness.mean()))
        forward, up = _own_axis(rig, self.forward), _own_axis(rig, self.up)
        gaze = osteo.ik.LookAt(
            puppet.skeleton, shares, forward=forward, up=up, limits=puppet.limits(names)
        )
        return Plan(
            puppet.rotations(_with_those_between(puppet, names)),
            lambda samples: gaze.track(samples.watched[0][:, :3, 3], start=samples.start),
            [named_object(context, self.target, "target")],
        )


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

    def plan(self, context: Context, puppet: Puppet) -> Plan:
        ground = named_object(context, self.ground, "ground")
        if ground.type != "MESH":
            raise osteo.InputError(f'the ground, "{ground.name}", is not a mesh')
        shown = ground.evaluated_get(context.evaluated_depsgraph_get())
        mesh = read.mesh(
            shown, read.column(shown.data.vertices, "co", np.float32, 3), shown.matrix_world
        )

        feet = [puppet.rig.pose.bones[name] for name in _selected(puppet)]
        legs = [bone.name for foot in feet for bone in (foot, *foot.parent_recursive[:2])]
        # A connected bone cannot be moved.
        shared = [
            b
            for b in feet[0].parent_recursive[2:]
            if all(b in f.parent_recursive[2:] for f in feet)
        ]
        pelvis = next((bone.name for bone in shared if not bone.bone.use_connect), None)
        planter = osteo.ik.FootPlanter(
            puppet.skeleton,
            [foot.name for foot in feet],
            mesh,
            up=(0, 0, 1),
            floor=self.floor,
            pelvis=pelvis,
            limits=puppet.limits(legs),
        )
        puppet.refuse_driven([*legs, str(pelvis)])
        return Plan(
            [*puppet.rotations(legs), (str(pelvis), "location")],
            lambda samples: planter.solve(start=samples.start, model_to_world=samples.placement),
        )
