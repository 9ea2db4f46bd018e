"""The operators that make, bake and remove a ragdoll."""

import numpy as np
from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context

import osteo
from osteo._host.reports import listed

from ..common import actions, checks, keys, read
from ..common.operators import OsteoOperator, RangeOperator
from ..common.posed_armature import PosedArmature
from ..common.write import Changes
from . import baking
from .bodies import Builder, collection_of, followers, remove_ragdoll


class OSTEO_OT_make_ragdoll(OsteoOperator):
    """Fit rigid bodies to the character, which take over at this frame and with its speed"""

    bl_idname = "osteo.make_ragdoll"
    bl_label = "Make Ragdoll"

    mass: FloatProperty(name="Mass", default=70, min=0.01, unit="MASS")
    add_floor: BoolProperty(name="Add Floor", description="Under its feet at rest", default=True)

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return checks.needs_rig(context) or (
            "It has a ragdoll" if followers(context.active_object) else None
        )

    def run(self, context: Context) -> None:
        rig, scene = context.active_object, context.scene
        skins = read.visible_skins(scene, rig)
        checks.check_editable(rig)
        if not skins:
            raise osteo.InputError(f'no visible mesh is bound to "{rig.name}"')
        armature, skeleton, frame = PosedArmature(rig), read.skeleton(rig), scene.frame_current
        meshes = [read.mesh(s, read.rest_points(s), read.rest_matrix(s, rig)) for s in skins]
        weights = [
            osteo.Weights(*read.weights(s, skeleton.names), joint_count=len(skeleton))
            for s in skins
        ]
        points = np.vstack([mesh.vertices for mesh in meshes])
        capsules = osteo.Ragdoll(meshes, weights, skeleton, mass=self.mass).capsules
        rest = np.array(rig.matrix_world, float) @ armature.skeleton.joint_matrices()
        bones, world_matrices = baking.record(context, armature, [frame - 1, frame])
        skinning = world_matrices[:, None] @ bones @ np.linalg.pinv(rest)

        with Changes() as changes:
            builder = Builder(changes, context, f"{rig.name} Ragdoll")
            bodies = [
                builder.body(skeleton.names[c.joint], c, skinning[:, c.joint], frame)
                for c in capsules
            ]
            beyond = builder.join(capsules, bodies, skinning[1], skeleton)
            if self.add_floor:
                builder.floor(points)
            for capsule, body in zip(capsules, bodies, strict=True):
                bone_to_world = skinning[1, capsule.joint] @ rest[capsule.joint]
                builder.attach_bone(armature.bones[capsule.joint], body, bone_to_world, frame)
            builder.world(frame)
        if beyond:
            self.report({"WARNING"}, f"Limits were widened to fit the pose: {listed(beyond)}")
        size, gravity = (
            float(np.ptp(points, axis=0).max()),
            scene.gravity.length * scene.use_gravity,
        )
        if 0 < 2 * gravity < size:
            message = (
                f"It is {size:.3g} units across, so a gravity of {gravity:.3g} hardly moves it"
            )
            self.report({"WARNING"}, message)


class OSTEO_OT_remove_ragdoll(OsteoOperator):
    """Take the ragdoll away, and leave the animation as it was"""

    bl_idname = "osteo.remove_ragdoll"
    bl_label = "Remove Ragdoll"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return checks.needs_rig(context) or (
            None if followers(context.active_object) else "It has no ragdoll"
        )

    def run(self, context: Context) -> None:
        remove_ragdoll(context.active_object)


class OSTEO_OT_bake_ragdoll(RangeOperator):
    """Key the fall into a copy of the action, and take the ragdoll away"""

    bl_idname = "osteo.bake_ragdoll"
    bl_label = "Bake Ragdoll"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return OSTEO_OT_remove_ragdoll.needs(context)

    def run(self, context: Context) -> None:
        rig, scene = context.active_object, context.scene
        if not (collection := collection_of(rig)) or not scene.rigidbody_world:
            raise osteo.InputError("the ragdoll's objects are gone")
        actions.check_can_bake(rig)
        armature, frames, start = PosedArmature(rig), self.frames(scene), collection["start"]
        if frames[-1] <= start:
            raise osteo.InputError(f"the range must end after frame {start}, where the fall starts")
        written, ends = baking.channels_of(armature, followers(rig)), []
        cache = scene.rigidbody_world.point_cache
        with Changes() as changes, actions.keeping_the_frame(context):
            changes.set(cache, "frame_end", max(cache.frame_end, frames[-1]))
            # Bullet steps only from one frame to the next, and from its own first one.
            stepped = range(min(cache.frame_start, start, frames[0]), frames.stop)
            fall = baking.record(context, armature, stepped)[0][-len(frames) :]
            for frame in (frames[0], frames[-1]):
                scene.frame_set(frame)
                ends.append(keys.current(rig, written))
            keyed = armature.by_frame(
                frames, armature.skeleton.pose_from_matrices(fall), written, ends[0]
            )
            actions.bake_range(changes, scene, rig, "Ragdoll", keyed, ends[1])
        remove_ragdoll(rig)
        scene.frame_set(scene.frame_current)
