"""A glTF motion is found whether or not a skin lists the nodes that move."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from osteo.io._motions import load_motions
from support import avatars, shapes
from support.avatars import BONES
from support.walkers import heads


def skin_of(*nodes):
    return lambda file: file.add_skin(list(nodes), [file.world(node) for node in nodes])


def skin_apart(file):
    file.add_skin([file.add("nodes", name="token")], [np.eye(4)])


def rigid_parts(file):
    file.add_mesh(shapes.tube(rings=2, sides=3))
    for node in file.tree["nodes"]:
        node["mesh"] = 0


@pytest.mark.parametrize(
    "change", [skin_of(0), skin_of(7, 12, 13), skin_apart, rigid_parts, lambda file: None]
)
def test_the_nodes_that_move_are_the_joints(tmp_path, change):
    file = avatars.bare_nodes()
    keys = avatars.wriggle(file)
    change(avatars.animate(file, keys))
    [clip] = load_motions(file.save(tmp_path / "a.glb"), allow_outside=False)
    nodes = sorted({node for node, _ in keys})
    joints = [clip.skeleton.index(list(BONES)[node]) for node in nodes]
    assert_allclose(heads(clip, 1)[joints], avatars.posed(file, keys, 1)[nodes, :3, 3], atol=1e-5)


def test_a_whole_body_stays_the_motion_among_other_things_that_move(tmp_path):
    file = avatars.avatar()
    keys = avatars.wriggle(file)
    link = file.add("nodes")
    for _ in range(40):
        link = file.add("nodes", children=[link])
        keys[link, "translation"] = np.eye(3)
    path = avatars.animate(file, keys).save(tmp_path / "a.glb")
    [clip] = load_motions(path, allow_outside=False)
    assert set(clip.skeleton.names) == set(BONES)
