"""A damaged weight file is refused in one line. OSTEO_FUZZ_ROUNDS makes a longer run."""

import contextlib
import random
import tracemalloc

import numpy as np
import pytest

import osteo
from support import maya_files, shapes
from support.fuzzing import ROUNDS, mutated

POINTS, BONES = shapes.cube()[0] * (1, 2, 3), shapes.two_bones()
MESH = osteo.Mesh(POINTS[::-1], [])
TREE = maya_files.tree(
    {"bodyShape": POINTS},
    maya_files.layers(np.repeat([(1, 0), (0.25, 0.75)], 4, axis=0), BONES.names),
    np.diag([2, 2, 2, 1]),
    {"skinCluster1": "skinCluster"},
)
JSON, XML = maya_files.as_json(TREE), maya_files.as_xml(TREE)
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
DEFAULTS = '<weights shape="s" deformer="skin" source="A" defaultValue="1"/>'
CROWDED = '<weights shape="s" deformer="skin" source="A"><point index="0" value="1"/></weights>'


def in_root(text):
    return f"<deformerWeight>{text}</deformerWeight>"


FAULTS = {
    "it is empty": "",
    "not a file of Maya's": '{"version": 1}',
    "starts with 'deformerWeight'": "<html/>",
    "not valid JSON": JSON[:-9],
    "not valid XML": XML[:-9],
    "not valid JSON: maximum recursion": '{"a":' * 100_000,
    "has a DOCTYPE": f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>{in_root("&e12;")}',
    "nested over 16 deep": in_root("<a>" * 100_000),
    "it has no weights": in_root(""),
    "'weights' must be a list": '{"deformerWeight": {"weights": 1}}',
    "has a point with no index": JSON.replace('"index": 3', '"Index": 3'),
    "line 8: a point has no index": XML.replace('index="3"', ""),
    "a weight of joint 'A' is 'nan'": XML.replace('"0.25"', '"nan"'),
    "a weight of joint 'A' is '0,25'": XML.replace('"0.25"', '"0,25"'),
    "joint 'A' has a negative weight on vertex 4": JSON.replace("0.25", "-0.25"),
    "lists vertex 2 twice": JSON.replace('"index": 3', '"index": 2'),
    "vertex 9, which its shape lacks": XML.replace('"7" value="0.75"', '"9" value="0.75"'),
    "index -1, not a whole number": JSON.replace('"index": 3', '"index": -1'),
    "to the limit of 16,777,215": JSON.replace('"index": 3', '"index": 4000000000'),
    "for 'BODY', but its shapes are bodyShape": XML.replace('shape="bodyShape"', 'shape="BODY"', 1),
    "not three numbers": XML.replace(" 1.500000", "", 1),
    "worldMatrix is not 16": XML.replace(" 2.000000", "", 1),
    "over 16,777,216 vertices": JSON.replace('"size": 8', '"size": 4000000000'),
    "over 67,108,864 weights": in_root('<shape name="s" size="1000000"/>' + DEFAULTS * 100),
    "the limit is 1,000": in_root("".join(DEFAULTS.replace('"s"', f'"{i}"') for i in range(1001))),
    "its weights are all 0": in_root(CROWDED.replace('"0" value="1"', '"7" value="0"')),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_and_takes_little_memory(tmp_path, cause):
    (path := tmp_path / "skin").write_text(FAULTS[cause])
    tracemalloc.start()
    try:
        with pytest.raises(osteo.InputError) as refusal:
            osteo.io.load_weights(path, MESH, BONES)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert str(refusal.value).startswith(f"{path}: ")
    assert cause in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_one_crowded_vertex_does_not_make_a_huge_table(tmp_path):
    (path := tmp_path / "skin").write_text(
        in_root('<shape name="s" size="70000"/>' + CROWDED * 999)
    )
    with pytest.raises(osteo.InputError, match="up to 999 joints each make over 67,108,864"):
        osteo.io.load_weights(path, osteo.Mesh(np.zeros((70000, 3)), []), BONES)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "skin").open("wb") as stream:
        stream.truncate(2**30 + 1)
    with pytest.raises(osteo.InputError, match="over 1 GiB"):
        osteo.io.load_weights(path, MESH, BONES)


@pytest.mark.parametrize("whole", [JSON, XML], ids=["json", "xml"])
def test_a_changed_file_is_read_or_refused(tmp_path, whole):
    chance, path, refused = random.Random(whole), tmp_path / "skin", ROUNDS
    for _ in range(ROUNDS):
        data = mutated(whole.encode(), chance)
        path.write_bytes(mutated(data, chance) if chance.random() < 0.3 else data)
        with contextlib.suppress(osteo.InputError):
            sums = osteo.io.load_weights(path, MESH, BONES).values.sum(axis=1)
            assert (np.isclose(sums, 1) | (sums == 0)).all()
            refused -= 1
    assert 0 < refused < ROUNDS
