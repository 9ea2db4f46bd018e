"""Placing a skeleton, beside the time that Blender takes only to weight the same mesh."""

from collections.abc import Iterator
from functools import partial

import osteo
from bench import scene
from bench.timing import median_seconds, row
from bench.weights import blender_seconds


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(100_000)
    if not (theirs := blender_seconds(mesh, skeleton)):
        raise SystemExit("Blender left vertices unweighted, so its time means nothing")
    for own in (mesh, scene.demo_body(1_000_000)[0]):
        seconds = median_seconds(partial(osteo.place_skeleton, own), 5)
        yield row(f"`place_skeleton`: {len(own.vertices):,} vertices", seconds, theirs)
