"""Builds a ragdoll from Blender's own rigid bodies and constraints, and removes it.

Format 1. The ragdoll's collection and objects have that number as their property "osteo_ragdoll".
Bones follow the bodies by constraints named "Osteo Ragdoll".
"""

from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix, Quaternion, Vector

import osteo
from osteo._host.arrays import Doubles
from osteo._host.motion import limits_from_pose, overlapping_capsules

from ..common import checks
from ..common.write import Changes

_NAME, _KEY, _VERSION = "Osteo Ragdoll", "osteo_ragdoll", 1


def followers(rig: Object) -> list[Any]:
    """Returns the pose bones that follow a ragdoll's bodies."""
    return [bone for bone in rig.pose.bones if _NAME in bone.constraints]


class Builder:
    def __init__(self, changes: Changes, context: Context, name: str) -> None:
        self.changes, self.context = changes, context
        self.collection = bpy.data.collections.new(name)
        changes.on_failure(_remove, self.collection)
        self.collection[_KEY], self.collection.hide_render = _VERSION, True
        context.scene.collection.children.link(self.collection)

    def empty(self, name: str, matrix: Any, data: Any = None) -> Object:
        obj = bpy.data.objects.new(name, data)
        self.collection.objects.link(obj)
        obj[_KEY] = _VERSION
        obj.rotation_mode = "QUATERNION"
        obj.empty_display_size, obj.display_type = 0.02, "WIRE"
        obj.matrix_basis = Matrix(np.array(matrix).tolist())
        return obj

    def body(self, name: str, capsule: osteo.Capsule, moves: Doubles, frame: int) -> Object:
        """Adds a capsule's rigid body, keyed up to `frame` so that it starts with the bone's speed.

        `moves` has the bone's skinning matrices in world space, at the frame before and at `frame`.
        """
        axis = Vector(capsule.end - capsule.start)
        data, ball = bpy.data.meshes.new(name), bmesh.new()
        bmesh.ops.create_uvsphere(ball, u_segments=8, v_segments=7, radius=capsule.radius)
        for vertex in ball.verts:
            vertex.co.z += np.copysign(axis.length / 2, vertex.co.z)
        ball.to_mesh(data)
        ball.free()
        rest = Matrix.LocRotScale(
            (capsule.start + capsule.end) / 2, axis.to_track_quat("Z", "Y"), None
        )
        obj = self.empty(name, rest, data)
        _run_on(obj, bpy.ops.rigidbody.object_add, type="ACTIVE")
        rigid = obj.rigid_body
        rigid.collision_shape, rigid.mass, rigid.friction = "CAPSULE", capsule.mass, 0.9
        rigid.linear_damping, rigid.angular_damping, rigid.use_deactivation = 0.1, 0.9, True
        for when, move in zip((frame - 1, frame), moves, strict=True):
            obj.location, rotation, _ = (Matrix(move.tolist()) @ rest).decompose()
            rotation.make_compatible(obj.rotation_quaternion)
            obj.rotation_quaternion = rotation
            for path in ("location", "rotation_quaternion"):
                obj.keyframe_insert(path, frame=when)
        for when, rigid.kinematic in ((frame, True), (frame + 1, False)):
            rigid.keyframe_insert("kinematic", frame=when)
        return obj

    def constraint(self, name: str, matrix: Any, first: Object, second: Object) -> Any:
        obj = self.empty(name, matrix)
        _run_on(obj, bpy.ops.rigidbody.constraint_add, type="GENERIC")
        made = obj.rigid_body_constraint
        made.object1, made.object2, made.disable_collisions = first, second, True
        return made

    def join(
        self,
        capsules: tuple[osteo.Capsule, ...],
        bodies: list[Object],
        skinning: Doubles,
        skeleton: osteo.Skeleton,
    ) -> list[str]:
        """Joins the bodies by constraints, and returns the bones that start beyond their limits."""
        beyond, overlaps = [], overlapping_capsules(capsules, skinning)
        for capsule, body, others in zip(capsules, bodies, overlaps, strict=True):
            for other in others:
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
            # Blender counts a constraint's limits from the pose at the first frame.
            ranges = limits_from_pose(capsule, capsules[capsule.parent], skinning)
            beyond += [skeleton.names[capsule.joint]] * bool((ranges * [1, -1] > 0.1).any())
            for axis, (low, high) in zip("xyz", ranges, strict=True):
                # Bullet measures angles with the opposite sign.
                for kind, limits in (("lin", (0, 0)), ("ang", (min(-high, 0), max(-low, 0)))):
                    setattr(joint, f"use_limit_{kind}_{axis}", True)
                    setattr(joint, f"limit_{kind}_{axis}_lower", limits[0])
                    setattr(joint, f"limit_{kind}_{axis}_upper", limits[1])
        return beyond

    def attach_bone(self, bone: Any, body: Object, bone_to_world: Doubles, frame: int) -> None:
        """Makes a bone, whose world matrix is `bone_to_world`, follow a body from `frame` on."""
        follow_target = self.empty(
            f"{bone.name} Bone", np.linalg.inv(body.matrix_basis) @ bone_to_world
        )
        follow_target.parent = body
        constraint = bone.constraints.new("COPY_TRANSFORMS")
        self.changes.on_failure(bone.constraints.remove, constraint)
        constraint.name, constraint.target = _NAME, follow_target
        constraint.driver_add("influence").driver.expression = f"frame >= {frame}"
        self.changes.on_failure(constraint.driver_remove, "influence")

    def floor(self, points: Doubles) -> None:
        size = float(np.ptp(points, axis=0).max())
        data, box = bpy.data.meshes.new("Floor"), bmesh.new()
        bmesh.ops.create_cube(box, size=1, matrix=Matrix.Diagonal((40 * size, 40 * size, size, 1)))
        box.to_mesh(data)
        box.free()
        obj = self.empty(
            "Floor",
            Matrix.Translation((*points.mean(axis=0)[:2], points[:, 2].min() - size / 2)),
            data,
        )
        _run_on(obj, bpy.ops.rigidbody.object_add, type="PASSIVE")
        obj.rigid_body.collision_shape, obj.rigid_body.friction = "BOX", 0.9

    def world(self, frame: int) -> None:
        scene = self.context.scene
        world = scene.rigidbody_world
        self.changes.set(world, "substeps_per_frame", max(world.substeps_per_frame, 30))
        self.changes.set(world, "solver_iterations", max(world.solver_iterations, 40))
        self.changes.set(
            world.point_cache, "frame_end", max(world.point_cache.frame_end, scene.frame_end)
        )
        self.collection["start"] = frame


