"""Real calls of every function of the core, recorded from small uses of the API."""

import functools
from unittest import mock

import numpy as np

import osteo._weights.auto
from osteo import _core
from osteo._host.drag_pose import Drag, DragSolver
from osteo._model.mesh import mirror_images
from osteo._placement.proxy import Proxy
from osteo._weights.auto import model_arrays
from osteo._weights.existing import Existing
from support import mannequins, shapes, walkers
from support.small_files import OBJ

NOT_COMPUTATIONS = {"set_thread_count", "thread_count", "choose_kernels", "allow_dissection"}
NOT_COMPUTATIONS |= {"probe_ik", "poll_job", "cancel_job", "job_result"}
FUNCTIONS = {name for name in dir(_core) if name[0] != "_" and name.islower()} - NOT_COMPUTATIONS


def weights(mesh, skeleton):
    marks = osteo.Marks(mesh, skeleton)
    marks.assign([9], 0)
    marks.bar([20], 1)
    marks.set_kind([len(mesh.vertices) - 2], "hangs")
    result = osteo.auto_weights(mesh, skeleton, marks=marks)
    count = len(result)
    _core.weights_example(mesh._arrays, skeleton._arrays, model_arrays(skeleton, refine=True))
    kept = Existing(result.joints, result.values, np.uint8([1, 0, 0, 3]), np.arange(count) > 9)
    curves = {1: np.outer([0.5, 0.7, 1], [0.1, 1, 0])}
    osteo._weights.auto.auto_weights_work([mesh], skeleton, 2, curves=curves, existing=[kept]).run()
    osteo._weights.auto.auto_weights_work([mesh], skeleton, 2, existing=[kept], refine=False).run()
    osteo.AutoWeighter(mesh, skeleton).solve(skeleton)
    painter = osteo.HeatPainter(mesh, result, skeleton)
    painter.marks.assign([12], 1)
    painter.update()
    painter.marks.bar([13], 0)
    painter.marks.erase([12])
    painter.update()
    points, faces = shapes.tube(0.2, 2, 21, 4, closed=False)
    layers = shapes.joined((points, faces), (points, faces[:, ::-1]), (points * 1.01, faces))
    osteo.transfer_weights(mesh, result, osteo.Mesh(*layers), max_step=0.05)
    osteo.smooth_weights(mesh, result, radius=0.3)
    osteo.mirror_weights(mesh, result, skeleton)
    osteo.limit_weights(mesh, result, skeleton, max_influences=1)
    osteo.quantize_weights(mesh, osteo.prune_weights(mesh, result))
    osteo.Weights(result.joints, result.values, locked=[0])
    _core.find_nearest_points(mesh.vertices, mesh.vertices * 1.1, np.empty(count, np.int32))
    osteo.check_weights(mesh, result, skeleton)
    osteo.check_weights(*mannequins.skin(mannequins.bust("loose teeth", 6), mannequins.BUST))
    osteo.transfer_weights(mesh, result, osteo.Mesh(mesh.vertices * [1.5, 1, 1.5], mesh.triangles))
    _core.quantize_weights(result._arrays, 255, np.empty_like(result.joints))
    for method in ("linear", "dual_quaternion"):
        matrices = skeleton.skinning_matrices(skeleton.pose())
        osteo.skin(mesh.vertices, result, matrices, method=method, normals=mesh.vertices)


def deformation(mesh, skeleton):
    deformer = osteo.BiharmonicDeformer(mesh, [0, 1, 30])
    deformer.solve(mesh.vertices[[0, 1, 30]] * 1.1, arap_iterations=2)
    osteo.BiharmonicDeformer(mesh, [[0, 1], [30]], mirror="x").drag([np.eye(4)] * 2)
    osteo.biharmonic_weights(mesh, skeleton)
    mirror_images([mesh], "x")
    # The poles of this ball are cut into sectors, and this strip is factored in double-double.
    osteo.BiharmonicDeformer(osteo.Mesh(*shapes.ball(rings=3, sides=60)), [3, 40])
    osteo.BiharmonicDeformer(osteo.Mesh(*shapes.grid(6000, 2)), [0])


def posing(mesh, skeleton):
    for method in ("jacobian", "ccd"):
        limits = {1: osteo.ik.Limit((0, 1), (0, 0), None)}
        solver = osteo.ik.Solver(skeleton, [3], limits=limits, method=method)
        solver.solve([[1, 1, 0]])
        solver.track([[[1, 1, 0]], [[1, 1, 0.1]]])
    yielding = {1: osteo.ik.Limit((0.5, 1), (0, 0), (0, 1), axes=(1, 1, 0, 0), yields=True)}
    osteo.ik.Solver(skeleton, [3], limits=yielding).solve([[1, 1, 0]])
    drag = Drag(joint=skeleton.names[3], point=skeleton.tails[3], up=np.eye(3)[1], free_root=True)
    DragSolver(skeleton, skeleton.pose(), drag).pose(np.array([0.3, -0.2, 0]))
    osteo.ik.TwoBone(skeleton, 0, 1).solve([0.5, 0.5, 0])
    osteo.ik.LookAt(skeleton, {1: 1, 2: 2}, forward=(0, 0, 1), up=(0, 1, 0)).solve([1, 1, 1])
    skeleton.pose_from_matrices(skeleton.joint_matrices(skeleton.pose()))
    osteo.Skeleton(skeleton.heads, skeleton.parents)
    turn = osteo.rotations.from_euler([1, 2, 3])
    osteo.rotations.to_matrix(osteo.rotations.multiply(turn, turn))


