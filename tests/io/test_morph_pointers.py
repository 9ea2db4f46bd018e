"""Morph weights that KHR_animation_pointer animates: a mesh's, or a single one."""

import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.gltf_kit import File, skinned_tube

POINTS = shapes.tube()[0]


def animated(*channels):
    """Returns a tube with the shapes a, b and c. A channel is (pointer, times, values, kind)."""
    file = skinned_tube()
    offsets = file.add_array(0 * POINTS + 1, min=[1] * 3, max=[1] * 3)
    mesh = file.tree["meshes"][0]
    mesh["primitives"][0]["targets"] = [{"POSITION": offsets}] * 3
    mesh.update(weights=[0.1, 0.2, 0.3], extras={"targetNames": list("abc")})
    file.tree["extensionsUsed"] = ["KHR_animation_pointer"]
    samplers, targets = [], []
    for pointer, times, values, kind in channels:
        keys = {"input": file.add_array(times), "output": file.add_array(values)}
        target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
        targets.append({"sampler": len(samplers), "target": target})
        samplers.append(keys | {"interpolation": kind})
    file.add("animations", samplers=samplers, channels=targets)
    return file


def values_at(path, time):
    [clip] = osteo.io.load(path).clips
    return clip.sample_shapes(time)


WHOLE = "/meshes/0/weights", [0, 1], [0, 0, 0, 1, 2, 3], "LINEAR"
SECOND = "/nodes/2/weights/1", [0, 1], [0, 1], "LINEAR"


@pytest.mark.parametrize(
    ("channels", "wanted"),
    [
        ([WHOLE], (0.25, 0.5, 0.75)),
        ([SECOND], (0.1, 0.25, 0.3)),
        ([("/meshes/0/weights/2", [0, 1], [0, 0, 0, 0, 1, 0], "CUBICSPLINE")], (0.1, 0.2, 5 / 32)),
        ([SECOND, ("/nodes/2/weights/0", [0, 0.2, 2], [0, 1, 0], "STEP")], (1, 0.25, 0.3)),
        ([SECOND, WHOLE], (0.25, 0.25, 0.75)),
        ([("/nodes/2/weights", [0], [1, 1, 1], "LINEAR"), WHOLE], (1, 1, 1)),
    ],
)
def test_the_weights_give_a_clip(tmp_path, channels, wanted):
    values = values_at(animated(*channels).save(tmp_path / "a.glb"), 0.25)
    assert_allclose([values[name] for name in "abc"], wanted, atol=1e-6)


def test_the_weights_of_a_node_override_those_of_its_mesh(tmp_path):
    file = animated(WHOLE)
    file.tree["nodes"][2]["weights"] = [0, 0, 0]
    assert not osteo.io.load(file.save(tmp_path / "a.glb")).clips


def test_a_weight_that_the_mesh_lacks_is_named(tmp_path):
    path = animated(("/nodes/2/weights/3", *SECOND[1:])).save(tmp_path / "a.glb")
    with pytest.raises(osteo.InputError, match=r"weights\[3\] of a mesh that has 3"):
        values_at(path, 0)


def test_a_single_weight_follows_its_shape_and_goes_with_it(tmp_path):
    first = "/nodes/2/weights/0", [0, 1], [1, 1], "LINEAR"
    asset = osteo.io.load(animated(SECOND, first).save(tmp_path / "a.glb"))
    [old] = asset.shapes
    asset.shapes = [osteo.BlendShapes(POINTS, {name: old.deltas(name) for name in "bc"})]
    asset.save(tmp_path / "b.glb")
    assert values_at(tmp_path / "b.glb", 0.5) == pytest.approx({"b": 0.5, "c": 0.3})


def test_a_pose_corrective_is_baked_together_with_a_single_weight(tmp_path):
    asset = osteo.io.load(animated(SECOND).save(tmp_path / "a.glb"))
    deltas = {name: asset.shapes[0].deltas(name) for name in "abc"}
    rules = {"c": ("B", (0.5**0.5, 0.5**0.5, 0, 0))}
    asset.shapes = [osteo.BlendShapes(POINTS, deltas, pose_correctives=rules)]
    asset.save(tmp_path / "b.glb")
    [channel] = File(tmp_path / "b.glb").tree["animations"][0]["channels"]
    assert channel["target"] == {"node": 2, "path": "weights"}
    assert values_at(tmp_path / "b.glb", 0.5) == pytest.approx({"a": 0.1, "b": 0.5})
