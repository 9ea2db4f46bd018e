import numpy as np

from support.gltf_kit import File, rebind
from support.scores import MARGIN, distance_between, recorded, wild_scores


def bind_and_compare(path, tmp_path):
    before, after = File(path), rebind(path, tmp_path / "out.glb")
    wanted, got = before.apart_from_weights(), after.apart_from_weights()
    if path.suffix == ".gltf":  # Saving as .glb embeds the file's images.
        wanted.pop("images", None)
        got.pop("images", None)
    assert got == wanted
    return before, after


def test_a_character_is_bound_near_its_artists_weights(character, tmp_path):
    before, after = bind_and_compare(character, tmp_path)
    assert len(after.data) <= len(before.data) + 4
    assert distance_between(before, after) < recorded()[character.stem] + MARGIN


def test_the_wild_characters_keep_their_scores(corpus):
    scores = dict(wild_scores(corpus))
    assert len(scores) > 200
    assert {name: l1 for name, l1 in scores.items() if l1 > recorded()[name] + MARGIN} == {}


def test_a_sample_is_bound_or_passes_through(sample, tmp_path):
    if "KHR_draco_mesh_compression" in File(sample).tree.get("extensionsUsed", []):
        return  # Decompression changes the file's layout; see test_compression.py.
    before, after = bind_and_compare(sample, tmp_path)
    assert len([after.dense(*pair) for pair in after.skinned()]) == len(before.skinned())


def test_real_obj_files_take_a_skeleton(corpus, tmp_path):
    paths = sorted((corpus / "meshes").glob("*.obj"))
    assert paths
    for path in paths:
        saved = rebind(path, tmp_path / "out.glb", skeleton=corpus / "gltf" / "RiggedFigure.glb")
        faces = [line.split() for line in path.read_text().splitlines() if line.startswith("f ")]
        corners = sum(len(saved.array(primitive["indices"])) for primitive, _ in saved.skinned())
        assert corners == sum(3 * (len(face) - 3) for face in faces)
        assert np.isfinite(saved.shown()).all()
