"""Skinning beside the Armature modifier, each on one processor."""

from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np
from addon.common import read
from addon.common.write import Changes

import osteo
from bench import scene
from bench.isolation import in_new_process
from bench.timing import median_seconds, portable_kernels, row


def rows() -> Iterator[str]:
    yield from in_new_process(_on_one_core, cores=1)


def _on_one_core() -> list[str]:
    mesh, skeleton = scene.demo_body(100_000)
    weights, points = osteo.auto_weights(mesh, skeleton), mesh.vertices.astype(np.float32)
    rotations = osteo.rotations.from_vector(
        np.random.default_rng(0).normal(0, 0.2, (len(skeleton), 3))
    )
    matrices = skeleton.skinning_matrices(osteo.Pose(rotations))

    skin, rig = scene.build(mesh, skeleton)
    with Changes() as changes:
        changes.weights(skin, dict(enumerate(skeleton.names)), weights, np.ones(len(points), bool))
        changes.parent(skin, rig, read.parent_frame(skin, rig))
    for name, rotation in zip(skeleton.names, rotations, strict=True):
        rig.pose.bones[name].rotation_quaternion = rotation

    def modifier_seconds() -> float:
        """Returns the Armature modifier's own seconds, without the rest of the scene's update."""
        rig.update_tag(refresh={"DATA"})
        evaluated = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return float(evaluated.modifiers[0].execution_time)

    def read_and_write() -> None:
        weights.joints.max(), weights.values.max(), points.copy()

    table = []
    for method in ("linear", "dual_quaternion"):
        skin.modifiers[0].use_deform_preserve_volume = method == "dual_quaternion"
        measure = partial(
            median_seconds, partial(osteo.skin, points, weights, matrices, method=method), 21
        )
        times = []
        # The methods take turns, so that a slow period of the machine affects all alike.
        for _ in range(21):
            with portable_kernels():
                portable = measure()
            times.append(
                (measure(), modifier_seconds(), portable, median_seconds(read_and_write, 21))
            )
        ours, *others = np.median(times, axis=0)
        job = f"`skin`, {method.replace('_', ' ')}"
        peers = ("Blender", "Portable", "A copy")
        table += [row(job, ours, theirs, peer) for theirs, peer in zip(others, peers, strict=True)]
    return table
