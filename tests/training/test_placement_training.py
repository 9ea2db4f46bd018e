"""Trains tiny placement networks on a generated character, and runs them in both C and PyTorch."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo import _networks
from osteo._placement import landmarks
from support import creatures

torch = pytest.importorskip("torch", reason="needs PyTorch: make test TORCH=1")

from training.parameters import to_bytes  # noqa: E402
from training.placement import batches, examples, extras, figures, fit, posing  # noqa: E402


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "wild" / "train").mkdir(parents=True)
    (vertices, faces), skeleton = creatures.person(), creatures.placed()
    weights = osteo.auto_weights(osteo.Mesh(vertices, faces), skeleton)
    np.savez(
        folder / "wild" / "train" / "test__person.npz",
        vertices=vertices,
        faces=faces,
        joints=weights.joints,
        values=weights.values,
        heads=skeleton.heads,
        parents=skeleton.parents,
        names=skeleton.names,
    )
    return folder


@pytest.fixture(scope="module")
def figure(folder):
    [figure] = figures.read_figures(folder)
    return figure


@pytest.fixture(scope="module")
def some(figure):
    return examples._figure_examples(figure, 3, 0) + examples._made_examples(10, 0)


def test_a_figure_has_its_artists_joints(figure):
    assert (figure.kind, figure.finger_count) == ("humanoid", 5)
    assert figure.known[figures.BODY_JOINTS].all()
    skeleton, size = creatures.placed(), np.ptp(creatures.person()[0], axis=0).max()
    for name in ("leftLowerArm", "rightRingDistal", "neck"):
        wanted = (skeleton.heads[skeleton.index(name)] - skeleton.heads[1]) / size
        assert_allclose(figure.at(name) - figure.at("hips"), wanted, atol=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_an_altered_copy_keeps_its_joints_in_its_limbs(figure, seed):
    rng = np.random.default_rng(seed)
    posed = posing.reposed(figure, rng)
    joints = [posed.at(side + part) for side in landmarks.SIDES for part in ("Hand", "LowerLeg")]
    assert creatures.winding_numbers((posed.vertices, posed.faces), joints).min() > 0.5
    dressed = extras.with_extras(posed, rng)
    assert len(dressed.parts) == len(dressed.vertices) == dressed.faces.max() + 1


@pytest.fixture(scope="module", params=list(fit.RECIPES))
def tiny(request, some):
    """Gives a network after 30 steps, one after a single step and its twin, and a batch."""
    recipe, rng = replace(fit.RECIPES[request.param], width=32, depth=1), np.random.default_rng(1)
    own = [example for example in some if example.kind in recipe.kinds]
    threads = torch.get_num_threads()
    networks = [fit.fit(replace(recipe, steps=steps), some, 0, len) for steps in (30, 1, 1)]
    torch.set_flush_denormal(False)
    torch.set_num_threads(threads)
    return *networks, batches.batch_of(recipe.shape, [recipe.viewer(one, rng) for one in own * 4])


def test_a_tiny_network_learns_and_the_seed_decides_it(tiny):
    trained, fresh, twin, batch = tiny
    with torch.no_grad():
        before, after = (sum(one.loss_terms(batch).values()) for one in (fresh, trained))
    assert after < 0.97 * before
    assert to_bytes(fresh) == to_bytes(twin)


def test_c_and_pytorch_agree(tiny, kernels, monkeypatch):
    trained, *_, batch = tiny
    with torch.no_grad():
        wanted = trained(torch.from_numpy(batch.points), torch.from_numpy(batch.features)).numpy()
    monkeypatch.setattr(_networks, "parameters", lambda _: np.frombuffer(to_bytes(trained), "u1"))
    assert np.ptp(wanted) > 0.5
    assert_allclose(trained.shape.outputs(batch.points, batch.features), wanted, atol=1e-4)


def test_the_command_writes_files_that_the_core_runs(folder, monkeypatch):
    command = [sys.executable, "-m", "training", folder, "-o", folder, "--only", "placement"]
    command += ["--copies", "1", "--steps", "1"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=600)
    files = {path.name: np.fromfile(path, np.uint8) for path in folder.glob("*.osnn")}
    assert {name: len(data) for name, data in files.items()} == {
        name: len(_networks.parameters(name)) for name in ("axes.osnn", "body.osnn", "hand.osnn")
    }
    monkeypatch.setattr(_networks, "parameters", files.get)
    assert osteo.place_skeleton(osteo.Mesh(*creatures.person())).report.warnings
