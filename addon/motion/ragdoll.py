"""The operators that make, bake and remove a ragdoll."""

import numpy as np
from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context

import osteo
from osteo._base.words import listed

from ..common import actions, checks, keys, read
from ..common.operators import OsteoOperator, RangeOperator
from ..common.puppet import Puppet
from ..common.write import Changes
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
        points = np.vstack([mesh.vertices for mesh in meshes])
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
                builder.floor(points)
            for capsule, body in zip(capsules, bodies, strict=True):
                place = skinning[1, capsule.joint] @ rest[capsule.joint]
                builder.lead(puppet.bones[capsule.joint], body, place, frame)
            builder.world(frame)
        if beyond:
            self.report({"WARNING"}, f"Limits were widened to fit the pose: {listed(beyond)}")
        size, pull = float(np.ptp(points, axis=0).max()), scene.gravity.length * scene.use_gravity
        if 0 < 2 * pull < size:
            message = f"It is {size:.3g} units across, so a gravity of {pull:.3g} hardly moves it"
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
        take_away(context.active_object)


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
        puppet, frames, start = Puppet(rig), self.frames(scene), collection["start"]
        if frames[-1] <= start:
            raise osteo.InputError(f"the range must end after frame {start}, where the fall starts")
        written, ends = baking.channels_of(puppet, followers(rig)), []
        cache = scene.rigidbody_world.point_cache
        with Changes() as changes, actions.keeping_the_frame(context):
            changes.set(cache, "frame_end", max(cache.frame_end, frames[-1]))
            # Bullet steps only from one frame to the next, and from its own first one.
            stepped = range(min(cache.frame_start, start, frames[0]), frames.stop)
            fall = baking.record(context, puppet, stepped)[0][-len(frames) :]
            for frame in (frames[0], frames[-1]):
                scene.frame_set(frame)
                ends.append(keys.current(rig, written))
            keyed = puppet.by_frame(
                frames, puppet.skeleton.pose_from_matrices(fall), written, ends[0]
            )
            actions.bake_range(changes, scene, rig, "Ragdoll", keyed, ends[1])
        take_away(rig)
        scene.frame_set(scene.frame_current)
