"""A ragdoll as Blender's own rigid bodies and constraints: building it, and taking it away.

Format 1. Its collection and its objects have that number as their property "osteo_ragdoll". Bones
follow them by constraints named "Osteo Ragdoll".
"""

from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix, Quaternion, Vector

import osteo
from osteo._base.arrays import Doubles
from osteo._motion.physics import overlap

from ..common import checks
from ..common.write import Changes

_NAME, _KEY, _VERSION = "Osteo Ragdoll", "osteo_ragdoll", 1


def followers(rig: Object) -> list[Any]:
    return [bone for bone in rig.pose.bones if _NAME in bone.constraints]


class Builder:
    def __init__(self, changes: Changes, context: Context, name: str) -> None:
        self.changes, self.context = changes, context
        self.collection = bpy.data.collections.new(name)
        changes.on_failure(_remove, self.collection)
        self.collection[_KEY], self.collection.hide_render = _VERSION, True
        context.scene.collection.children.link(self.collection)

    def empty(self, name: str, matrix: Any, data: Any = None) -> Object:
        thing = bpy.data.objects.new(name, data)
        self.collection.objects.link(thing)
        thing[_KEY] = _VERSION
        thing.rotation_mode, thing.empty_display_size, thing.display_type = (
            "QUATERNION",
            0.02,
            "WIRE",
        )
        thing.matrix_basis = Matrix(np.array(matrix).tolist())
        return thing

    def body(self, name: str, capsule: osteo.Capsule, moves: Doubles, frame: int) -> Object:
        """It is animated up to the frame, so that it starts with that speed."""
        way, data, ball = (
            Vector(capsule.end - capsule.start),
            bpy.data.meshes.new(name),
            bmesh.new(),
        )
        bmesh.ops.create_uvsphere(ball, u_segments=8, v_segments=7, radius=capsule.radius)
        for vertex in ball.verts:
            vertex.co.z += np.copysign(way.length / 2, vertex.co.z)
        ball.to_mesh(data)
        ball.free()
        rest = Matrix.LocRotScale(
            (capsule.start + capsule.end) / 2, way.to_track_quat("Z", "Y"), None
        )
        thing = self.empty(name, rest, data)
        _run_on(thing, bpy.ops.rigidbody.object_add, type="ACTIVE")
        rigid = thing.rigid_body
        rigid.collision_shape, rigid.mass, rigid.friction = "CAPSULE", capsule.mass, 0.9
        rigid.linear_damping, rigid.angular_damping, rigid.use_deactivation = 0.1, 0.9, True
        for when, move in zip((frame - 1, frame), moves, strict=True):
            thing.location, turn, _ = (Matrix(move.tolist()) @ rest).decompose()
            turn.make_compatible(thing.rotation_quaternion)
            thing.rotation_quaternion = turn
            for path in ("location", "rotation_quaternion"):
                thing.keyframe_insert(path, frame=when)
        for when, rigid.kinematic in ((frame, True), (frame + 1, False)):
            rigid.keyframe_insert("kinematic", frame=when)
        return thing

    def constraint(self, name: str, matrix: Any, first: Object, second: Object) -> Any:
        thing = self.empty(name, matrix)
        _run_on(thing, bpy.ops.rigidbody.constraint_add, type="GENERIC")
        made = thing.rigid_body_constraint
        made.object1, made.object2, made.disable_collisions = first, second, True
        return made

    def join(
        self,
        capsules: tuple[osteo.Capsule, ...],
        bodies: list[Object],
        skinning: Doubles,
        skeleton: osteo.Skeleton,
    ) -> list[str]:
        """Blender counts limits from the first pose. Returns the bones that start beyond theirs."""
        beyond, posed = [], [capsule._moved(skinning) for capsule in capsules]
        for index, (capsule, body) in enumerate(zip(capsules, bodies, strict=True)):
            for other in range(index):
                if other != capsule.parent and any(
                    overlap(own[index], own[other]) for own in (capsules, posed)
                ):
                    self.constraint(f"{body.name} Overlap", body.matrix_basis, bodies[other], body)
            if capsule.parent < 0:
                continue
            rest = Matrix.LocRotScale(
                skeleton.heads[capsule.joint], Quaternion(capsule.orientation), None
            )
            joint = self.constraint(
                f"{body.name} Joint",
                skinning[capsule.joint] @ np.array(rest),
                bodies[capsule.parent],
                body,
            )
            ranges = capsule.limits - capsule._angles(skinning, capsules[capsule.parent])[:, None]
            beyond += [skeleton.names[capsule.joint]] * bool((ranges * [1, -1] > 0.1).any())
            for axis, (low, high) in zip(
                "xyz", ranges, strict=True
            ):  # Bullet's angles run backwards.
                for kind, limits in (("lin", (0, 0)), ("ang", (min(-high, 0), max(-low, 0)))):
                    setattr(joint, f"use_limit_{kind}_{axis}", True)
                    setattr(joint, f"limit_{kind}_{axis}_lower", limits[0])
                    setattr(joint, f"limit_{kind}_{axis}_upper", limits[1])
        return beyond

    def lead(self, bone: Any, body: Object, place: Doubles, frame: int) -> None:
        """From that frame on the bone, which is at `place` in the world, follows the body."""
        guide = self.empty(f"{bone.name} Bone", np.linalg.inv(body.matrix_basis) @ place)
        guide.parent = body
        constraint = bone.constraints.new("COPY_TRANSFORMS")
        self.changes.on_failure(bone.constraints.remove, constraint)
        constraint.name, constraint.target = _NAME, guide
        constraint.driver_add("influence").driver.expression = f"frame >= {frame}"
        self.changes.on_failure(constraint.driver_remove, "influence")

    def floor(self, points: Doubles) -> None:
        size, data, box = (
            float(np.ptp(points, axis=0).max()),
            bpy.data.meshes.new("Floor"),
            bmesh.new(),
        )
        bmesh.ops.create_cube(box, size=1, matrix=Matrix.Diagonal((40 * size, 40 * size, size, 1)))
        box.to_mesh(data)
        box.free()
        thing = self.empty(
            "Floor",
            Matrix.Translation((*points.mean(axis=0)[:2], points[:, 2].min() - size / 2)),
            data,
        )
        _run_on(thing, bpy.ops.rigidbody.object_add, type="PASSIVE")
        thing.rigid_body.collision_shape, thing.rigid_body.friction = "BOX", 0.9

    def world(self, frame: int) -> None:
        scene = self.context.scene
        world = scene.rigidbody_world
        self.changes.set(world, "substeps_per_frame", max(world.substeps_per_frame, 30))
        self.changes.set(world, "solver_iterations", max(world.solver_iterations, 40))
        self.changes.set(
            world.point_cache, "frame_end", max(world.point_cache.frame_end, scene.frame_end)
        )
        self.collection["start"] = frame


