import json

import numpy as np
import pytest
from click.testing import CliRunner

from osteo.cli import main
from support import shapes
from support.gltf_kit import File, rebind, skinned_tube, two_joints


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Writes good.glb, stiff.glb, which has a warning, and bad.glb, which has errors."""
    monkeypatch.chdir(tmp_path)
    rebind(skinned_tube().save(tmp_path / "any.glb"), "good.glb")
    tube = shapes.tube()
    joints, weights = np.zeros((2, len(tube[0]), 4))
    joints[:, 0], weights[:, 0] = tube[0][:, 1] > 1, 1
    for name in ("stiff.glb", "bad.glb"):
        file = two_joints()
        file.add_mesh(tube, joints, weights, skin=0)
        file.save(tmp_path / name)
        weights[:2, 0] = 0, 0.5


def osteo(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "lax", "strict"), [("good", 0, 0), ("stiff", 0, 1), ("bad", 1, 1)]
)
def test_errors_fail_and_warnings_only_if_strict(name, lax, strict):
    assert osteo("check", f"{name}.glb").exit_code == lax
    assert osteo("check", f"{name}.glb", "--strict").exit_code == strict


def test_findings_are_printed_for_people_or_for_scripts():
    assert "error: 1 vertex with no weight" in osteo("check", "bad.glb").output
    good, bad = json.loads(osteo("check", "good.glb", "bad.glb", "--json").stdout)["files"][:2]
    good, bad = sorted([good, bad], key=lambda file: file["status"])
    assert (good["status"], bad["status"]) == ("done", "failed")
    errors = [finding["kind"] for finding in bad["findings"] if finding["severity"] == "error"]
    assert errors == ["unweighted_vertices", "uneven_sums"]


@pytest.mark.parametrize("skinned", [False, True])
def test_clothes_are_bound_from_a_body(tmp_path, skinned):
    sleeve = shapes.tube(0.101, closed=False)
    file = skinned_tube() if skinned else File()
    if not skinned:
        file.add_mesh(sleeve)
    file.save(tmp_path / "sleeve.glb")
    assert (
        osteo("bind", "sleeve.glb", "--transfer-from", "stiff.glb", "-o", "out.glb").exit_code == 0
    )
    out = File("out.glb")
    dense = out.dense(*out.skinned()[0])[: len(sleeve[0])]
    np.testing.assert_allclose(dense[:, 1], sleeve[0][:, 1] > 1, atol=0.05)
