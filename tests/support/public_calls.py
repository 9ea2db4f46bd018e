"""A small, sound call of everything in the Python API that takes arguments."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

import osteo
from osteo import batch, bezier, face, gpu, ik, io, rotations
from support import adapters, shapes
from support.gltf_kit import skinned_tube
from support.walkers import biped

MESH, BONES, BODY = osteo.Mesh(*shapes.tube(rings=4, sides=4)), shapes.chain(4), biped()
V, Q, X, Y = MESH.vertices, (1, 0, 0, 0), (1, 0, 0), (0, 1, 0)
WEIGHTS, POSE, MATRICES = osteo.auto_weights(MESH, BONES), BONES.pose(), BONES.skinning_matrices()
SHAPES, TRACK = osteo.BlendShapes(V, {"a": V}, normals=V), osteo.Track([0, 0.1], [0, 1])
CLIP, GRID = osteo.Clip(BONES), np.array([[(0, 0, 0), X], [Y, (1, 1, 0)]])
SPLINE, TABLE, MATCH = bezier.Spline([X, Y]), {"M": {"a": 1}}, osteo.match_joints(BODY, BODY)


def weights():
    skin = MESH, WEIGHTS, BONES
    yield osteo.Mesh, V, MESH.triangles
    yield osteo.Weights, [[0]], [[1]]
    yield osteo.Weights.from_dense, [[1]]
    yield osteo.auto_weights, MESH, BONES
    yield osteo.biharmonic_weights, MESH, BONES
    yield osteo.transfer_weights, MESH, WEIGHTS, MESH
    yield osteo.smooth_weights, MESH, WEIGHTS, {"radius": 1}
    yield from ((tool, MESH, WEIGHTS) for tool in (osteo.prune_weights, osteo.quantize_weights))
    for tool in (osteo.mirror_weights, osteo.limit_weights, osteo.check_weights):
        yield tool, *skin
    yield osteo.move_weights, *skin, {"source": 1}
    yield osteo.AutoWeighter, MESH, BONES
    yield osteo.AutoWeighter(MESH, BONES).solve, BONES
    yield osteo.HeatPainter, *skin
    yield (osteo.HeatPainter(*skin).update,)
    yield osteo.Marks, MESH, BONES
    marks = osteo.Marks(MESH, BONES)
    yield from ((mark, [0], 0) for mark in (marks.assign, marks.bar))
    yield from ((read, 0) for read in (marks.assigned_to, marks.barred_from))
    yield marks.fix, [0], WEIGHTS
    yield marks.erase, [0]
    yield marks.set_kind, [0], "rigid"
    yield marks.of_kind, "rigid"
    yield WEIGHTS.report.find, "a"
    yield osteo.set_thread_count, None


def poses():
    yield osteo.Skeleton, BONES.heads, BONES.parents
    yield from ((method, 0) for method in (BONES.index, BONES.below))
    yield BONES.with_deform, BONES.deform
    yield BONES.pose, {0: Q}, {}
    yield from ((method, POSE) for method in (BONES.joint_matrices, BONES.skinning_matrices))
    yield BONES.pose_from_matrices, MATRICES
    yield osteo.Pose, [Q]
    yield POSE.blend, POSE, 0.5
    yield POSE.add, POSE
    yield from ((function, V, WEIGHTS, MATRICES) for function in (osteo.skin, osteo.unskin))
    yield osteo.Socket, BONES, 0
    yield (osteo.Socket(BONES, 0).matrices,)
    yield osteo.Socket(BONES, 0).place, V
    yield from ((function, X) for function in (rotations.from_euler, rotations.from_vector))
    for name in ("to_euler", "to_vector", "to_matrix", "inverse"):
        yield getattr(rotations, name), Q
    yield rotations.from_matrix, np.eye(3)
    yield rotations.multiply, Q, Q
    yield rotations.slerp, Q, Q, 0.5


def placement():
    yield osteo.place_skeleton, MESH, {"body": "any", "markers": {}}
    yield osteo.fit_skeleton, MESH, BODY, {"up": Y, "forward": X, "markers": {}}


def solvers():
    yield ik.Effector, 0
    yield ik.Limit, (0, 1)
    gaze = {"forward": X, "up": Y}
    yield ik.Solver, BONES, [3], {"limits": {0: ik.Limit()}, "stiffness": {0: 0}}
    yield ik.TwoBone, BONES, 0, 1
    yield ik.LookAt, BONES, {0: 1}, gaze
    for solver in (ik.Solver(BONES, 3), ik.TwoBone(BONES, 0, 1), ik.LookAt(BONES, {0: 1}, **gaze)):
        yield solver.solve, X
        yield solver.track, [[X]] if isinstance(solver, ik.Solver) else [X]
    yield ik.TwoBone(BONES, 0, 1).pole_angle, X
    yield ik.FootPlanter, BONES, [3], MESH, {"up": Y}
    yield (ik.FootPlanter(BONES, [3], MESH, up=Y).solve,)
    yield (ik.FootPlanter(BONES, [3], MESH, up=Y).over_ground,)
    yield ik.body_limits, BONES
    yield ik.FullBody, BODY, ["hand.L"]
    yield ik.FullBody(BODY, ["hand.L"]).solve, [X]
    yield ik.AlongSpline, BONES, 0, 3
    yield ik.AlongSpline(BONES, 0, 3).solve, SPLINE
    yield osteo.BiharmonicDeformer, MESH, [0]
    yield osteo.BiharmonicDeformer(MESH, [0]).solve, [X]
    yield osteo.BiharmonicDeformer(MESH, [0]).drag, [np.eye(4)]


def curves():
    yield from ((function, [X, Y], 0.5) for function in (bezier.evaluate, bezier.split))
    yield bezier.surface, GRID, 0, 0
    yield bezier.tessellate, GRID
    yield from ((maker, [X, Y]) for maker in (bezier.Spline, bezier.Spline.through))
    yield from ((method, 0) for method in (SPLINE.evaluate, SPLINE.frames, SPLINE.parameters_at))
    yield SPLINE.nearest, X


def faces():
    yield osteo.BlendShapes, V, {"a": V}, {"normals": V}
    yield from ((method, "a") for method in (SHAPES.index, SHAPES.deltas, SHAPES.without))
    yield SHAPES.amounts, {"a": 1}, {}
    yield SHAPES.evaluate, {"a": 1}, WEIGHTS, MATRICES
    yield SHAPES.with_shape, "b", V
    bent = {"pose": BONES.pose({1: (1, 1, 0, 0)}), "skeleton": BONES}
    yield SHAPES.with_shape, "b", V, {"joint": 1, **bent}
    yield osteo.BlendShapes, V, {"a": V}, {"pose_correctives": {"a": ("joint_1", (1, 1, 0, 0))}}
    yield SHAPES.amounts, {"a": 1}, bent
    yield SHAPES.evaluate, {"a": 1}, bent
    yield SHAPES.split, "a", {"falloff": 1}
    yield osteo.transfer_shapes, MESH, SHAPES, MESH
    yield face.Layer, {"a": 1}, {}
    yield face.mix, {"a": 1}, face.Layer({})
    yield face.match_names, ["a"], ["a"]
    yield face.respell, {"a": 1}, ["a"]
    yield from ((table, ["jawOpen"]) for table in (face.default_presets, face.default_visemes))
    yield face.lip_sync, [(0, 0.1, "M")], TABLE, {}


def motions():
    yield osteo.Track, [0], [0]
    yield osteo.Clip, BONES, {"rotations": {0: osteo.Track([0], [Q])}, "shapes": {"a": TRACK}}
    yield osteo.Clip.from_poses, BONES, [0], CLIP.sample([0])
    yield from ((method, 0) for method in (TRACK.sample, CLIP.sample, CLIP.sample_shapes))
    yield CLIP.cross_fade, CLIP, {"start": 0, "duration": 0.1}
    yield CLIP.layer, CLIP
    still = osteo.Clip(biped(floor_root=True), shapes={"a": osteo.Track([0, 0.1], [0, 0])})
    yield from ((tool, still) for tool in (osteo.trim_clip, osteo.mirror_clip, osteo.loop_clip))
    yield from ((tool, still) for tool in (osteo.extract_root_motion, osteo.remove_root_motion))
    yield osteo.resample_clip, still, {"fps": 30}
    yield osteo.reduce_clip, still, {"max_error": 0.01}
    yield osteo.match_joints, BODY, BODY
    yield osteo.retarget, osteo.Clip(BODY), BODY, {"match": MATCH}
    yield osteo.Ragdoll, MESH, WEIGHTS, BONES
    ragdoll = osteo.Ragdoll(MESH, WEIGHTS, BONES)
    yield ragdoll.simulate, CLIP, {"duration": 0.01}
    yield osteo.Capsule, vars(ragdoll.capsules[0])


def files():
    """Yields calls that use the current folder. Each file is saved before it is loaded."""
    asset = io.load(path := skinned_tube().save(Path("in.glb")))
    clip = osteo.Clip(asset.characters[0].skeleton)
    Path("cues").write_text("0 1 M")
    yield face.load_cues, "cues"
    yield face.Cue, 0, 1, "M"
    yield face.save_presets, "presets", TABLE, {}
    yield face.load_presets, "presets"
    yield io.load, path
    if find_spec("meshoptimizer"):  # It has no wheel for Windows.
        yield io.decimate, asset, {"faces": 100}
    yield io.for_engine, asset, "godot"
    yield asset.save, "out.glb"
    yield asset.add_clip, clip
    yield asset.characters[0].bake, clip, [0]
    yield io.save_bvh, "a.bvh", CLIP
    yield io.load_bvh, "a.bvh"
    yield io.save_vrma, "a.vrma", osteo.Clip(BODY)
    yield io.load_vrma, "a.vrma"
    yield io.save_match, "match", MATCH, {}
    yield io.load_match, "match"
    yield io.save_weights, "a.json", MESH, WEIGHTS, BONES
    yield io.load_weights, "a.json", MESH, BONES
    yield io.save_shapes, "shapes", SHAPES
    yield io.load_shapes, "shapes"
    yield io.save_point_cache, "cache", osteo.Track([0], [V]), {"fps": 1}
    yield io.load_point_cache, "cache", {"fps": 1}


def batches():
    yield batch.bind, "in.glb", "out.glb"
    yield batch.rig, "in.glb", "out.glb"
    yield batch.check, "in.glb"
    yield batch.save_weights, "in.glb", "a.json"
    yield batch.load_weights, "in.glb", "out.glb", {"weights": "a.json"}
    yield batch.move_weights, "in.glb", "out.glb", {"source": "B"}
    yield batch.retarget, "a.bvh", "in.glb", "out.glb"
    yield batch.clips, "a.bvh", "out.bvh"
    yield batch.export, "in.glb", "out.glb", {"engine": "godot"}
    yield batch.ragdoll, "in.glb", "out.glb"


def devices():
    if adapters.missing():
        return
    yield gpu.DeviceMesh, SHAPES, WEIGHTS
    mesh = gpu.DeviceMesh(SHAPES, WEIGHTS)
    yield from ((method, {"a": 1}, MATRICES) for method in (mesh.evaluate, mesh.dispatch))


GROUPS = [weights, poses, placement, solvers, curves, faces, motions, files, batches, devices]


def calls(group):
    """Yields each function of a group, with its positional and its keyword arguments.

    In a group's entry, a dictionary at the end holds the keywords.
    """
    for function, *given in group():
        keywords = given.pop() if given and isinstance(given[-1], dict) else {}
        yield function, given, keywords
