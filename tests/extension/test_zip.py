import re
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import build_extension
import osteo


def test_blender_validates_it(program, archive):
    assert "Success parsing" in program.call("--command", "extension", "validate", archive)


@pytest.mark.skipif(sys.platform != "linux", reason="is about glibc")
def test_it_holds_our_wheel_and_one_pure_one_and_needs_glibc_2_28_at_most(archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    manifest = tomllib.loads((tmp_path / "blender_manifest.toml").read_text())
    assert archive.name == f"osteo-{osteo.__version__}-{manifest['platforms'][0]}.zip"
    wheel, dependency = manifest["wheels"]
    assert re.fullmatch(r".*/charset_normalizer-.*-none-any\.whl", dependency)
    contents = zipfile.ZipFile(tmp_path / wheel)
    assert not [name for name in contents.namelist() if name.startswith("numpy")]
    [metadata] = (contents.read(name) for name in contents.namelist() if "/METADATA" in name)
    required = re.findall(r"^Requires-Dist: ([\w-]+)[^;\n]*$", metadata.decode(), re.MULTILINE)
    assert required == ["numpy", "charset-normalizer"]
    assert "files" in manifest["permissions"]
    assert archive.stat().st_size < 10**7
    binaries = b"".join(contents.read(name) for name in contents.namelist() if ".so" in name)
    assert max(map(int, re.findall(rb"GLIBC_2\.(\d+)", binaries))) <= 28


def test_the_blender_tests_pass_on_the_installed_extension(blender, archive):
    folders = Path(pytest.__file__).parents[1], Path(__file__).parents[1] / "addon"
    assert " passed" in blender.script("run_tests.py", archive, *folders)


def test_disabling_leaves_nothing_and_enabling_again_works(blender, archive):
    blender.script("enable_and_disable.py", archive)


@pytest.mark.parametrize("missing", ["_core", "osteo/"])
def test_a_missing_library_is_one_sentence(blender, archive, tmp_path, missing):
    with zipfile.ZipFile(archive) as whole:
        [name] = (name for name in whole.namelist() if name.startswith("wheels/osteo-"))
        damaged = tmp_path / Path(name).name
        with zipfile.ZipFile(whole.open(name)) as wheel, zipfile.ZipFile(damaged, "w") as copy:
            for entry in (entry for entry in wheel.namelist() if missing not in entry):
                copy.writestr(entry, wheel.read(entry))
    output = blender.script("install_damaged.py", build_extension.build(damaged, tmp_path))
    [message] = set(re.findall(r"^message: Error: (.*)$", output, re.MULTILINE))
    assert re.fullmatch(
        rf"Osteo cannot load its library {damaged.name} on \w+ \w+ \(.*\).*\.", message
    )
    assert missing.strip("/") in message.partition("(")[2]


@pytest.mark.parametrize(
    ("tag", "platform"),
    [
        ("win_amd64", "windows-x64"),
        ("macosx_11_0_arm64", "macos-arm64"),
        ("manylinux_2_28_aarch64", "linux-arm64"),
    ],
)
def test_a_wheel_for_another_platform_makes_that_platforms_zip(tmp_path, tag, platform):
    wheel = tmp_path / f"osteo-1.2-cp311-abi3-{tag}.whl"
    wheel.touch()
    assert build_extension.build(wheel, tmp_path).name == f"osteo-1.2-{platform}.zip"


def test_a_wheel_that_is_not_self_contained_is_refused():
    with pytest.raises(SystemExit, match="not a self-contained"):
        build_extension.platform_of(Path("osteo-1-cp311-abi3-linux_x86_64.whl"))
