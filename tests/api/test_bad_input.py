"""Each mistake raises InputError, and the message names the culprit."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import osteo
from osteo import Mesh, Pose, Skeleton, Weights, _core, auto_weights, rotations, skin
from support import shapes

V, F = shapes.cube()
H, P = np.eye(3), [-1, 0, 1]
MESH, BONES = Mesh(V, F), Skeleton(H, P, names=["hip", "knee", "ankle"])
WEIGHTS, MATRICES = auto_weights(MESH, BONES), BONES.skinning_matrices()


def spoilt(array, index, value):
    copy = np.array(array, float)
    copy[index] = value
    return copy


MISTAKES = {
    r"vertices\[5\] holds NaN": lambda: Mesh(spoilt(V, (5, 1), np.nan), F),
    r"vertices\[2\] holds inf": lambda: Mesh(spoilt(V, 2, np.inf), [[0, 1, 2, 3]]),
    r"vertices\[1\] holds 1e\+200": lambda: Mesh(spoilt(V, 1, 1e200), F),
    r"vertices must have shape \(vertices, 3\), not \(8, 2\)": lambda: Mesh(V[:, :2], F),
    r"vertices must be real numbers": lambda: Mesh(V + 1j, F),
    r"vertices must be numbers": lambda: Mesh([[0, 0, 0], [1, 2]], []),
    r"faces\[3\] holds index 8, but there are 8": lambda: Mesh(V, spoilt(F, (3, 0), 8)),
    r"faces\[4\] holds index -1": lambda: Mesh(V, spoilt(F, (4, 2), -1)),
    r"faces\[1\] holds index 9": lambda: Mesh(V, [[0, 1, 2, 3], [0, 1, 9]]),
    r"faces\[2\] holds 4294967296": lambda: Mesh(V, spoilt(F, 2, 2**32).astype(np.int64)),
    r"faces\[0\] holds 0.5": lambda: Mesh(V, spoilt(F, 0, 0.5)),
    r"faces\[7\] holds nan": lambda: Mesh(V, spoilt(F, 7, np.nan)),
    r"faces\[1\]\[2\] holds 1.5": lambda: Mesh(V, [[0, 1, 2, 3], [0, 1, 1.5]]),
    r"faces\[1\] has 2 corners": lambda: Mesh(V, [[0, 1, 2, 3], [0, 1]]),
    r"faces must have shape": lambda: Mesh(V, F.ravel()),
    r"faces must have shape .* or be a sequence": lambda: Mesh(V, None),
    r"weld must have shape \(8,\)": lambda: Mesh(V, F, weld=[1, 2]),
    r"not a mask": lambda: Mesh(V, F, weld=np.ones(8, bool)),
    r"an index picks among poses": lambda: Pose(np.ones((3, 2, 4)))[:, 0],
    r"heads\[1\] holds NaN": lambda: Skeleton(spoilt(H, 1, np.nan), P),
    r"tails\[2\] holds NaN": lambda: Skeleton(H, P, tails=spoilt(H, 2, np.nan)),
    r"tails must have shape \(3, 3\)": lambda: Skeleton(H, P, tails=H[:2]),
    r"parents\[2\] is 3": lambda: Skeleton(H, [-1, 0, 3]),
    r"parents\[0\] is -2": lambda: Skeleton(H, [-2, 0, 1]),
    r"cycle: joint [12] is its own ancestor": lambda: Skeleton(H, [1, 2, 1]),
    r"cycle: joint 2 is its own ancestor": lambda: Skeleton(H, [-1, 0, 2]),
    r"parents must have shape \(3,\)": lambda: Skeleton(H, [-1]),
    r"names must be a sequence of 3": lambda: Skeleton(H, P, names="abc"),
    r"orientations\[0\] is zero": lambda: Skeleton(H, P, orientations=np.zeros((3, 4))),
    r"scales\[1\] holds a zero": lambda: Skeleton(H, P, scales=spoilt(H + 1, (1, 0), 0)),
    r"deform\[2\] is 2": lambda: Skeleton(H, P, deform=[0, 1, 2]),
    r"no joint named 'kne'; did you mean 'knee'": lambda: BONES.index("kne"),
    r"no joint 3": lambda: BONES.pose({3: [1, 0, 0, 0]}),
    r"all named 'a'": lambda: Skeleton(H, P, names=["a", "a", "b"]).index("a"),
    r"no deforming bone": lambda: auto_weights(MESH, BONES.with_deform([0, 0, 0])),
    r"no deforming bone.* 0 joints": lambda: auto_weights(MESH, Skeleton([], [])),
    r"mesh must be an osteo.Mesh": lambda: auto_weights(V, BONES),
    r"mesh\[1\] must be an osteo.Mesh": lambda: auto_weights([MESH, None], BONES),
    r"skeleton must be an osteo.Skeleton": lambda: auto_weights(MESH, H),
    r"max_influences must be": lambda: auto_weights(MESH, BONES, max_influences=0),
    r"progress must be callable": lambda: auto_weights(MESH, BONES, progress=True),
    r"vertex 1 has weight -1": lambda: Weights.from_dense([[1, 0], [-1, 2]]),
    r"vertex 0 has weight nan": lambda: Weights([[0]], [[np.nan]]),
    r"joints\[0\] holds index 4": lambda: Weights([[4]], [[1]], joint_count=4),
    r"values must have shape \(1, 2\)": lambda: Weights([[0, 1]], [[1]]),
    r"pose is for 2 joints": lambda: BONES.skinning_matrices(Pose(np.ones((2, 4)))),
    r"rotations\[1\] is zero": lambda: BONES.joint_matrices(BONES.pose({"knee": [0] * 4})),
    r"for the same joints": lambda: Pose(np.ones((3, 4)), np.ones((2, 3))),
    r"model_to_world must be given": lambda: BONES.joint_matrices(space="world"),
    r"weights are for 8 vertices": lambda: skin(V[:4], WEIGHTS, MATRICES),
    r"holds index [12], but there are 1 matrices": lambda: skin(
        V, Weights([[2]] * 8, [[1]] * 8), MATRICES[:1]
    ),
    r"but there are 0 matrices": lambda: skin(V, WEIGHTS, MATRICES[:0]),
    r"matrices\[2\] holds NaN": lambda: skin(V, WEIGHTS, spoilt(MATRICES, (2, 0, 0), np.nan)),
    r"vertices\[4\] holds NaN": lambda: skin(spoilt(V, 4, np.nan), WEIGHTS, MATRICES),
    r"vertices\[6\] holds NaN": lambda: skin(np.float32(spoilt(V, 6, np.inf)), WEIGHTS, MATRICES),
    r"normals\[3\] holds NaN": lambda: skin(V, WEIGHTS, MATRICES, normals=spoilt(V, 3, np.nan)),
    r"one of 'linear', 'dual_quaternion'": lambda: skin(V, WEIGHTS, MATRICES, method="dq"),
    r"order must be one of": lambda: rotations.from_euler([0, 0, 0], order="XYX"),
    r"angles\[0\] holds NaN": lambda: rotations.from_euler([0, np.nan, 0]),
    r"amount holds nan": lambda: BONES.pose().blend(BONES.pose(), np.nan),
    r"amount do not broadcast": lambda: rotations.slerp(np.eye(4), np.eye(4), [0, 1]),
    r"reference do not broadcast": lambda: BONES.pose().add(
        BONES.pose(), reference=Pose(np.eye(4))
    ),
    r"pose do not broadcast": lambda: osteo.Socket(BONES, 0).place(
        [V] * 3, Pose(np.ones((2, 3, 4)))
    ),
    r"an osteo.ik.Limit, not tuple": lambda: osteo.ik.Solver(BONES, 2, limits={0: (0, 1)}),
    r"count must be": lambda: osteo.set_thread_count(0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_culprit_is_named(message):
    with pytest.raises(osteo.InputError, match=message) as caught:
        MISTAKES[message]()
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, osteo.OsteoError)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "disguise",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        unaligned,
        lambda array: array.astype(np.float16),
        lambda array: array.astype(object),
        lambda array: array.astype(array.dtype.newbyteorder()),
        lambda array: np.repeat(array, 2, axis=0)[::-2][::-1],
    ],
)
def test_any_array_like_will_do(disguise):
    skeleton = Skeleton(disguise(H), disguise(np.array(P)), names=BONES.names)
    weights = auto_weights(Mesh(disguise(V), disguise(F)), skeleton)
    assert_array_equal(weights.values, WEIGHTS.values)
    assert_array_equal(skin(disguise(V), weights, disguise(MATRICES)), skin(V, WEIGHTS, MATRICES))


def test_objects_keep_copies_that_cannot_be_changed():
    vertices, faces, heads = V.copy(), F.astype(np.int32), H.copy()
    mesh, skeleton = Mesh(vertices, faces), Skeleton(heads, P, names=BONES.names)
    vertices[:], faces[:], heads[:] = 9, 99, 9
    assert_array_equal(auto_weights(mesh, skeleton).values, WEIGHTS.values)
    for array in (mesh.vertices, mesh.triangles, skeleton.parents, WEIGHTS.joints):
        assert not array.flags.writeable


def test_objects_and_errors_can_be_sent_to_another_process():
    mesh, skeleton, weights, error = pickle.loads(
        pickle.dumps((MESH, BONES, WEIGHTS, osteo.InputError("why")))
    )
    assert_array_equal(auto_weights(mesh, skeleton).values, weights.values)
    assert (type(error), str(error)) == (osteo.InputError, "why")


def test_the_core_refuses_arrays_that_it_could_overrun():
    vertices, triangles, ids = MESH._arrays
    for arrays in [(vertices, triangles, ids[:4]), (np.float32(vertices), triangles, ids)]:
        with pytest.raises(TypeError):
            _core.check_mesh(arrays)
