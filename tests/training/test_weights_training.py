"""Trains a tiny model on generated characters, and runs it in both C and PyTorch."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo
from osteo import _networks
from support import shapes
from support.figures import FIGURE, dressed_figure

torch = pytest.importorskip("torch", reason="needs PyTorch: make test TORCH=1")

from training.corpus import Character  # noqa: E402
from training.parameters import to_bytes  # noqa: E402
from training.weights import augment, examples, loss  # noqa: E402
from training.weights.network import Network  # noqa: E402

MESH = shapes.joined(*dressed_figure().values())
# The artist of this corpus gives each vertex wholly to one bone.
ARTIST = shapes.bind(MESH, FIGURE, refine=False, max_influences=1)
CHARACTER = Character(
    "test__figure", *MESH, ARTIST.to_dense(), FIGURE.heads, FIGURE.parents, FIGURE.names
)


def train(folder, *options):
    command = [sys.executable, "-m", "training", folder, "-o", folder, "--only", "weights"]
    command += ["--copies", "4", *options]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=600)
    return np.fromfile(folder / "weights.osnn", np.uint8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "wild" / "train").mkdir(parents=True)
    np.savez(
        folder / "wild" / "train" / "test__figure.npz",
        vertices=MESH[0],
        faces=MESH[1],
        joints=ARTIST.joints,
        values=ARTIST.values,
        heads=FIGURE.heads,
        parents=FIGURE.parents,
        names=FIGURE.names,
    )
    return folder


@pytest.fixture(scope="module")
def tiny(folder):
    return train(folder, "--steps", "120")


def test_a_trained_model_takes_after_its_artist(tiny, monkeypatch):
    def distance(**options):
        return np.abs(shapes.bind(MESH, FIGURE, **options).to_dense() - CHARACTER.weights).mean()

    shipped = distance()
    monkeypatch.setattr(_networks, "parameters", lambda name: tiny)
    assert distance() < 0.9 * min(shipped, distance(refine=False))


def test_the_seed_decides_the_file(folder):
    first, again, other = (train(folder, "--steps", "3", "--seed", s) for s in "001")
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def assert_agree(network, character):
    arrays = examples.core_arrays(character, np.frombuffer(to_bytes(network), np.uint8))
    with torch.no_grad():
        wanted = network.eval()(examples.graph_of(arrays, np.float32)).numpy()
    assert np.ptp(wanted, axis=0).min() > 0.01
    assert_allclose(arrays["outputs"], wanted, atol=2e-4, rtol=1e-4)


def test_c_and_pytorch_agree_on_the_tiny_and_the_shipped_model(tiny, kernels):
    for data in (tiny, _networks.parameters(_networks.WEIGHTS)):
        network = Network.from_bytes(data.tobytes())
        assert to_bytes(network) == data.tobytes()
        assert_agree(network, CHARACTER)


@pytest.mark.parametrize(("width", "rounds"), [(8, 0), (40, 2)])
def test_they_agree_at_other_sizes(width, rounds):
    torch.manual_seed(0)
    assert_agree(Network(width, rounds), augment.augmented(CHARACTER, np.random.default_rng(width)))


def test_the_loss_sees_the_weights_that_the_core_finishes():
    """On a fine mesh of one shell, the core's final diffusion step changes the weights little."""
    body = dressed_figure()["body"]
    refined = shapes.bind(body, FIGURE, max_influences=None).to_dense()
    character = replace(CHARACTER, vertices=body[0], faces=body[1], weights=refined)
    example = examples.example_of(character, np.random.default_rng(0))
    network = Network.from_bytes(_networks.parameters(_networks.WEIGHTS).tobytes()).eval()
    with torch.no_grad():
        assert loss.loss_terms(example, network(example.graph))["l1"] < 0.15


@pytest.mark.parametrize("seed", range(12))
def test_an_altered_copy_is_a_valid_skin(seed):
    without_eyes = augment.without_joints(CHARACTER, np.char.startswith(FIGURE.names, "eye"))
    copy = augment.augmented(without_eyes, np.random.default_rng(seed))
    assert copy.weights.min() >= 0
    assert_allclose(copy.weights.sum(axis=1), 1, atol=1e-5)
    assert (copy.parents < np.arange(len(copy.parents))).all()
    assert not osteo.auto_weights(copy.mesh(), copy.skeleton()).report.find("skeleton_outside")
