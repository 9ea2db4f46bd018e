"""Draco is compared with Blender's decoder, and meshopt with the file that gltfpack packed."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

import osteo.io
from support.gltf_kit import File, rebind


def distance(a, b):
    return max(KDTree(a).query(b)[0].max(), KDTree(b).query(a)[0].max()) / np.ptp(a)


def test_draco_is_read_and_written_plain(corpus, tmp_path):
    scenes = pytest.importorskip("support.scenes")
    source = corpus / "gltf" / "draco_skinned_enemy.glb"
    assert osteo.io.load(source).save(tmp_path / "out.glb").find("decompressed")
    saved = File(tmp_path / "out.glb")
    assert "extensionsUsed" not in saved.tree
    assert b"DRACO" not in saved.data
    shown = []
    for path in (source, tmp_path / "out.glb"):
        scenes.bpy.ops.wm.read_homefile(use_empty=True)
        [[skin]] = scenes.import_gltf(path).values()
        shown.append(scenes.evaluated(skin))
    assert distance(*shown) < 1e-5


def test_draco_that_claims_millions_of_faces_is_refused_unread(corpus, tmp_path):
    data = bytearray((corpus / "gltf" / "draco_skinned_enemy.glb").read_bytes())
    start = data.index(b"DRACO") + 12
    data[start : start + 8] = b"\xff\xff\xff\x1f" * 2
    (tmp_path / "in.glb").write_bytes(data)
    with pytest.raises(osteo.InputError, match="far more than a file of this size"):
        osteo.io.load(tmp_path / "in.glb")


@pytest.fixture
def packed(corpus, tmp_path):
    program = shutil.which("gltfpack") or pytest.skip("needs gltfpack")
    source = corpus / "characters" / "khronos_cesiumman.glb"

    def pack(*flags):
        subprocess.run([program, "-i", source, "-o", tmp_path / "in.glb", *flags], check=True)
        return tmp_path / "in.glb"

    return source, pack


@pytest.mark.parametrize("flags", [[], ["-c"], ["-cc"], ["-cf"]], ids=str)
def test_quantised_and_meshopt_files_bind_like_the_plain_one(packed, tmp_path, flags):
    source, pack = packed
    plain, saved = rebind(source, tmp_path / "a.glb"), rebind(pack(*flags), tmp_path / "b.glb")
    assert "meshopt" not in str(saved.tree.get("extensionsUsed")) + str(saved.tree["buffers"])
    assert distance(plain.shown(), saved.shown()) < 2e-3
    [one], [other] = (osteo.io.load(tmp_path / name).characters for name in ("a.glb", "b.glb"))
    nearest = KDTree(one.meshes[0].vertices).query(other.meshes[0].vertices)[1]
    difference = one.weights[0].to_dense()[nearest] - other.weights[0].to_dense()
    assert np.abs(difference).sum(axis=1).mean() < 0.02


def test_a_missing_library_is_named_with_its_install_command(packed, monkeypatch):
    monkeypatch.setitem(sys.modules, "meshopt", None)
    with pytest.raises(osteo.OsteoError, match=r"in\.glb: .* pip install meshopt"):
        osteo.io.load(packed[1]("-c"))
