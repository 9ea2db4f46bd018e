"""A stroke of the Heat Brush, from marking the vertices to Blender's update of the mesh."""

import statistics
import time
from collections.abc import Iterator

import bpy
import numpy as np
from addon.weights import paint_state
from addon.weights.brush import Surface

import addon
from bench import scene
from bench.timing import median_seconds, row


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(100_000)
    addon.register()
    skin, _ = scene.build(mesh, skeleton)
    theirs = median_seconds(lambda: bpy.ops.object.parent_set(type="ARMATURE_AUTO"), 1)
    bpy.ops.osteo.auto_weights()
    bpy.context.view_layer.objects.active = skin
    state, rig = paint_state.open_on(bpy.context)
    surface, radius = Surface.of(bpy.context, skin), 0.01 * np.ptp(mesh.vertices[:, 1])

    dabs, ends = [], []
    for triangle in np.random.default_rng(0).integers(len(surface.triangles), size=40):
        corner = surface.triangles[triangle, 0]
        owner = state.painter.weights[0].joints[corner, 0]
        wrong = skeleton.names[max(skeleton.parents[owner], 0)]
        skin.vertex_groups.active = skin.vertex_groups.get(wrong) or skin.vertex_groups[0]
        start = time.perf_counter()
        with paint_state.writing(bpy.context):
            state.mark(
                skin, {skin: surface.around(surface.points[corner], triangle, radius)}, "ASSIGN"
            )
        dabs.append(time.perf_counter() - start)
        with paint_state.writing(bpy.context):
            state.finish(rig)
        ends.append(time.perf_counter() - start - dabs[-1])
    addon.unregister()
    peer, subject = "Automatic Weights again", f"{len(mesh.vertices):,} vertices"
    yield row(f"Heat Brush, a dab shown: {subject}", statistics.median(dabs), theirs, peer)
    yield row(f"The slowest of {len(dabs)}", max(dabs), theirs, peer)
    yield row("Ending the stroke", statistics.median(ends), theirs, peer)
