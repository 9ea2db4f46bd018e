"""How the time and memory of automatic weights grow with more vertices and more bones."""

from collections.abc import Iterator

import numpy as np

import osteo
from bench import footprint, scene
from bench.isolation import in_new_process
from bench.timing import format_seconds


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(168_000)
    dense = osteo.Mesh(*scene.subdivided(*scene.subdivided(mesh.vertices, mesh.triangles)))
    measures = []
    for body, rig in ((mesh, skeleton), (dense, skeleton), (mesh, _split_bones(skeleton, 10))):
        seconds, megabytes = in_new_process(
            footprint.of_weights, body.vertices, body.triangles, rig
        )
        measures.append((seconds, megabytes))
        ratios = np.divide(measures[-1], measures[0])
        yield (
            f"| {len(body.vertices):,} vertices, {rig.deform.sum()} bones | "
            f"{format_seconds(seconds)}, "
            f"{megabytes:,.0f} MB | The first | {ratios[0]:.3g} in time, {ratios[1]:.3g} in memory "
            "|"
        )


def _split_bones(rig: osteo.Skeleton, parts: int) -> osteo.Skeleton:
    """Returns the skeleton with each bone split into a chain of `parts` bones."""
    points = np.linspace(rig.heads, rig.tails, parts + 1, axis=1)
    parents = np.arange(parts * len(rig)) - 1
    parents[::parts] = np.maximum(parts * rig.parents + parts - 1, -1)
    heads, tails = points[:, :-1].reshape(-1, 3), points[:, 1:].reshape(-1, 3)
    return osteo.Skeleton(heads, parents, tails=tails, deform=np.repeat(rig.deform, parts))
