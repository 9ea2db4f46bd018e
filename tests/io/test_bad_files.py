import contextlib
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import osteo.io
from support.gltf_kit import rebind, skinned_tube

JSON_FAULTS = {
    r"accessors\[1\] ends at byte 48000000000, but": ("accessors", 1, "count", 4 * 10**9),
    r"accessors\[1\].count must be a whole number": ("accessors", 1, "count", -1),
    r"accessors\[1\] is VEC2, where 3": ("accessors", 1, "type", "VEC2"),
    r"'VEC9' is missing or unknown": ("accessors", 1, "type", "VEC9"),
    r"mesh 'Tube': faces\[\d+\] holds index 3\d\d, but there are 300": (
        "accessors",
        1,
        "count",
        300,
    ),
    r"mesh 'Tube' has 338 vertices, but not as many in JOINTS_0": ("accessors", 2, "count", 3),
    r"skins\[0\] has 2 joints but 1 bind": ("accessors", 0, "count", 1),
    r"bufferViews\[0\] ends at byte": ("bufferViews", 0, "byteLength", 10**7),
    r"refers to nodes\[-1\]": ("skins", 0, "joints", [0, -1]),
    r"refers to skins\[3\]": ("nodes", 2, "skin", 3),
    r"ancestors of nodes\[0\] form a cycle": ("nodes", 1, "children", [0]),
    r"nodes\[1\] has two parents": ("nodes", 2, "children", [1]),
    r"nodes\[1\].translation must have shape": ("nodes", 1, "translation", [1, 2]),
    r"transform of nodes\[1\] is not finite": ("nodes", 1, "scale", [1, float("nan"), 1]),
    r"not valid glTF": ("meshes", 0, "primitives", 5),
}


@pytest.mark.parametrize("message", JSON_FAULTS)
def test_a_fault_in_the_json_is_named(tmp_path, message):
    kind, index, key, value = JSON_FAULTS[message]
    file = skinned_tube()
    file.add("scenes", nodes=[0, 2])
    file.tree[kind][index][key] = value
    with pytest.raises(osteo.InputError, match=f"bad.glb: .*{message}"):
        osteo.io.load(file.save(tmp_path / "bad.glb"))


def gltf(text):
    return lambda _: b'{"asset": {"version": "2.0"}, ' + text + b"}"


def linked(uri):
    return gltf(
        b'"bufferViews": [{"buffer": 0, "byteLength": 1}], "buffers": [{"uri": "%s"}]' % uri
    )


BYTE_FAULTS = {
    "the file is empty": lambda data: b"",
    r"cut short: it has 500 of \d+ bytes": lambda data: data[:500],
    "cut short: it has only 9 bytes": lambda data: data[:9],
    "it is glTF 1,": lambda data: data[:4] + struct.pack("<I", 1) + data[8:],
    "a chunk ends at byte": lambda data: data[:12] + struct.pack("<I", 2**31) + data[16:],
    "its JSON is damaged": lambda data: data.replace(b'"skins":', b'"skins";'),
    "it is not glTF": lambda data: b"Kaydara FBX Binary  \0",
    "JSON but not glTF": lambda data: b'{"name": 1}',
    "nested too deeply": gltf(b'"extras": ' + b"[" * 100000 + b"]" * 100000),
    "only a Git LFS pointer": lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    "gone.bin.*No such file": linked(b"gone.bin"),
    "up.bin.*not in the file's own folder": linked(b"../up.bin"),
    "https.*is remote": linked(b"https://example.com/a"),
}


@pytest.mark.parametrize("message", BYTE_FAULTS)
def test_a_damaged_file_is_named(tmp_path, message):
    path = skinned_tube().save(tmp_path / "bad.glb")
    path.write_bytes(BYTE_FAULTS[message](path.read_bytes()))
    with pytest.raises(osteo.InputError, match=f"bad.glb: .*{message}"):
        osteo.io.load(path)


def test_a_position_that_is_not_a_number_is_named(tmp_path):
    file = skinned_tube()
    start = file.tree["bufferViews"][1]["byteOffset"] + 12 * 7
    file.data[start : start + 4] = np.float32("nan").tobytes()
    with pytest.raises(osteo.InputError, match=r"mesh 'Tube': vertices\[7\] holds NaN"):
        osteo.io.load(file.save(tmp_path / "bad.glb"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_json_saved_by_a_text_editor_is_read(tmp_path, encoding):
    path = skinned_tube().save(tmp_path / "in.gltf")
    text = path.read_text().replace('"A"', '"Épaule"').replace(", ", ",\r\n")
    path.write_bytes(text.encode(encoding))
    assert osteo.io.load(path).characters[0].skeleton.names == ("Épaule", "B")


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


ODD_VALUES = [None, True, -1, 0, 1, 2, 5121, 10**12, 0.5, 1e300, "", "x", [], [0], {}]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_change_to_the_json_binds_or_is_refused(tmp_path, data):
    file = skinned_tube(sets=2)
    file.add("scenes", nodes=[0, 2])
    holder, key = data.draw(st.sampled_from(list(places(file.tree))))
    if data.draw(st.booleans()):
        holder[key] = data.draw(st.sampled_from(ODD_VALUES))
    else:
        del holder[key]
    file.tree.setdefault("scenes", [])
    output = tmp_path / "out.glb"
    output.unlink(missing_ok=True)
    with contextlib.suppress(osteo.InputError):
        rebind(file.save(tmp_path / "in.glb"), output)
    assert not output.exists() or isinstance(osteo.io.load(output), osteo.io.Asset)