def _run_on(obj: Object, operator: Any, **options: str) -> None:
    layer = bpy.context.view_layer
    layer.update()
    # The rigid body operators ignore an override of the active object.
    active, layer.objects.active = layer.objects.active, obj
    try:
        with bpy.context.temp_override(object=obj, active_object=obj):
            operator(**options)
    finally:
        layer.objects.active = active


def _remove(collection: Any) -> None:
    """Deletes a ragdoll's objects, and its collection unless the user has put anything there."""
    own, scene = [obj for obj in collection.objects if _KEY in obj], bpy.context.scene
    for obj in own:  # Operators need objects in the view layer, which may exclude the collection.
        if obj.name not in scene.collection.objects:
            scene.collection.objects.link(obj)
    # Constraints go first, because Bullet keeps those of deleted objects and crashes on them.
    for obj in (obj for obj in own if obj.rigid_body_constraint):
        _run_on(obj, bpy.ops.rigidbody.constraint_remove)
    for obj in (obj for obj in own if obj.rigid_body):
        _run_on(obj, bpy.ops.rigidbody.object_remove)
    used = {obj.data for obj in own} | {
        obj.animation_data and obj.animation_data.action for obj in own
    }
    bpy.data.batch_remove(own)
    bpy.data.batch_remove([block for block in used if block and not block.users])
    del collection[_KEY]
    if not collection.objects and not collection.children:
        bpy.data.collections.remove(collection)


def collection_of(rig: Object) -> Any:
    follow_targets = (bone.constraints[_NAME].target for bone in followers(rig))
    found = next(
        (
            c
            for follow_target in follow_targets
            if follow_target
            for c in follow_target.users_collection
            if _KEY in c
        ),
        None,
    )
    if found:
        checks.check_format(found[_KEY], _VERSION, f'the ragdoll of "{rig.name}"')
    return found


def remove_ragdoll(rig: Object) -> None:
    collection = collection_of(rig)
    for bone in followers(rig):
        bone.constraints[_NAME].driver_remove("influence")
        bone.constraints.remove(bone.constraints[_NAME])
    if collection:
        _remove(collection)
