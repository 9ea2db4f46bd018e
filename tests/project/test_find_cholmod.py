import os

import pytest

import find_cholmod


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    monkeypatch.delenv(find_cholmod.OVERRIDE, raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    for file in ("include/suitesparse/cholmod.h", "lib/libcholmod.so"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).touch()
    return tmp_path


def only_program(name, prefix, monkeypatch, script=""):
    (prefix / name).write_text(f"#!/bin/sh\n{script}\n")
    (prefix / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(prefix))


@pytest.mark.parametrize("variable", [find_cholmod.OVERRIDE, "CONDA_PREFIX"])
def test_a_prefix_from_the_environment_comes_first(prefix, monkeypatch, variable):
    monkeypatch.setenv(variable, str(prefix))
    assert find_cholmod.find() == find_cholmod.Cholmod(
        prefix / "include/suitesparse", prefix / "lib"
    )


def test_pkg_config_is_asked(prefix, monkeypatch):
    answer = f'case $1 in *includedir) echo "{prefix}/include";; *) echo "{prefix}/lib";; esac'
    only_program("pkg-config", prefix, monkeypatch, answer)
    assert find_cholmod.find().library == prefix / "lib"


def test_a_wrong_override_is_an_error_and_no_fallback(prefix, monkeypatch):
    monkeypatch.setenv(find_cholmod.OVERRIDE, str(prefix / "lib"))
    with pytest.raises(find_cholmod.NotFoundError, match=find_cholmod.OVERRIDE):
        find_cholmod.find()


@pytest.mark.parametrize(
    ("manager", "user", "command"),
    [
        ("apt-get", 1000, "    sudo apt-get update && sudo apt-get install -y libsuitesparse-dev"),
        ("dnf", 0, "    dnf install -y suitesparse-devel"),
        ("brew", 1000, "    brew install suite-sparse"),
    ],
)
def test_without_it_the_message_has_this_systems_command(
    prefix, monkeypatch, manager, user, command
):
    only_program(manager, prefix, monkeypatch)
    monkeypatch.setattr(os, "geteuid", lambda: user)
    monkeypatch.setattr(find_cholmod, "_candidates", list)
    with pytest.raises(find_cholmod.NotFoundError, match=command):
        find_cholmod.find()
