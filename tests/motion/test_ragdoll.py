from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo.io
from support import shapes
from support.walkers import heads

pytest.importorskip("mujoco")
TUBE, BONES = shapes.tube(0.3, 1.2, rings=31), shapes.chain(3, 1.2)


@pytest.fixture
def worm():
    return osteo.Ragdoll(osteo.Mesh(*TUBE), shapes.bind(TUBE, BONES), BONES, mass=9)


def excess(ragdoll, clip, time):
    """Yields how many degrees each joint is beyond its limits at `time`."""
    turns = Rotation.from_matrix(clip.skeleton.skinning_matrices(clip.sample(time))[:, :3, :3])
    for capsule in ragdoll.capsules[1:]:
        frame = Rotation.from_quat(np.roll(capsule.orientation, -1))
        own = turns[ragdoll.capsules[capsule.parent].joint].inv() * turns[capsule.joint]
        angles = (frame.inv() * own * frame).as_euler("XYZ")
        yield np.degrees(
            np.maximum(capsule.limits[:, 0] - angles, angles - capsule.limits[:, 1]).max()
        )


def test_capsules_fit_the_surface_and_share_the_mass():
    tube = shapes.tube(rings=41)
    first, second = osteo.Ragdoll(
        osteo.Mesh(*tube), shapes.bind(tube), shapes.two_bones(), mass=9
    ).capsules
    assert_allclose(
        [first.radius, second.radius, first.mass + second.mass], [0.1, 0.1, 9], atol=1e-3
    )
    assert_allclose([second.start, second.end], [(0, 1.1, 0), (0, 1.9, 0)], atol=0.06)
    assert (first.parent, second.parent, second.joint) == (-1, 0, 1)


def test_overlapping_capsules_with_a_joint_past_its_limit_settle(worm):
    bent = {1: osteo.Track([0], [osteo.rotations.from_euler([np.radians(40), 0, 0])])}
    clip = worm.simulate(osteo.Clip(BONES, rotations=bent), gravity=(0, 0, 0), floor=None)
    assert clip.report.find("beyond_limits").joints.tolist() == [1]
    assert np.abs(heads(clip) - heads(clip)[0]).max() < 0.1
    assert np.abs(heads(clip, 3) - heads(clip, 2.5)).max() < 1e-3
    assert max(excess(worm, clip, 3)) < 0.5


def test_it_keeps_the_speed_of_its_clip(worm):
    lead = osteo.Clip(BONES, translations={0: osteo.Track([0, 2], [(0, 0, 0), (6, 4, 0)])})
    clip, t = worm.simulate(lead, start=1, duration=1, floor=None), np.array([0.5, 1, 1.5, 2])
    wanted = np.column_stack([3 * t, 2 * t - 9.81 / 2 * np.maximum(t - 1, 0) ** 2, 0 * t])
    assert_allclose(heads(clip, t)[:, 0], wanted, atol=0.01)


def test_capsules_can_be_edited(worm):
    worm.capsules = [replace(capsule, limits=np.zeros((3, 2))) for capsule in worm.capsules]
    clip = worm.simulate(gravity=(3, -9, 0))
    assert np.abs(clip.sample(3).rotations[1:, 1:]).max() < 0.01
    worm.capsules = worm.capsules[::-1]
    with pytest.raises(osteo.InputError, match="parent"):
        worm.simulate()


@pytest.mark.parametrize(
    "name", ["blender_sintel", "makehuman_clothed", "kaykit_knight", "khronos_fox"]
)
def test_a_dropped_character_comes_to_rest_on_the_floor_within_its_limits(corpus, name):
    [hero] = osteo.io.load(corpus / "characters" / f"{name}.glb").characters
    ragdoll = osteo.Ragdoll(hero.meshes, hero.weights, hero.skeleton)
    size = np.ptp(np.vstack([mesh.vertices for mesh in hero.meshes]), axis=0).max()
    clip = ragdoll.simulate(duration=6, floor=-0.3 * size, gravity=(0, -5.5 * size, 0))
    assert np.abs(heads(clip, 6) - heads(clip, 5.5)).max() < 1e-9 * size
    assert max(excess(ragdoll, clip, 6)) < 1
    matrices = hero.skeleton.skinning_matrices(clip.sample(6))
    lowest = [
        min(matrices[c.joint, 1] @ [*end, 1] for end in (c.start, c.end)) - c.radius
        for c in ragdoll.capsules
    ]
    assert min(lowest) == pytest.approx(-0.3 * size, abs=0.003 * size)
    assert np.median(lowest) < -0.15 * size
