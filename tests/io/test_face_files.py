"""Morph targets, the store of shapes, presets, cues and levels of detail."""

import json
import struct

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import osteo.io
from osteo import face
from osteo.cli import main
from support import shapes
from support.gltf_kit import File, skinned_tube

BASE = shapes.tube()[0]
TABLE = {
    "wide": BASE * [1, 0, 1],
    "half": BASE * 1e-6,
    "dent": ([7], [(0, 0, 7e4)]),
    "both": 0 * BASE,
}
RULES = {"inbetweens": {"half": ("wide", 0.5)}, "correctives": {"both": ("wide", "dent")}}
SHAPES = osteo.BlendShapes(BASE, TABLE, normals=BASE + 1, normal_deltas={"wide": BASE}, **RULES)


def assert_alike(loaded, tolerance):
    assert (loaded.names, loaded.inbetweens, loaded.correctives) == (SHAPES.names, *RULES.values())
    for name in SHAPES.names:
        assert_allclose(
            loaded.deltas(name),
            SHAPES.deltas(name),
            atol=tolerance * np.abs(SHAPES.deltas(name)).max(),
        )


def test_shapes_go_through_gltf_under_a_transform_and_keep_their_rules(tmp_path):
    file = skinned_tube()
    file.add("nodes", children=[0], scale=[0.01] * 3, rotation=[0.6, 0, 0, 0.8])
    asset = osteo.io.load(file.save(tmp_path / "in.glb"))
    asset.characters[0].shapes = [SHAPES]
    asset.add_clip(osteo.Clip(shapes={"wide": osteo.Track([0, 1], [0, 1])}))
    asset.save(tmp_path / "out.glb")
    loaded, saved = osteo.io.load(tmp_path / "out.glb"), File(tmp_path / "out.glb")
    assert_alike(loaded.shapes[0], 1e-6)
    assert loaded.clips[0].sample_shapes(0.3) == pytest.approx({"wide": 0.3, "dent": 0})
    targets = [t["POSITION"] for t in saved.tree["meshes"][0]["primitives"][0]["targets"]]
    assert np.linalg.norm(saved.array(targets[2])[7]) == pytest.approx(7e6)
    assert "bufferView" not in saved.tree["accessors"][targets[2]]
    amounts = saved.array(saved.tree["animations"][0]["samplers"][0]["output"]).reshape(-1, 4)
    assert_allclose(amounts[30], (0, 1, 0, 0), atol=1e-6)  # An engine sees the in-between.


def test_an_animation_keeps_to_its_shapes_when_they_are_added_and_removed(corpus, tmp_path):
    asset = osteo.io.load(corpus / "gltf" / "AnimatedMorphCube.glb")
    [cube], [clip] = asset.shapes, asset.clips
    first, second = cube.names
    asset.shapes = [cube.with_shape("new", cube.vertices * 2).without(first)]
    asset.save(tmp_path / "out.glb")
    values = osteo.io.load(tmp_path / "out.glb").clips[0].sample_shapes(clip.times)
    assert_array_equal(
        [values[second], values["new"]], [clip.sample_shapes(clip.times)[second], 0 * clip.times]
    )


def test_the_store_is_as_good_and_as_large_as_it_says(tmp_path):
    report = osteo.io.save_shapes(tmp_path / "a.shapes", SHAPES)
    loaded = osteo.io.load_shapes(tmp_path / "a.shapes")
    assert_alike(loaded, 5e-4)
    assert_array_equal(loaded.vertices, BASE)
    assert_allclose(
        loaded.evaluate({"wide": 1}, normals=True)[1],
        SHAPES.evaluate({"wide": 1}, normals=True)[1],
        atol=1e-3,
    )
    assert report.find("size").value == (tmp_path / "a.shapes").stat().st_size
    worst = max(np.linalg.norm(loaded.deltas(n) - SHAPES.deltas(n), axis=1).max() for n in TABLE)
    assert report.find("worst_error").value == pytest.approx(worst, rel=1e-2)


