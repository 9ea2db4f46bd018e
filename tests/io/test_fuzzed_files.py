"""Files with a few bytes changed are bound or refused. OSTEO_FUZZ_ROUNDS makes a longer run."""

import contextlib
import random

import pytest

import osteo.io
from support import avatars, shapes
from support.fuzzing import ROUNDS, mutated
from support.gltf_kit import skinned_tube
from support.small_files import BVH, FILES


@pytest.mark.parametrize("name", [*FILES, "tube.glb", "draco_skinned_enemy.glb"])
def test_a_changed_file_is_bound_or_refused(tmp_path, name, request):
    chance, path, output = random.Random(name), tmp_path / name, tmp_path / "out.glb"
    if name.startswith("draco"):
        whole = (request.getfixturevalue("corpus") / "gltf" / name).read_bytes()
    else:
        whole = FILES.get(name) or skinned_tube().save(path).read_bytes()
    refused = ROUNDS
    for _ in range(ROUNDS):
        data = mutated(whole, chance)
        path.write_bytes(mutated(data, chance) if chance.random() < 0.3 else data)
        with contextlib.suppress(osteo.InputError):
            asset = osteo.io.load(path, skeleton=shapes.two_bones() if name in FILES else None)
            for character in asset.characters:
                character.weights = osteo.auto_weights(character.meshes, character.skeleton)
            asset.save(output)
            refused -= 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize(
    ("whole", "read"),
    [
        (BVH, osteo.io.load_bvh),
        ("0 0.5 AA\n0.5 0.7 M\n", osteo.face.load_cues),
        ('{"version": 1, "presets": {"glad": {"smile": 0.5}}}', osteo.face.load_presets),
    ],
    ids=["bvh", "cues", "presets"],
)
def test_changed_text_is_read_or_refused(tmp_path, whole, read):
    chance, refused = random.Random(whole), ROUNDS
    for _ in range(ROUNDS):
        (tmp_path / "file").write_bytes(mutated(whole.encode(), chance))
        with contextlib.suppress(osteo.InputError):
            read(tmp_path / "file")
            refused -= 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize("name", ["a.vrma", "a.gltf"])
def test_a_changed_vrm_animation_is_read_or_refused(tmp_path, name):
    path, chance, refused = tmp_path / name, random.Random(name), ROUNDS
    whole = avatars.animation().save(path).read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(mutated(whole, chance))
        with contextlib.suppress(osteo.InputError):
            osteo.io.save_vrma(tmp_path / "out.vrma", osteo.io.load_vrma(path))
            refused -= 1
    assert 0 < refused < ROUNDS