def _run_on(thing: Object, operator: Any, **options: str) -> None:
    layer = bpy.context.view_layer
    layer.update()
    active, layer.objects.active = layer.objects.active, thing  # An override is not enough.
    try:
        with bpy.context.temp_override(object=thing, active_object=thing):
            operator(**options)
    finally:
        layer.objects.active = active


def _remove(collection: Any) -> None:
    """Whatever the user has put there stays."""
    own, scene = [thing for thing in collection.objects if _KEY in thing], bpy.context.scene
    for thing in own:  # The collection may be excluded from the view layer.
        if thing.name not in scene.collection.objects:
            scene.collection.objects.link(thing)
    # Bullet keeps the constraints of deleted objects, and crashes on them.
    for thing in (thing for thing in own if thing.rigid_body_constraint):
        _run_on(thing, bpy.ops.rigidbody.constraint_remove)
    for thing in (thing for thing in own if thing.rigid_body):
        _run_on(thing, bpy.ops.rigidbody.object_remove)
    used = {thing.data for thing in own} | {
        t.animation_data and t.animation_data.action for t in own
    }
    bpy.data.batch_remove(own)
    bpy.data.batch_remove([block for block in used if block and not block.users])
    del collection[_KEY]
    if not collection.objects and not collection.children:
        bpy.data.collections.remove(collection)


def collection_of(rig: Object) -> Any:
    guides = (bone.constraints[_NAME].target for bone in followers(rig))
    found = next(
        (c for guide in guides if guide for c in guide.users_collection if _KEY in c), None
    )
    if found:
        checks.check_format(found[_KEY], _VERSION, f'the ragdoll of "{rig.name}"')
    return found


def take_away(rig: Object) -> None:
    collection = collection_of(rig)
    for bone in followers(rig):
        bone.constraints[_NAME].driver_remove("influence")
        bone.constraints.remove(bone.constraints[_NAME])
    if collection:
        _remove(collection)
