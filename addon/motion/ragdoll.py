"""The operators that make, bake and remove a ragdoll."""

import numpy as np
from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context

import osteo
from osteo._words import listed

from ..frame import actions, checks, read
from ..frame.operators import OsteoOperator
from ..frame.puppet import Puppet
from ..frame.write import Changes
from . import baking
from .bodies import Builder, collection_of, followers, take_away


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
        skins = [
            t
            for t in scene.objects
            if t.type == "MESH" and t.find_armature() == rig and t.visible_get()
        ]
        checks.check_editable(rig)
        if not skins:
            raise osteo.InputError(f'no visible mesh is bound to "{rig.name}"')
        puppet, skeleton, frame = Puppet(rig), read.skeleton(rig), scene.frame_current
        meshes = [read.mesh(s, read.rest_points(s), read.rest_matrix(s, rig)) for s in skins]
        weights = [
            osteo.Weights(*read.weights(s, skeleton.names), joint_count=len(skeleton))
            for s in skins
        ]
        capsules = osteo.Ragdoll(meshes, weights, skeleton, mass=self.mass).capsules
        rest = np.array(rig.matrix_world, float) @ puppet.skeleton.joint_matrices()
        bones, places = baking.record(context, puppet, [frame - 1, frame])
        skinning = places[:, None] @ bones @ np.linalg.pinv(rest)

        with Changes() as changes:
            builder = Builder(changes, context, f"{rig.name} Ragdoll")
            bodies = [
                builder.body(skeleton.names[c.joint], c, skinning[:, c.joint], frame)
                for c in capsules
            ]
            beyond = builder.join(capsules, bodies, skinning[1], skeleton)
            if self.add_floor:
                builder.floor(np.vstack([mesh.vertices for mesh in meshes]))
            for capsule, body in zip(capsules, bodies, strict=True):
                place = skinning[1, capsule.joint] @ rest[capsule.joint]
                builder.lead(puppet.bones[capsule.joint], body, place, frame)
            builder.world(frame)
        if beyond:
            self.report(
                {"WARNING"}, f"{listed(beyond)} start beyond their limits, which were widened"
            )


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
        take_away(context.active_object)


class OSTEO_OT_bake_ragdoll(OsteoOperator):
    """Key the animation so far and the fall into a new action, and take the ragdoll away"""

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
        puppet, start = Puppet(rig), collection["start"]
        frames = range(
            min(scene.rigidbody_world.point_cache.frame_start, scene.frame_start, start),
            scene.frame_end + 1,
        )
        cache = scene.rigidbody_world.point_cache
        cache.frame_end = max(cache.frame_end, scene.frame_end)
        fall = baking.record(context, puppet, frames)[0]
        with Changes() as changes:
            poses = puppet.skeleton.pose_from_matrices(fall)
            baking.write(
                changes, puppet, f"{rig.name} Ragdoll", frames, poses, range(len(puppet.bones))
            )
        take_away(rig)
        scene.frame_set(scene.frame_current)
