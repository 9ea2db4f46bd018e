"""The shader agrees with the core, whatever the device's limits."""

import os
import subprocess
import sys

import numpy as np
import pytest

import osteo
from osteo import rotations
from osteo.gpu import DeviceMesh
from support import adapters
from support.shapes import chain

METHODS = pytest.mark.parametrize("method", ["linear", "dual_quaternion"])
JOINTS = 12


@pytest.fixture
def device():
    """A device with WebGPU's default limits, which are the least that a real one has."""
    adapters.skip_if_missing()
    return limited({})


def limited(limits, made={}):  # noqa: B006 (The dictionary keeps the devices.)
    import wgpu

    defaults = {
        "max-buffer-size": 2**28,
        "max-storage-buffer-binding-size": 2**27,
        "max-storage-buffers-per-shader-stage": 8,
        "min-storage-buffer-offset-alignment": 256,
    }
    if (key := str(limits)) not in made:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        made[key] = adapter.request_device_sync(required_limits=defaults | limits)
    assert made[key].limits.items() >= limits.items()
    return made[key]


def character(count=301, width=4, dtype=float, unit=1.0, at=0.0):
    """Returns shapes with every kind of rule, and weights in which every tenth vertex has none."""
    random = np.random.default_rng(width)

    def some(size):
        chosen = np.flatnonzero(random.random(count) < 0.4)
        return chosen, random.normal(0, size, (len(chosen), 3))

    names = ["smile", "jaw", "half", "both", "bulge"]
    normals = random.normal(size=(count, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    shapes = osteo.BlendShapes(
        (random.random((count, 3)) * unit + at).astype(dtype),
        {name: some(0.1 * unit) for name in names} | {"empty": ([], [])},
        normals=normals,
        normal_deltas={name: some(0.1) for name in ("bulge", "empty", "smile")},
        inbetweens={"half": ("smile", 0.4)},
        correctives={"both": ("smile", "jaw")},
        pose_correctives={"bulge": ("joint_1", rotations.from_euler((1, 0, 0)))},
    )
    values = random.random((count, width)) * (random.random((count, width)) < 0.8)
    values[::10] = 0
    return shapes, osteo.Weights(random.integers(2, JOINTS, (count, width)), values)


def matrices(*batch, scale=(1, 1, 1), unit=1.0, at=0.0, turn=1.0):
    random = np.random.default_rng(1)
    result = np.tile(np.eye(4), (*batch, JOINTS, 1, 1))
    turns = rotations.from_euler(random.uniform(-turn, turn, (*batch, JOINTS, 3)))
    result[..., :3, :3] = linear = rotations.to_matrix(turns) * scale
    result[..., :3, 3] = random.normal(0, 0.2 * unit, (*batch, JOINTS, 3))
    result[..., :3, 3] += at - linear @ np.full(3, at)
    return result


def assert_agrees(mesh, shapes, weights, values, pose_matrices, size=1.0, **options):
    wanted = shapes.evaluate(values, weights, pose_matrices, normals=True, **options)
    found = mesh.evaluate(values, pose_matrices, normals=True, **options)
    for ours, theirs, unit in zip(found, wanted, (size, 1), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * unit, equal_nan=False)
    np.testing.assert_array_equal(mesh.evaluate(values, pose_matrices, **options), found[0])


def read(mesh, buffer):
    return np.frombuffer(mesh.device.queue.read_buffer(buffer), np.float32).reshape(-1, 3)


@METHODS
@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("width", [1, 3, 4, 8, 40])
def test_shapes_rules_and_skinning_agree_with_the_core(device, method, dtype, width):
    shapes, weights = character(width=width, dtype=dtype)
    skeleton, bends = chain(4), np.linspace(np.zeros((4, 3)), (1.2, 0, 0), 5)
    pose = osteo.Pose(rotations.from_euler(bends))
    values = {"smile": np.linspace(-0.3, 1.4, 5), "jaw": 0.7, "empty": 1}
    assert shapes.amounts(values, pose=pose, skeleton=skeleton).any(axis=0).all()
    mesh, options = DeviceMesh(shapes, weights, device=device), {"pose": pose, "skeleton": skeleton}
    assert_agrees(mesh, shapes, weights, values, matrices(2, 1), method=method, **options)


@METHODS
@pytest.mark.parametrize("scale", [(2, 0.5, 1), (-1, 1, 1), (-2, -1, -0.5), (1e-4,) * 3, (0, 0, 0)])
def test_scale_and_mirroring_agree_with_the_core(device, method, scale):
    shapes, weights = character()
    mesh, posed = DeviceMesh(shapes, weights, device=device), matrices(3, scale=scale, turn=0.7)
    assert_agrees(mesh, shapes, weights, {"smile": 1}, posed, method=method)


def test_dual_quaternions_take_the_same_way_round_as_the_core(device):
    shapes, weights = character()
    posed = matrices(4, turn=np.pi)
    posed[0, :, :3, :3] = np.resize([np.eye(3), np.diag([1, -1, -1]), -np.eye(3)], (JOINTS, 3, 3))
    posed[0, :, :3, :3] *= np.linalg.det(posed[0])[:, None, None]
    mesh = DeviceMesh(shapes, weights, device=device)
    assert_agrees(mesh, shapes, weights, {}, posed, method="dual_quaternion")


def test_rigid_dual_quaternions_agree_with_the_paper(device):
    """The oracle is Algorithm 1 of Kavan et al. 2008, on SciPy's quaternions."""
    transform = pytest.importorskip("scipy.spatial.transform")
    shapes, weights = character()
    posed, moved = matrices(turn=0.5), weights.values[:, 0] > 0
    real, shift = transform.Rotation.from_matrix(posed[:, :3, :3]).as_quat(), posed[:, :3, 3] / 2
    real *= np.sign(real[:, 3:])
    vector = shift * real[:, 3:] + np.cross(shift, real[:, :3])
    joints = np.column_stack([real, vector, -(shift * real[:, :3]).sum(axis=1)])
    blend = np.einsum("vk,vkc->vc", weights.values, joints[weights.joints])[moved]
    blend /= np.linalg.norm(blend[:, :4], axis=1, keepdims=True)
    d0, a0, de, ae = np.split(blend, [3, 4, 7], axis=1)
    wanted = transform.Rotation.from_quat(blend[:, :4]).apply(shapes.vertices[moved])
    wanted += 2 * (a0 * de - ae * d0 + np.cross(d0, de))
    found = DeviceMesh(shapes, weights, device=device).evaluate({}, posed, method="dual_quaternion")
    np.testing.assert_allclose(found[moved], wanted, atol=1e-5, rtol=0)
    np.testing.assert_allclose(found[~moved], shapes.vertices[~moved], atol=1e-7, rtol=0)


@METHODS
@pytest.mark.parametrize(("unit", "at"), [(1, 1e7), (1e-6, 1), (1e6, 0)])
def test_units_placement_and_travel_cost_no_precision(device, method, unit, at):
    shapes, weights = character(unit=unit, at=at)
    posed = matrices(3, unit=unit, at=at)
    posed[1:, :, 0, 3] += np.array([[1e6], [-1e5]]) * unit
    mesh = DeviceMesh(shapes, weights, device=device)
    assert_agrees(mesh, shapes, weights, {"smile": 0.6}, posed, unit, method=method)


def test_a_stray_vertex_costs_the_others_no_precision(device):
    shapes, weights = character()
    shapes = osteo.BlendShapes(np.vstack([shapes.vertices[:-2], np.full((2, 3), 1e8)]), {})
    found = DeviceMesh(shapes, weights, device=device).evaluate({}, matrices())
    wanted = osteo.skin(shapes.vertices, weights, matrices())
    np.testing.assert_allclose(found[:-2], wanted[:-2], atol=1e-5, rtol=0)


@METHODS
def test_a_mesh_needs_neither_weights_nor_shapes(device, method):
    shapes, weights = character(at=1e6)
    mesh = DeviceMesh(shapes, device=device)
    assert_agrees(mesh, shapes, None, {"smile": [0, 1]}, None, method=method)
    bare = osteo.BlendShapes(shapes.vertices, {}, normals=np.zeros((301, 3)))
    mesh = DeviceMesh(bare, weights, device=device)
    assert_agrees(mesh, bare, weights, {}, matrices(at=1e6), method=method)


@pytest.mark.parametrize(("count", "poses"), [(0, 2), (1, 2), (20, 0)])
def test_empty_meshes_and_batches(device, count, poses):
    shapes, weights = character(count)
    mesh = DeviceMesh(shapes, weights, device=device)
    assert_agrees(mesh, shapes, weights, {}, matrices(poses), method="dual_quaternion")
    assert mesh.dispatch({}, matrices(poses)).size == 12 * count * poses


@METHODS
def test_results_stay_on_the_device_relative_to_an_origin(device, method):
    import wgpu

    shapes, weights = character(at=1e7)
    mesh, posed = DeviceMesh(shapes, weights, device=device), matrices(3, at=1e7)
    options = {"method": method, "normals": True}
    points, normals = mesh.dispatch({"jaw": 1}, posed, origin=(1e7,) * 3, **options)
    mesh.dispatch({"smile": 1}, posed, **options)  # A later call leaves those buffers alone.
    wanted = np.reshape(shapes.evaluate({"jaw": 1}, weights, posed, **options), (2, -1, 3))
    np.testing.assert_allclose(read(mesh, points), wanted[0] - 1e7, atol=1e-5, rtol=0)
    np.testing.assert_allclose(read(mesh, normals), wanted[1], atol=1e-5, rtol=0)
    assert mesh.device is device
    assert points.usage & wgpu.BufferUsage.VERTEX


@pytest.mark.parametrize(
    "limits",
    [
        {"max-compute-workgroups-per-dimension": 2},
        {"max-storage-buffer-binding-size": 4096},
        {"max-storage-buffer-binding-size": 16384},
        {"max-storage-buffer-binding-size": 8192, "max-buffer-size": 8192},
    ],
    ids=str,
)
@pytest.mark.parametrize(("count", "width"), [(301, 1), (301, 40), (7, 4)])
def test_work_is_split_to_fit_the_device(device, limits, count, width):
    shapes, weights = character(count, width)
    values, posed = {"smile": np.linspace(0, 1, 29)}, matrices(29)
    mesh = DeviceMesh(shapes, weights, device=limited(limits))
    assert_agrees(mesh, shapes, weights, values, posed, method="dual_quaternion")


def test_more_poses_than_a_dispatch_can_have(device):
    shapes = osteo.BlendShapes([(0, 0, 0)], {"a": [(1, 2, 3)]})
    mesh, values = DeviceMesh(shapes, device=device), np.linspace(0, 1, 70_000)
    found = read(mesh, mesh.dispatch({"a": values}))
    np.testing.assert_allclose(found, np.outer(values, (1, 2, 3)), atol=1e-6)


def test_what_cannot_be_split_is_refused(device):
    small = limited({"max-storage-buffer-binding-size": 8192, "max-buffer-size": 8192})
    with pytest.raises(osteo.InputError, match="not 3; dispatch at most 2 at a time"):
        DeviceMesh(*character(), device=small).dispatch({}, matrices(3))
    with pytest.raises(osteo.InputError, match="split the mesh"):
        DeviceMesh(*character(700), device=small).evaluate({}, matrices())
    many = osteo.BlendShapes([(0, 0, 0)], {str(i): [(1, 0, 0)] for i in range(600)})
    with pytest.raises(osteo.InputError, match="vertex 0 has more shapes or joints than fit"):
        DeviceMesh(many, device=small)
    mesh = DeviceMesh(
        many.without(*many.names), osteo.Weights.from_dense(np.ones((1, 200))), device=small
    )
    with pytest.raises(osteo.InputError, match="one pose take 12,864 bytes"):
        mesh.evaluate({}, np.tile(np.eye(4), (200, 1, 1)))
    with pytest.raises(osteo.OsteoError, match="the device could not"):
        DeviceMesh(many, device=limited({"max-storage-buffers-per-shader-stage": 4}))


@pytest.mark.parametrize(
    "wrong",
    [
        {"values": {"smiel": 1}},
        {"values": {"smile": np.nan}},
        {"values": {"smile": [0, 1]}, "matrices": matrices(3)},
        {"values": {"huge": 1e30}},
        {"matrices": None},
        {"matrices": matrices()[:5]},
        {"matrices": matrices()[:0]},
        {"matrices": matrices()[:, :3]},
        {"matrices": matrices(2) * np.array([1, np.nan])[:, None, None, None]},
        {"matrices": matrices() * 1e31},
        {"method": "cubic"},
        {"normals": True},
        {"skeleton": chain(4)},
    ],
)
def test_errors_are_those_of_the_core(device, wrong):
    full, weights = character()
    base = full.vertices
    shapes = osteo.BlendShapes(base, {"smile": base, "huge": base * 1e20})
    mesh, given = DeviceMesh(shapes, weights, device=device), {"values": {}, "matrices": matrices()}
    with pytest.raises(osteo.InputError) as wanted:
        shapes.evaluate(weights=weights, **given | wrong)
    for method in (mesh.evaluate, mesh.dispatch):
        with pytest.raises(osteo.InputError) as found:
            method(**given | wrong)
        assert str(found.value) == str(wanted.value)


def test_weights_must_fit_the_vertices():
    with pytest.raises(osteo.InputError, match="weights are for 5 vertices, but there are 301"):
        DeviceMesh(character()[0], character(5)[1])


def test_meshes_share_the_default_device(device):
    first, second = DeviceMesh(*character()), DeviceMesh(*character(5))
    assert first.device is second.device
    assert "6 shapes on 301 vertices" in repr(first)


def last_line(script, **environment):
    script = f"import sys, osteo\n{script}\nosteo.gpu.DeviceMesh(osteo.BlendShapes([], {{}}))"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


def test_nothing_loads_wgpu_early_and_a_missing_one_is_named():
    script = (
        "from osteo import *; assert 'osteo.gpu' not in sys.modules; sys.modules['wgpu'] = None"
    )
    assert last_line(script).endswith("Deformation on the GPU needs a library: pip install wgpu")


@pytest.mark.skipif(sys.platform != "linux", reason="hides the drivers of Linux")
def test_a_missing_adapter_is_named():
    pytest.importorskip("wgpu")
    no_drivers = dict.fromkeys(
        ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"], os.devnull
    )
    message = last_line("", **no_drivers)
    assert "OsteoError: Deformation on the GPU found no adapter" in message
    assert message.endswith("apt install mesa-vulkan-drivers")
