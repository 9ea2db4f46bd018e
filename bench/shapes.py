"""52 blend shapes that each move a twentieth of the vertices, beside Blender's shape keys."""

from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np

import osteo
from bench import scene
from bench.timing import median_seconds, row
from osteo._base.arrays import Doubles, Floats


def local_shapes(base: Floats, random: np.random.Generator) -> dict[str, Doubles]:
    """Returns the deltas of 52 shapes, each of which moves the vertices around a random one."""
    table = {}
    for name in osteo.face.ARKIT_NAMES:
        gaps = np.linalg.norm(base - random.choice(base), axis=1)
        table[name] = np.outer(
            np.maximum(1 - gaps / np.quantile(gaps, 0.05), 0), random.normal(0, 0.1, 3)
        )
    return table


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(100_000)
    base, random = mesh.vertices.astype(np.float32), np.random.default_rng(0)
    skin, _ = scene.build(mesh, skeleton)
    table = local_shapes(base, random)
    shapes, values = (
        osteo.BlendShapes(base, table),
        dict(zip(table, random.random(52).tolist(), strict=True)),
    )

    skin.shape_key_add(name="Basis")
    for name, deltas in table.items():
        block = skin.shape_key_add(name=name, from_mix=False)
        block.points.foreach_set("co", (base + deltas).astype(np.float32).ravel())
        block.value = 0

    def nudge() -> None:
        block.value = block.value
        bpy.context.view_layer.update()

    idle = median_seconds(nudge, 21)  # This is the cost of an update with every key at 0.
    for name, value in values.items():
        skin.data.shape_keys.key_blocks[name].value = value
    theirs = median_seconds(nudge, 21) - idle
    shown = skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    if not np.allclose([vertex.co for vertex in shown], shapes.evaluate(values), atol=1e-4):
        raise SystemExit("Blender shows something else, so its time means nothing")
    ours = median_seconds(partial(shapes.evaluate, values), 201)
    yield row(f"52 blend shapes, {len(base):,} vertices", ours, theirs)
