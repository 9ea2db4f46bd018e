"""Takes that are longer than the blocks in which they are read and written."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import osteo.io

JOINTS, FRAMES = 60, 3000
ANGLES = np.arange(FRAMES)[:, None, None] * [0.3, 0.01, 0.02] + np.arange(JOINTS)[:, None] / 3


def take(per_line=3 * JOINTS):
    """Returns a BVH of 5 MB in which every joint turns several times about Z."""
    joint = "JOINT j{}\n{{\nOFFSET 0 1 0\nCHANNELS 3 Zrotation Xrotation Yrotation\n"
    tree = (
        "".join(map(joint.format, range(JOINTS))).replace("JOINT j0", "ROOT Hüfte") + "}\n" * JOINTS
    )
    rows = (" ".join(["%.6f"] * per_line) % tuple(r) for r in ANGLES.reshape(-1, per_line).tolist())
    return f"HIERARCHY\n{tree}MOTION\nFrames: {FRAMES}\nFrame Time: 0.01\n" + "\n".join(rows)


@pytest.mark.parametrize(("encoding", "per_line"), [("utf-8", 3 * JOINTS), ("utf-16", 100)])
def test_every_frame_is_read(tmp_path, encoding, per_line):
    (tmp_path / "a.bvh").write_text(take(per_line), encoding, newline="\r\n")
    clip = osteo.io.load_bvh(tmp_path / "a.bvh")
    assert clip.skeleton.names[0] == "Hüfte"
    wanted = Rotation.from_euler("ZXY", ANGLES[:, -1], degrees=True)
    read = Rotation.from_quat(np.roll(clip.rotations[JOINTS - 1].values, -1, axis=1))
    assert (wanted.inv() * read).magnitude().max() < 1e-6


def test_a_late_fault_is_given_with_its_line(tmp_path):
    text = take() + "x"
    (tmp_path / "a.bvh").write_text(text, "utf-8")
    with pytest.raises(osteo.InputError, match=f"line {len(text.splitlines())}: .*not a finite"):
        osteo.io.load_bvh(tmp_path / "a.bvh")


def test_written_angles_do_not_jump_between_blocks(tmp_path):
    (tmp_path / "a.bvh").write_text(take(), "utf-8")
    osteo.io.save_bvh(tmp_path / "b.bvh", osteo.io.load_bvh(tmp_path / "a.bvh"))
    rows = np.loadtxt((tmp_path / "b.bvh").read_text("utf-8").splitlines()[-FRAMES:])
    assert_allclose(rows[:, 3:], ANGLES.reshape(FRAMES, -1), atol=1e-3)


def test_saving_as_gltf_takes_less_memory_than_the_clip(tmp_path):
    (tmp_path / "a.bvh").write_text(take(), "utf-8")
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    asset = osteo.io.load(tmp_path / "a.obj", skeleton=tmp_path / "a.bvh")
    tracemalloc.start()
    try:
        asset.save(tmp_path / "a.glb")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 32 * JOINTS * FRAMES
