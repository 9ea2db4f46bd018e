"""Automatic weights on a dense character."""

from collections.abc import Iterator

import bpy

import osteo
from bench import scene
from bench.timing import median_seconds, row


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(168_000)
    theirs = median_seconds(
        lambda: bpy.ops.object.parent_set(type="ARMATURE_AUTO"),
        3,
        prepare=lambda: scene.build(mesh, skeleton),
    )
    if not all(vertex.groups for vertex in bpy.data.objects["Skin"].data.vertices):
        raise SystemExit("Blender left vertices unweighted, so its time means nothing")
    ours = median_seconds(
        lambda: osteo.auto_weights(osteo.Mesh(mesh.vertices, mesh.triangles), skeleton), 5
    )
    yield row(f"`auto_weights`, {len(mesh.vertices):,} vertices", ours, theirs)
