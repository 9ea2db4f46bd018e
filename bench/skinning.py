"""Skinning beside the Armature modifier, each on all processors."""

from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np
from addon.frame import read
from addon.frame.write import Changes

import osteo
from bench import scene
from bench.timing import median_seconds, row


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(100_000)
    weights, points = osteo.auto_weights(mesh, skeleton), mesh.vertices.astype(np.float32)
    turns = osteo.rotations.from_vector(np.random.default_rng(0).normal(0, 0.2, (len(skeleton), 3)))
    matrices = skeleton.skinning_matrices(osteo.Pose(turns))

    skin, rig = scene.build(mesh, skeleton)
    with Changes() as changes:
        changes.weights(skin, dict(enumerate(skeleton.names)), weights, np.ones(len(points), bool))
        changes.parent(skin, rig, read.parent_frame(skin, rig))
    for name, turn in zip(skeleton.names, turns, strict=True):
        rig.pose.bones[name].rotation_quaternion = turn

    [modifier] = skin.modifiers
    for method in ("linear", "dual_quaternion"):
        modifier.use_deform_preserve_volume = method == "dual_quaternion"
        times = []
        for _ in range(21):  # The modifier's own time, without the rest of the scene's update.
            rig.update_tag(refresh={"DATA"})
            evaluated = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
            times.append(evaluated.modifiers[0].execution_time)
        ours = median_seconds(partial(osteo.skin, points, weights, matrices, method=method), 201)
        yield row(f"`skin`, {method}, {len(points):,} vertices", ours, float(np.median(times)))
