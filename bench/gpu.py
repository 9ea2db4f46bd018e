"""52 blend shapes and skinning with normals in the compute shader, beside the core."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import osteo
from bench import scene
from bench.shapes import local_shapes
from bench.timing import median_seconds, row
from osteo.gpu import DeviceMesh

_POSES = 32


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(100_000)
    base, random = mesh.vertices.astype(np.float32), np.random.default_rng(0)
    shapes = osteo.BlendShapes(
        base, local_shapes(base, random), normals=random.normal(size=base.shape)
    )
    weights = osteo.auto_weights(mesh, skeleton)
    try:
        on_device = DeviceMesh(shapes, weights)
    except osteo.OsteoError as error:
        yield f"| Not run. {error} | | | |"
        return
    info = on_device.device.adapter.info
    yield f"| {len(base):,} vertices on {info['device']} ({info['adapter_type']}) | | | |"
    turns = osteo.rotations.from_euler(random.uniform(-0.3, 0.3, (_POSES, len(skeleton), 3)))
    matrices = skeleton.skinning_matrices(osteo.Pose(turns))
    values = random.random((_POSES, len(shapes)))
    for method, label in (("linear", "Linear"), ("dual_quaternion", "Dual quaternions")):
        for count, poses in ((1, "one pose"), (_POSES, f"{_POSES} poses")):
            given: dict[str, Any] = {"values": values[:count], "matrices": matrices[:count]}
            given |= {"method": method, "normals": True}
            core = partial(shapes.evaluate, weights=weights, **given)
            read_back = partial(on_device.evaluate, **given)
            if np.abs(read_back()[0] - core()[0]).max() > 1e-5 * np.ptp(base, axis=0).max():
                raise SystemExit("the device gives something else, so its time means nothing")
            theirs = median_seconds(core, 3)
            left_there = partial(_dispatch_and_wait, on_device, given)
            for where, work in (("left there", left_there), ("read back", read_back)):
                yield row(f"{label}, {poses}, {where}", median_seconds(work, 3), theirs, "CPU")


def _dispatch_and_wait(mesh: DeviceMesh, given: dict[str, Any]) -> None:
    """Reads one number of the result, which waits for all of it."""
    mesh.device.queue.read_buffer(mesh.dispatch(**given)[0], 0, 4)