def test_a_damaged_or_newer_store_is_refused(tmp_path):
    path = tmp_path / "a.shapes"
    osteo.io.save_shapes(path, SHAPES)
    whole = path.read_bytes()
    faults = [
        (whole[:8] + struct.pack("<I", 3) + whole[12:], "its version is 3"),
        (b"", "not a store"),
    ]
    faults += [(whole[:end], "damaged") for end in (12, 20, len(whole) - 1)]
    faults += [
        (whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :], "damaged")
        for at in range(12, len(whole), 97)
    ]
    for data, words in faults:
        path.write_bytes(data)
        with pytest.raises(osteo.InputError, match=rf"a\.shapes: .*{words}"):
            osteo.io.load_shapes(path)


def test_presets_go_through_json(tmp_path):
    path, presets = tmp_path / "p.json", face.default_presets(face.ARKIT_NAMES) | {"ä": {"x": 0.5}}
    face.save_presets(path, presets)
    assert face.load_presets(path) == presets
    for tree, words in [
        ({"version": 2}, "version is 2"),
        ({"a": {"b": "much"}}, "'b' of 'a'"),
        ([], "no table"),
    ]:
        path.write_text(json.dumps(tree))
        with pytest.raises(osteo.InputError, match=words):
            face.load_presets(path)


RHUBARB = [(0, 0.25, "rhubarb:X"), (0.25, 0.35, "rhubarb:D")]
PHONES = [(0, 0.25, ""), (0.25, 0.35, "D")]
CUE_FILES = {
    "0.00\tX\r\n0.25\tD\r\n": RHUBARB,
    json.dumps(
        {"mouthCues": [{"start": a, "end": b, "value": c[-1]} for a, b, c in RHUBARB]}
    ): RHUBARB,
    '<mouthCues><mouthCue start="0" end="0.25">X</mouthCue>'
    '<mouthCue start=".25" end=".35">D</mouthCue>': RHUBARB,
    "0 0.25\n\n0.25 0.35 D\n": PHONES,
    "Take 1\nphone,score,End (s),start_time\n,0.9,0.25,0\nD,0.8,0.35,0.25": PHONES,
    "end\tstart\tphone\n0.25\t0\t\n0.35\t0.25\tD": PHONES,
    "phone\tstart\tend\n\t0\t0.25\nD\t0.25\t0.35": PHONES,
    "start duration phone\n0 0.25\n0.25 0.1 D": PHONES,
    'Begin,End,Label,Type,Speaker\n0,0.35,"do, re",words,A B\n0,0.25,,phones,A B\n'
    "0.25,0.35,D,phones,A B": PHONES,
    "0, 0.25,\n0.25, 0.35, D": PHONES,
    "start,duration,arpabet\n0,0.25,\n0.25,0.1,D": PHONES,
    "0 0,25\n0,25 0,35 D": PHONES,
    "start;end;phone\n0;0,25;\n0,25;0,35;D\n": PHONES,
    'start,end,phone\n0,0.25,""\n0.25,0.35,"D"': PHONES,
    json.dumps([{"start": a, "end": b, "phoneme": c} for a, b, c in PHONES]): PHONES,
    'File type = "ooTextFile"\nitem [1]:\nname = "phones"\nxmin = 0\nxmax = 0.25\ntext = ""\n'
    'xmin = 0.25\nxmax = 0.35\ntext = "D"\n'
    'item [2]:\nname = "words"\nxmin = 0\nxmax = 1\ntext = "do"': PHONES,
}


@pytest.mark.parametrize("text", CUE_FILES, ids=range(len(CUE_FILES)))
def test_cues_are_read_from_each_form(tmp_path, text):
    (tmp_path / "cues").write_bytes(text.encode("utf-16"))
    assert face.load_cues(tmp_path / "cues") == CUE_FILES[text]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0 1 A\n1 x B", "line 2: 'x' is not a time"),
        ("", "no cues"),
        ("start,end\n0,1", "no cues with a sound"),
        ("n/a\tX\n1\tD", "line 1"),
        ("2 1 A", "ends before"),
        ("0 1 A 0.9", "line 1: .* headings"),
        ("A 0 1", "line 1: .* headings"),
    ],
)
def test_bad_cues_are_named(tmp_path, text, words):
    (tmp_path / "cues").write_text(text)
    with pytest.raises(osteo.InputError, match=words):
        face.load_cues(tmp_path / "cues")


