import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import osteo
import osteo.io
from osteo.cli import main
from support import adapters

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [block for block in blocks if "bpy" not in block]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


@pytest.fixture(scope="module")
def folder_with_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    assert CliRunner().invoke(main, ["demo", "-o", str(folder / "dist" / "demo")]).exit_code == 0
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, folder_with_demo, monkeypatch):
    if page.name == "gpu.md":
        adapters.skip_if_missing()
    monkeypatch.chdir(folder_with_demo)
    names = {}
    for block in examples(page):
        exec(block, names)
    assert names["osteo"] is osteo


def test_the_commands_of_the_pipeline_run(folder_with_demo):
    page, folder = (ROOT / "docs" / "pipeline.md").read_text(), folder_with_demo
    shutil.copytree(folder / "dist", folder / "assets")
    (folder / "osteo.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("8786", port)
    script = script.replace("--no-dashboard", "--no-dashboard --dashboard-address 127.0.0.1:0")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-ec", f"trap 'kill $(jobs -p)' EXIT\n{script}"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True, timeout=200)
    assert all((folder / name).exists() for name in ("bound.html", "for-the-engine/demo/demo.glb"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_help_is_whole():
    assert "...\n" not in CliRunner().invoke(main, ["--help"]).output.partition("Commands:")[2]
    for subcommand in main.commands.values():
        assert all(one.help for one in subcommand.params if one.param_type_name == "option")


def test_every_public_name_and_option_is_documented():
    api, command = ((ROOT / "docs" / name).read_text() for name in ("api.md", "command.md"))
    for name in (*osteo.__all__, *osteo.io.__all__, *osteo.rotations.__all__):
        assert re.search(rf"\b{name}\b", api), name
    for name in osteo.ik.__all__:
        assert f"`{name}" in (ROOT / "docs" / "ik.md").read_text(), name
    for subcommand in main.commands.values():
        for flag in (flag for option in subcommand.params for flag in option.opts if "--" in flag):
            assert flag in command or flag == "--output", flag
