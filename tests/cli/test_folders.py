"""Finding inputs, skipping what is up to date, options from a file, and reports."""

import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import osteo.batch
from support import broken_files
from support.gltf_kit import File, skinned_tube
from support.systems import WINDOWS, native, symlink

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "report.schema.json").read_text())
NAMES = ["a.glb", "deep/er/Zoë [1].GLB", "deep/linked.gltf"]


@pytest.fixture(autouse=True)
def assets(run):
    for name in NAMES:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        skinned_tube().save(Path("in", name))
    Path("in/notes.txt").write_text("not a model")
    Path("in/._a.glb").write_text("what macOS leaves")


def files_in(folder):
    return sorted(
        p.relative_to(folder).as_posix() for p in Path(folder).rglob("[!.]*") if p.is_file()
    )


def report(path="r.json"):
    tree = json.loads(Path(path).read_text())
    jsonschema.validate(tree, SCHEMA)
    return {Path(file["input"]).name: file for file in tree["files"]}


def redone(**options):
    outcomes = osteo.batch.bind("in", "out", jobs=1, **options)
    return [outcome.input.name for outcome in outcomes if outcome.status != "skipped"]


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (["in"], NAMES),
        (["in/**/*.gltf"], NAMES[2:]),
        (["in/a.glb", "in/deep/er", "in/a.glb"], NAMES[:2]),
        (["in/deep/er/Zoë [1].GLB"], ["Zoë [1].GLB"]),
        (["in/deep", "--format", "glb"], ["er/Zoë [1].glb", "linked.glb"]),
    ],
)
def test_the_tree_is_mirrored(run, inputs, outputs):
    assert run("bind", *inputs, "-o", "out").exit_code == 0
    assert files_in("out") == outputs


def test_a_batch_writes_what_a_single_run_does(run):
    run("bind", "in", "-o", "out", "--jobs", "2")
    run("bind", "in/a.glb", "-o", "single.glb")
    assert run("bind", "in", "--in-place").exit_code == 0
    assert len({Path(p).read_bytes() for p in ("out/a.glb", "single.glb", "in/a.glb")}) == 1


def test_an_output_folder_among_the_inputs_is_not_read(run):
    symlink(".", "in/loop")
    for _ in range(2):
        assert run("bind", "in", "-o", "in/out").exit_code == 0
    assert files_in("in/out") == NAMES