def drawing(mesh, skeleton):
    pixels = np.zeros((8, 8, 3), np.uint8)
    _core.draw_mesh(osteo.Mesh(mesh.vertices * 4, mesh.triangles)._arrays, mesh.vertices, pixels, 8)
    _core.cast_rays(
        mesh._arrays, np.full((1, 3), 1.0), np.zeros((1, 3)), np.empty(1), np.empty((1, 3))
    )


def faces(mesh, skeleton):
    deltas = {"a": mesh.vertices * 0.1, "b": ([1, 5], np.ones((2, 3)))}
    single = mesh.vertices.astype(np.float32)
    blend = osteo.BlendShapes(single, deltas, normals=single, normal_deltas=deltas)
    blend.evaluate({"a": [0, 1]}, normals=True)
    carried = osteo.transfer_shapes(mesh, blend, mesh)
    carried.evaluate({"b": 1}, osteo.auto_weights(mesh, skeleton), skeleton.skinning_matrices())
    _core.measure_gaps(mesh._arrays, mesh.vertices + 1, np.empty(len(single)))


def curves(mesh, skeleton):
    osteo.bezier.evaluate(skeleton.heads, [0.2, 0.4], derivative=1)
    osteo.bezier.split(skeleton.heads, 0.3)
    spline = osteo.bezier.Spline.through(mesh.vertices[[0, 9, 20]])
    spline.parameters_at([0.1])
    spline.nearest([0, 0, 0])
    spline.frames([0.5])
    osteo.ik.AlongSpline(skeleton, 0, 3, stretch=True).solve(spline, twist=1)
    keys = np.eye(4)[:3]
    handles = ([-1, 0.5, 1.5], keys), ([0.5, 1.5, 3], keys)
    tracks = {
        0: osteo.Track([0, 1, 2], keys),
        1: osteo.Track([0, 1, 2], keys, interpolation="bezier", handles=handles),
    }
    osteo.Clip(skeleton, rotations=tracks).sample([0.5, 1.7])
    osteo.retarget(walkers.acted(walkers.biped(), seconds=0.1), walkers.biped(0.3, spines=2))
    osteo.reduce_clip(osteo.Clip(skeleton, rotations=tracks), max_error=0.1)


def placement(mesh, skeleton):
    proxy, rng = Proxy([mesh]), np.random.default_rng(0)
    cloud = proxy.cloud(24).points
    _core.group_points(cloud, np.empty((8, 3), np.int32))
    proxy.sections(skeleton.heads, skeleton.heads + 1, 0.5)
    proxy.project(skeleton.heads)
    proxy.curve_skeleton(np.zeros((1, 3)), 0.3)
    Proxy([osteo.Mesh(*shapes.ball(rings=5, sides=6))]).balls(np.zeros(3), 2)
    sizes = [(6, 8), (8, 8), (8, 32), (4, 32), (32, 96), (32, 32), (32, 64), (64, 32), (32, 8)]
    layers = (np.int32(s).tobytes() + rng.random((s[0] + 1, s[1]), "f4").tobytes() for s in sizes)
    model = np.frombuffer(b"OSNN" + np.int32([1, len(sizes)]).tobytes() + b"".join(layers), "u1")
    features, out = rng.random((1, 8, 4), "f4"), np.empty((1, 8, 8), "f4")
    _core.run_point_transformer(model, cloud.reshape(1, 8, 3, 6), features, out)


def files(mesh, skeleton):
    corners = np.stack(_core.read_obj(OBJ.encode())[1])
    _core.merge_corners(corners, np.empty(corners.shape[1], np.int32))


USES = [weights, deformation, placement, posing, drawing, faces, curves, files]


@functools.cache
def recorded():
    """Returns, by function of the core, the arguments of a few real calls."""
    calls = {name: [] for name in FUNCTIONS}

    def recorder(name, function):
        return lambda *arguments: (calls[name].append(arguments), function(*arguments))[1]

    with mock.patch.multiple(_core, **{n: recorder(n, getattr(_core, n)) for n in FUNCTIONS}):
        sleeve = shapes.tube(0.11, 1, 3, 6, closed=False)
        points, faces = shapes.joined(shapes.tube(rings=6, sides=6), sleeve, shapes.cube(0.05))
        mesh = osteo.Mesh(np.vstack([points, [1, 1, 1]]), [*faces.tolist(), [0, 1, 2, 3, 4]])
        for use in USES:
            use(mesh, shapes.chain(4))
    return {name: found[:2] + found[2:][-2:] for name, found in calls.items()}
