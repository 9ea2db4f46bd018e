import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BPoly, CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

import osteo
from support import shapes

RANDOM = np.random.default_rng(0)
TIMES, BETWEEN = np.array([0.5, 1, 2.5, 3]), np.linspace(0.5, 3, 77)
KEYS, BONES = RANDOM.normal(size=(4, 5, 3)), shapes.two_bones()


def matrices(quaternions):
    return Rotation.from_quat(np.roll(quaternions, -1, axis=-1)).as_matrix()


def turning(*angles, name="B"):
    keys = osteo.rotations.from_euler([(angle, 0, 0) for angle in angles])
    return {name: osteo.Track(np.arange(len(angles)), keys)}


def angles(clip, times):
    return osteo.rotations.to_euler(clip.sample(times).rotations)[..., 0]


def test_steps_and_lines_hold_still_or_go_round_beyond_their_ends():
    steps, lines = (
        osteo.Track(TIMES, [1, 2, 5, 3], interpolation=form) for form in ("step", "linear")
    )
    assert_allclose(steps.sample([0, 0.99, 1, 2.9, 9]), [1, 1, 2, 5, 3])
    assert_allclose(lines.sample([0, 1.5, 9]), [1, 3, 3])
    assert_allclose(lines.sample([-1, 4, 6.5], loop=True), 3)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_hermite_keys_of_any_shape_match_scipy(kind):
    slopes = RANDOM.normal(size=KEYS.shape)
    track = osteo.Track(
        TIMES, KEYS.astype(kind), interpolation="hermite", tangents=(slopes, slopes)
    )
    assert_allclose(
        track.sample(BETWEEN), CubicHermiteSpline(TIMES, KEYS, slopes)(BETWEEN), atol=1e-6
    )
    parabola = osteo.Track(TIMES, TIMES**2, interpolation="hermite")
    assert_allclose(parabola.sample(1.7), 1.7**2)


def test_bezier_keys_follow_their_curve_in_time_too():
    times, values = np.array([1, 2.8, 2.2, 3]), np.array([0, 4, -3, 1.0])
    handles = ([0, times[2]], [0, values[2]]), ([times[1], 4], [values[1], 0])
    track = osteo.Track(times[::3], values[::3], interpolation="bezier", handles=handles)
    when, wanted = BPoly(np.c_[times, values][:, None], [0, 1])(np.linspace(0, 1, 30)).T
    assert_allclose(track.sample(when), wanted, atol=1e-9)


def test_rotations_match_scipys_slerp():
    keys = RANDOM.normal(size=(4, 4))
    clip = osteo.Clip(BONES, rotations={"B": osteo.Track(TIMES, keys)})
    wanted = Slerp(TIMES, Rotation.from_matrix(matrices(keys)))(BETWEEN).as_matrix()
    assert_allclose(matrices(clip.sample(BETWEEN).rotations[:, 1]), wanted, atol=1e-12)


def test_a_cross_fade_goes_smoothly_from_one_to_the_other():
    first = osteo.Clip(BONES, rotations=turning(0, 0.5, 1), shapes={"a": osteo.Track([0], [1])})
    faded = first.cross_fade(osteo.Clip(BONES, rotations=turning(-1, -1, 0)), start=1, duration=0.5)
    assert faded.duration == 3
    assert_allclose(
        angles(faded, [0.5, 1, 1.25, 1.5, 2.5])[:, 1], [0.25, 0.5, -0.1875, -1, -0.5], atol=1e-9
    )
    assert_allclose(faded.sample_shapes([1, 1.25, 2])["a"], [1, 0.5, 0], atol=1e-9)


def test_layers_override_or_add_within_a_mask():
    base = osteo.Clip(BONES, rotations=turning(0.2, 0.2, 0.2) | turning(0.1, name="A"))
    over = osteo.Clip(BONES, rotations=turning(0.5, 0.9) | turning(1, name="A"))
    assert_allclose(angles(base.layer(over, amount=0.5, mask=BONES.below("B")), 1), [0.1, 0.55])
    assert_allclose(angles(base.layer(over, mode="add", loop=True), 1.5), [0.1, 0.4])
    speech = osteo.Clip(shapes={"a": osteo.Track([0, 4], [0, 1])})
    assert base.layer(speech).sample_shapes(1) == pytest.approx({"a": 0.25})


def test_a_socket_carries_a_prop_and_a_rider():
    socket = osteo.Socket(BONES, "B")
    poses = osteo.Clip(BONES, rotations=turning(0, np.pi / 2)).sample([0, 1])
    assert_allclose(socket.place([(0, 2, 0)], poses)[:, 0], [(0, 3, 0), (0, 1, 2)], atol=1e-12)
    assert_allclose(
        socket.place([[(0, 0, 0)], [(1, 0, 0)]], poses)[:, 0], [(0, 1, 0), (1, 1, 0)], atol=1e-12
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: osteo.Track([0, 0], [1, 2]), r"times\[1\] does not"),
        (lambda: osteo.Track([], []), "a key or more"),
        (lambda: osteo.Track([0], [np.nan]), "not finite"),
        (lambda: osteo.Track([0], [1], interpolation="bezier"), "needs handles"),
        (
            lambda: osteo.Clip(BONES, rotations={"B": osteo.Track([0], [(1, 0, 0)])}),
            r"shape \(4,\)",
        ),
        (lambda: osteo.Clip(BONES).layer(osteo.Clip(shapes.chain(2))), "different skeletons"),
        (lambda: osteo.Clip().sample(0), "no skeleton"),
    ],
)
def test_bad_keys_are_named(call, words):
    with pytest.raises(osteo.InputError, match=words):
        call()