@pytest.mark.parametrize(
    ("other", "arguments", "words"),
    [
        ("in/a.obj", ["in"], "in/a.glb and in/a.obj would both be written to out/a.glb"),
        ("in/A.obj" if WINDOWS else "in/A.glb", ["in"], "would both be written"),
        (None, ["in", "-o", "in"], "the output is also an input"),
        (None, ["in", "in/*.fbx"], "in/*.fbx: there is no file there"),
        (None, ["in", "--skeleton", "gone.glb"], "gone.glb: there is no such file"),
        (None, ["in", "--report", "r.csv"], "must end in .json or .html"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_it_starts(run, other, arguments, words):
    if other:
        Path(other).touch()
    result = run("bind", "-o", "out", *arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert native(words) in result.stderr
    assert not Path("out").exists()


def test_only_what_has_changed_in_content_or_options_is_made_again():
    assert len(redone()) == 3
    os.utime("in/a.glb", (0, 0))
    assert redone() == []
    [buffer] = Path("in/deep").glob("*.bin")
    buffer.write_bytes(buffer.read_bytes() + bytes(4))
    assert redone() == ["linked.gltf"]
    Path("out/a.glb").write_bytes(b"damaged")
    assert redone() == ["a.glb"]
    assert len(redone(bits=8)) == len(redone(bits=8, force=True)) == 3
    with Path("out/.osteo-journal.jsonl").open("a") as journal:
        journal.write('{"version": 1, "outp')
    Path("out/a.glb").unlink()
    assert (redone(bits=8), redone(bits=8)) == (["a.glb"], [])


def test_a_changed_skeleton_counts_as_a_change():
    shutil.rmtree("in/deep")
    Path("in/a.glb").rename("rig.glb")
    Path("in/b.OBJ").write_text("v 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n")
    assert (redone(skeleton="rig.glb"), redone(skeleton="rig.glb")) == (["b.OBJ"], [])
    skinned_tube(sets=2).save(Path("rig.glb"))
    assert redone(skeleton="rig.glb") == ["b.OBJ"]


def test_options_come_from_a_file_unless_they_are_typed(run):
    Path("in/osteo.toml").write_bytes(
        """version = 1\r
jobs = 1\r
json = true  # Only for check.\r
[bind]\r
inputs = ['deep\\er']\r
output = "../out"\r
max_influences = 1\r
bits = 8\r
""".encode("utf-8-sig")
    )
    assert run("bind", "--config", "in/osteo.toml", "--bits", "16").exit_code == 0
    file = File("out/Zoë [1].GLB")
    weights = file.sets(file.skinned()[0][0], "WEIGHTS")
    assert (weights.dtype, np.count_nonzero(weights, axis=1).max()) == (np.uint16, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("job = 2", "no option 'job'; did you mean 'jobs'?"),
        ("jobs = 0", "jobs: 0 is not in the range"),
        ("jobs = 1.5", "jobs: '1.5' is not a valid integer"),
        ("strict = [true]", "strict must be one value"),
        ("[bind]\njson = true", "no option 'json'"),
        ("version = 2", "its version is 2"),
        ('skeleton = "C:\\Users\\rig.glb"', "single quotes"),
        ("jobs = " + "[" * 9999, "not valid TOML"),
        ("jobs = 1\nrefine =\u00a0false", "line 2 has a no-break space"),
    ],
    ids=range(9),
)
def test_a_fault_in_the_options_is_named(run, text, words):
    Path("o.toml").write_text(text, "utf-8")
    result = run("bind", "in", "-o", "out", "--config", "o.toml")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: o.toml: ")
    assert words in result.stderr


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.words = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


def test_the_contact_sheet_stands_alone_with_failures_first_and_names_as_text(run):
    # Windows allows no angle bracket in a name, but an entity must be escaped just as well.
    name, file = "&lt;script&gt;.glb" if WINDOWS else '<script src="x">.glb', skinned_tube()
    file.tree["nodes"][0]["name"] = "</p><iframe src=x>"
    file.add_mesh((np.eye(3) / 99, np.array([[0, 1, 2]])), skin=0)
    file.save(Path("in/joints.glb"))
    Path("in/zz", name).parent.mkdir()
    Path("in/zz", name).touch()
    for _ in range(2):  # Files that are skipped have their pictures too.
        assert run("bind", "in", "-o", "out", "--report", "r.html").exit_code == 1
        page = Page("r.html")
        assert not {"script", "iframe"} & set(page.tags)
        assert [link[:23] for link in page.links] == ["data:image/jpeg;base64,"] * 4
        first = next(words for words in page.words if words.startswith(native("in/")))
        assert first == native(f"in/zz/{name}")
        assert any("</p><iframe src=x>" in words for words in page.words)


def test_check_goes_on_after_a_file_that_it_cannot_read(run):
    run("bind", "in", "-o", "out")
    Path("out/0.glb").touch()
    result = run("check", "out", "--json", "--report", "r.json")
    assert (result.exit_code, result.stdout) == (1, Path("r.json").read_text())
    assert [file["status"] for file in report().values()] == ["failed", "done", "done", "done"]


def test_the_corpus_with_broken_files_mixed_in(run, corpus):
    for folder in ("characters", "gltf"):
        shutil.copytree(corpus / folder, Path("in", folder))
    reasons = broken_files.write(Path("in/gltf/broken"))
    for path in Path("in").rglob("[!.]*.gl*"):
        if path.name not in reasons and not File(path).tree.get("skins"):
            reasons[path.name] = "no skinned mesh"
    for status in ("done", "skipped"):
        assert run("bind", "in", "-o", "out", "--report", "r.json").exit_code == 1
        files = report()
        assert len(files) > 50
        for name, file in files.items():
            assert file["status"] == ("failed" if name in reasons else status), file
            assert reasons.get(name, "") in (file["reason"] or "")
            assert Path(file["output"]).exists() == (name not in reasons)
