"""Automatic weights beside Blender's: the call, and the whole operator."""

from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np

import addon
import osteo
from bench import scene
from bench.timing import median_seconds, row


def rows() -> Iterator[str]:
    for name, (mesh, skeleton) in scene.dense_subjects(168_000):
        yield from _compare(f"{name}, {len(mesh.vertices):,} vertices", mesh, skeleton)
    times = [(_osteo_seconds(*pair), blender_seconds(*pair)) for pair in scene.corpus()]
    if both := [(ours, theirs) for ours, theirs in times if theirs]:
        ours, theirs = np.exp(np.log(both).mean(axis=0))
        yield row(f"`auto_weights`: geometric mean of {len(both)} public characters", ours, theirs)


def _osteo_seconds(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> float:
    return median_seconds(
        lambda: osteo.auto_weights(osteo.Mesh(mesh.vertices, mesh.triangles), skeleton), 5
    )


def _again_seconds(mesh: osteo.Mesh, rig: osteo.Skeleton) -> float:
    """Returns the seconds of a solve after the head of the longest bone has moved along it."""
    weighter, heads = osteo.AutoWeighter(mesh, rig), rig.heads.copy()
    joint = (np.linalg.norm(rig.tails - heads, axis=1) * rig.deform).argmax()
    heads[joint] += 0.1 * (rig.tails[joint] - heads[joint])
    moved = osteo.Skeleton(heads, rig.parents, names=rig.names, tails=rig.tails, deform=rig.deform)
    return median_seconds(lambda: weighter.solve(moved), 5)


def blender_seconds(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> float | None:
    """Returns Blender's seconds for a bind, or None if it leaves a tenth of the vertices bare."""
    fresh_scene = partial(scene.build, mesh, skeleton)
    seconds = median_seconds(
        lambda: bpy.ops.object.parent_set(type="ARMATURE_AUTO"), 3, fresh_scene
    )
    weighted = np.mean([bool(vertex.groups) for vertex in bpy.data.objects["Skin"].data.vertices])
    return seconds if weighted > 0.9 else None


def _compare(subject: str, mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> Iterator[str]:
    fresh_scene = partial(scene.build, mesh, skeleton)
    if not (theirs := blender_seconds(mesh, skeleton)):
        raise SystemExit("Blender left vertices unweighted, so its time means nothing")
    yield row(f"`auto_weights`: {subject}", whole := _osteo_seconds(mesh, skeleton), theirs)
    yield row(f"Again, a joint moved: {subject}", _again_seconds(mesh, skeleton), whole, "A bind")

    addon.register()
    yield row(
        f"The operator: {subject}",
        median_seconds(bpy.ops.osteo.auto_weights, 5, fresh_scene),
        theirs,
    )
    addon.unregister()
