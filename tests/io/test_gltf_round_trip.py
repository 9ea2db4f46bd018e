"""Binding replaces the weights, keeps all else, and leaves no dead data."""

import json
import os
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

import osteo.io
from support import shapes
from support.gltf_kit import File, nonsense, rebind, skinned_tube, two_joints
from support.systems import symlink

TUBE = shapes.tube()
CLEAN = shapes.bind(TUBE, shapes.two_joints()).to_dense()
PNG = b"\x89PNG\r\n\x1a\n not much of a picture"


def interleaved(sets):
    file = two_joints()
    joints, weights = nonsense(len(CLEAN))
    fields = [("POSITION", "f4", TUBE[0]), ("NORMAL", "f4", TUBE[0][:, ::-1])]
    for n in range(sets):
        fields += [(f"JOINTS_{n}", "u2", joints), (f"WEIGHTS_{n}", "f4", weights / sets)]
    rows = np.zeros(len(CLEAN), [(name, kind, data.shape[1]) for name, kind, data in fields])
    for name, _, data in fields:
        rows[name] = data
    view = file.add_view(rows.tobytes(), byteStride=rows.itemsize)
    attributes = {
        name: file.add_array(data, kind, bufferView=view, byteOffset=rows.dtype.fields[name][1])
        for name, kind, data in fields
    }
    primitive = {"attributes": attributes, "indices": file.add_array(TUBE[1].ravel(), "u2")}
    file.add("nodes", mesh=file.add("meshes", primitives=[primitive]), skin=0)
    return file


def one_view():
    file = skinned_tube(sets=2)
    for accessor in file.tree["accessors"]:
        start = file.tree["bufferViews"][accessor["bufferView"]]["byteOffset"]
        accessor.update(bufferView=0, byteOffset=start)
    file.tree["bufferViews"] = [{"buffer": 0, "byteLength": len(file.data)}]
    return file


def sparse_weights():
    file = two_joints()
    attributes = file.add_mesh(TUBE, skin=0)["attributes"]
    for name, code, patch in (
        ("JOINTS_0", 5121, np.uint8([0, 1, 0, 0])),
        ("WEIGHTS_0", 5126, np.float32([0.5, 0.5, 0, 0])),
    ):
        sparse = {
            "count": 1,
            "indices": {"bufferView": file.add_view(bytes(4)), "componentType": 5125},
            "values": {"bufferView": file.add_view(patch.tobytes())},
        }
        shape = {"componentType": code, "type": "VEC4", "count": len(CLEAN)}
        attributes[name] = file.add("accessors", sparse=sparse, **shape)
    return file


def shared_vertices():
    file = skinned_tube()
    [first] = primitives = file.tree["meshes"][0]["primitives"]
    primitives.append(
        {"attributes": dict(first["attributes"]), "indices": len(file.tree["accessors"])}
    )
    file.tree["accessors"].append(
        file.tree["accessors"][first["indices"]] | {"count": 1050, "byteOffset": 1932}
    )
    file.tree["accessors"][first["indices"]]["count"] = 966
    return file


LAYOUTS = {
    "plain": skinned_tube,
    "two sets": lambda: skinned_tube(sets=2),
    "interleaved": lambda: interleaved(1),
    "interleaved, two sets": lambda: interleaved(2),
    "one view": one_view,
    "sparse": sparse_weights,
    "shared vertices": shared_vertices,
}


@pytest.mark.parametrize("bits", [None, 8])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(tmp_path, layout, bits):
    file = LAYOUTS[layout]()
    file.tree["extras"] = {"note": "Zoë \ud800 <b>", "big": 2**70}
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb", bits=bits)
    for primitive, skin in saved.skinned():
        assert_allclose(saved.dense(primitive, skin), CLEAN, atol=5e-3)
    assert saved.apart_from_weights() == file.apart_from_weights()
    assert saved.dead_bytes() == 0
    used = {accessor["bufferView"] for accessor in saved.tree["accessors"]}
    assert used == set(range(len(saved.tree["bufferViews"])))


@pytest.mark.parametrize("by_accessor", [True, False])
def test_meshes_that_shared_their_weights_each_get_their_own(tmp_path, by_accessor):
    file = skinned_tube()
    first = file.skinned()[0][0]["attributes"]
    upside_down = file.add_mesh(([0, 2, 0] - TUBE[0], TUBE[1]), skin=0)["attributes"]
    for name in ("JOINTS_0", "WEIGHTS_0"):
        alias = file.tree["accessors"][first[name]]
        upside_down[name] = first[name] if by_accessor else file.add("accessors", **alias)
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb", refine=False)
    alone = shapes.bind(TUBE, refine=False).to_dense()  # The model would notice the other mesh.
    assert_allclose(saved.dense(*saved.skinned()[0]), alone, atol=1e-3)
    assert_allclose(saved.dense(*saved.skinned()[1])[:, ::-1], alone, atol=1e-3)
    assert saved.dead_bytes() == 0