def test_a_level_keeps_its_seam_and_each_vertex_all_that_it_had(tmp_path):
    pytest.importorskip("meshoptimizer")
    points, faces = shapes.tube(rings=60, sides=32)
    seam = np.flatnonzero(np.arange(len(points) - 2) % 32 == 0)
    twin, angles = np.arange(len(points)), np.arctan2(-points[:, 2], -points[:, 0]) % (2 * np.pi)
    twin[seam] = len(points) + np.arange(len(seam))
    faces = np.where((points[faces, 2].sum(axis=1) < 0)[:, None], twin[faces], faces)
    uvs = np.c_[
        np.r_[(angles + np.pi) % (2 * np.pi), [2 * np.pi] * len(seam)],
        np.r_[points[:, 1], points[seam, 1]],
    ]
    file = File()
    file.add_mesh((np.vstack([points, points[seam]]), faces))
    file.tree["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"] = file.add_array(uvs)
    asset = osteo.io.load(file.save(tmp_path / "in.glb"), skeleton=shapes.two_bones())
    [tube], [blank] = asset.characters, asset.shapes
    tube.weights = osteo.auto_weights(tube.meshes, tube.skeleton)
    asset.shapes = [blank.with_shape("wide", blank.vertices * [2, 1, 2])]

    level = osteo.io.decimate(asset, faces=400)
    [mesh] = level.meshes
    assert 380 <= len(mesh.triangles) <= 400
    assert 0 < level.report.find("posed_error").value < 0.03
    own = np.linalg.norm(mesh.vertices[:, None] - blank.vertices, axis=2).argmin(axis=1)
    assert_allclose(
        level.characters[0].weights[0].to_dense(), tube.weights[0].to_dense()[own], atol=1e-6
    )
    assert_allclose(level.shapes[0].deltas("wide"), mesh.vertices * [1, 0, 1], atol=1e-6)
    same = np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()[mesh.triangles]
    assert len(shapes.edges((None, same))) == 1.5 * len(same)  # The mesh is still closed.
    level.save(tmp_path / "out.glb")
    saved = File(tmp_path / "out.glb")
    turns = saved.array(saved.skinned()[0][0]["attributes"]["TEXCOORD_0"])[mesh.triangles, 0]
    on_the_side = np.linalg.norm(mesh.vertices[mesh.triangles][..., ::2], axis=2).min(axis=1) > 0.05
    assert np.ptp(turns[on_the_side], axis=1).max() < np.pi


def test_levels_of_a_real_face_still_blink_and_open_their_jaw(corpus, tmp_path):
    pytest.importorskip("meshoptimizer")
    source = corpus / "faces" / "makehuman_face.glb"
    result = CliRunner().invoke(
        main, ["decimate", str(source), "--faces", "15000,8000,3000", "-o", str(tmp_path)]
    )
    assert (result.exit_code, result.stdout.count("posed error")) == (0, 3)
    full = osteo.io.load(source)
    for number, faces in enumerate((15000, 8000, 3000), start=1):
        level = osteo.io.load(tmp_path / f"makehuman_face_lod{number}.glb")
        assert sum(len(mesh.triangles) for mesh in level.meshes) == pytest.approx(faces, abs=2)
        for name in ("eyeBlinkLeft", "jawOpen"):
            reach = [
                np.linalg.norm(one.shapes[0].deltas(name), axis=1).max() for one in (level, full)
            ]
            assert reach[0] > 0.9 * reach[1]


def test_xml_cues_are_read_as_markup(tmp_path):
    (tmp_path / "cues").write_text(
        '<?xml version="1.0" encoding="utf-8"?>\n<rhubarbResult><soundFile>Q&A.wav</soundFile>\n'
        '<!-- <mouthCue start="0" end="9">A</mouthCue> -->\n'
        "<mouthCue end='0.25' start='0'>&#88;</mouthCue>\n"
        '<mouthCue note="a > b" start=".25" end=".35">\n D\n</mouthCue></rhubarbResult>'
    )
    assert face.load_cues(tmp_path / "cues") == RHUBARB


def test_a_quoted_semicolon_is_not_taken_for_the_delimiter(tmp_path):
    (tmp_path / "cues").write_text('start,end,phone,"a;b"\n0,0.25,,1\n0.25,0.35,D,1')
    assert face.load_cues(tmp_path / "cues") == PHONES
