"""Calls that have several steps report progress and are cancelled as `auto_weights` is."""

import threading
from functools import partial

import numpy as np
import pytest

import osteo
from support import shapes
from support.gltf_kit import skinned_tube
from support.walkers import biped

MESH, BONES, BODY = osteo.Mesh(*shapes.tube()), shapes.chain(6), biped()
WEIGHTS = osteo.auto_weights(MESH, BONES)
SHAPES = osteo.BlendShapes(MESH.vertices, dict.fromkeys("abc", MESH.vertices / 10))


def swaying(skeleton):
    times = np.arange(61) / 30
    turns = np.sin(2 * np.pi * times)[:, None, None] * np.full((len(skeleton), 3), 0.1)
    return osteo.Clip.from_poses(skeleton, times, osteo.Pose(osteo.rotations.from_vector(turns)))


def animated(folder):
    asset = osteo.io.load(skinned_tube().save(folder / "in.glb"))
    asset.add_clip(swaying(asset.characters[0].skeleton))
    return asset


def decimation(folder):
    pytest.importorskip("meshoptimizer")
    return partial(osteo.io.decimate, animated(folder), faces=100)


def fall(_):
    pytest.importorskip("mujoco")
    return partial(osteo.Ragdoll(MESH, WEIGHTS, BONES).simulate, duration=0.2)


def dragging(_):
    deformer = osteo.BiharmonicDeformer(MESH, [[0, 1, 2], [300, 301]])
    return partial(deformer.drag, [np.eye(4), np.diag([2, 1, 1, 1])], arap_iterations=4)


def solving(_):
    deformer = osteo.BiharmonicDeformer(MESH, [0, 1, 300])
    return partial(deformer.solve, MESH.vertices[[0, 1, 300]] * 2, arap_iterations=4)


CALLS = {
    "smooth": lambda _: partial(osteo.smooth_weights, MESH, WEIGHTS, radius=0.2),
    "mirror": lambda _: partial(osteo.mirror_weights, MESH, WEIGHTS, BONES),
    "limit": lambda _: partial(osteo.limit_weights, MESH, WEIGHTS, BONES, max_influences=1),
    "check": lambda _: partial(osteo.check_weights, MESH, WEIGHTS, BONES),
    "shapes": lambda _: partial(osteo.transfer_shapes, MESH, SHAPES, MESH),
    "retarget a body": lambda _: partial(osteo.retarget, swaying(BODY), BODY),
    "retarget a chain": lambda _: partial(osteo.retarget, swaying(BONES), BONES),
    "reduce": lambda _: partial(osteo.reduce_clip, swaying(BODY), max_error=0.01),
    "loop": lambda _: partial(osteo.loop_clip, swaying(BODY), max_duration=1.5),
    "in place": lambda _: partial(osteo.remove_root_motion, swaying(BODY)),
    "engine": lambda folder: partial(osteo.io.for_engine, animated(folder), "godot"),
    "decimate": decimation,
    "ragdoll": fall,
    "drag": dragging,
    "solve": solving,
}


@pytest.mark.parametrize("name", CALLS)
def test_progress_rises_from_0_to_1_and_an_exception_cancels(name, tmp_path, threads):
    threads(1)  # With more, the fractions depend on which chunks the calling thread gets.
    call, seen = CALLS[name](tmp_path), []
    call(progress=lambda fraction: seen.append((fraction, threading.get_ident())))
    fractions, callers = zip(*seen, strict=True)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert list(fractions) == sorted(set(fractions))
    assert len(fractions) > 2
    assert set(callers) == {threading.get_ident()}

    for when in (0, fractions[1], fractions[-2], 1):
        late = []

        def stop(fraction, when=when, late=late):
            if fraction >= when:
                late.append(fraction)
                raise KeyError("enough")  # A reader would take this for a fault of its file.

        with pytest.raises(KeyError, match="enough"):
            call(progress=stop)
        assert late == [when]