def test_indices_held_by_an_unknown_extension_stay_true(tmp_path):
    file = skinned_tube(sets=2)
    secrets = {"table": file.add_array([[1, 2, 3]]), "blob": file.add_view(b"kept")}
    file.tree |= {"extensionsUsed": ["ACME_secret"], "extensions": {"ACME_secret": secrets}}
    saved = rebind(file.save(tmp_path / "in.glb"), tmp_path / "out.glb")
    assert saved.tree["extensions"] == {"ACME_secret": secrets}
    assert saved.array(secrets["table"]).tolist() == [[1, 2, 3]]
    assert saved.view(secrets["blob"]) == b"kept"
    # The extension's accessor and view look unused, and so do two stubs.
    assert saved.dead_bytes() <= 12 + 4 + 2 * 4


def test_an_unknown_chunk_is_kept(tmp_path):
    chunk = struct.pack("<I", 4) + b"ACMEdata"
    data = skinned_tube().save(tmp_path / "in.glb").read_bytes() + chunk
    (tmp_path / "in.vrm").write_bytes(data[:8] + struct.pack("<I", len(data)) + data[12:])
    rebind(tmp_path / "in.vrm", tmp_path / "out.vrm")
    assert (tmp_path / "out.vrm").read_bytes().endswith(chunk)


def test_saving_twice_gives_the_same_file(tmp_path):
    asset = osteo.io.load(skinned_tube(sets=2).save(tmp_path / "in.glb"))
    for name, bits in (("a.glb", None), ("b.gltf", 8), ("c.glb", None)):
        asset.save(tmp_path / name, bits=bits)
    assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "c.glb").read_bytes()


@pytest.fixture
def textured(tmp_path):
    (tmp_path / "asset").mkdir()
    (tmp_path / "asset" / "skin map.png").write_bytes(PNG)
    (tmp_path / "private.png").write_bytes(PNG + b"private")
    file = skinned_tube()
    for uri in ("skin%20map.png", "../private.png", "https://example.com/a.png", "lost.png"):
        file.add("images", uri=uri)
    return file.save(tmp_path / "asset" / "in.gltf")


@pytest.mark.parametrize("name", ["out.glb", "out.gltf"])
def test_images_are_packed_when_the_file_moves(tmp_path, textured, name):
    output = tmp_path / "far" / "away" / name
    report = osteo.io.load(textured).save(output)
    saved = File(output)
    packed, *links = saved.tree["images"]
    assert (saved.view(packed["bufferView"]), packed["mimeType"]) == (PNG, "image/png")
    uris = ["../../private.png", "https://example.com/a.png", "lost.png"]
    assert [image["uri"] for image in links] == uris
    assert "lost.png" in report.find("missing_images").message


def test_a_gltf_that_stays_in_its_folder_keeps_its_links(textured):
    before = File(textured).apart_from_weights()
    assert rebind(textured, textured).apart_from_weights() == before


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    path = skinned_tube().save(tmp_path / "in.glb")
    before = path.read_bytes()

    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((osteo.OsteoError, KeyboardInterrupt), match=r"No space left|^$"):
        rebind(path, path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_saving_through_a_link_keeps_the_link_and_the_mode(tmp_path):
    path, link = skinned_tube().save(tmp_path / "in.glb"), tmp_path / "link.glb"
    path.chmod(0o640)
    mode = path.stat().st_mode
    symlink(path, link)
    saved = rebind(link, link)
    assert link.is_symlink()
    assert path.stat().st_mode == mode
    assert_allclose(saved.dense(*saved.skinned()[0]), CLEAN, atol=1e-3)


def test_whole_numbers_may_be_written_with_a_point(tmp_path):
    plain = skinned_tube().save(tmp_path / "plain.gltf")
    tree = json.loads(plain.read_text(), parse_int=float) | {"extras": {"mass": 1.0}}
    (tmp_path / "points.gltf").write_text(json.dumps(tree))
    for name in ("plain", "points"):
        rebind(tmp_path / f"{name}.gltf", tmp_path / f"{name}.glb")
    wanted, got = File(tmp_path / "plain.glb"), File(tmp_path / "points.glb")
    assert repr(got.tree.pop("extras")) == "{'mass': 1.0}"
    assert (got.tree, got.data) == (wanted.tree, wanted.data)
