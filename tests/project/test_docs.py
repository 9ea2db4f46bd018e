import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import osteo
import osteo.io
from osteo.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [block for block in blocks if "bpy" not in block]


@pytest.fixture(scope="module")
def folder_with_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    assert CliRunner().invoke(main, ["demo", "-o", str(folder / "dist" / "demo")]).exit_code == 0
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, folder_with_demo, monkeypatch):
    monkeypatch.chdir(folder_with_demo)
    names = {}
    for block in examples(page):
        exec(block, names)
    assert names["osteo"] is osteo


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def test_every_public_name_and_option_is_documented():
    api, command = ((ROOT / "docs" / name).read_text() for name in ("api.md", "command.md"))
    for name in (*osteo.__all__, *osteo.io.__all__, *osteo.rotations.__all__):
        assert re.search(rf"\b{name}\b", api), name
    for name in osteo.ik.__all__:
        assert f"`{name}" in (ROOT / "docs" / "ik.md").read_text(), name
    for subcommand in main.commands.values():
        for flag in (flag for option in subcommand.params for flag in option.opts if "--" in flag):
            assert flag in command or flag == "--output", flag
