"""Automatic weights on a dense character: the call, and the whole operator."""

from collections.abc import Iterator
from functools import partial

import addon
import bpy

import osteo
from bench import scene
from bench.timing import median_seconds, row


def rows() -> Iterator[str]:
    for name, (mesh, skeleton) in scene.dense_subjects(168_000):
        yield from _compare(f"{name}, {len(mesh.vertices):,} vertices", mesh, skeleton)


def _compare(subject: str, mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> Iterator[str]:
    fresh_scene = partial(scene.build, mesh, skeleton)
    theirs = median_seconds(lambda: bpy.ops.object.parent_set(type="ARMATURE_AUTO"), 3, fresh_scene)
    if not all(vertex.groups for vertex in bpy.data.objects["Skin"].data.vertices):
        raise SystemExit("Blender left vertices unweighted, so its time means nothing")
    ours = median_seconds(
        lambda: osteo.auto_weights(osteo.Mesh(mesh.vertices, mesh.triangles), skeleton), 5
    )
    yield row(f"`auto_weights`: {subject}", ours, theirs)

    addon.register()
    yield row(
        f"The operator: {subject}",
        median_seconds(bpy.ops.osteo.auto_weights, 5, fresh_scene),
        theirs,
    )
    addon.unregister()
