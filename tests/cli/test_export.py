from pathlib import Path

from scipy.spatial import KDTree

import osteo.io
from support.avatars import animate, avatar, wriggle


def names(path):
    return set(osteo.io.load(path).characters[0].skeleton.names)


def test_one_file_is_exported(run):
    avatar().save(Path("hero.glb"))
    result = run("export", "hero.glb", "--engine", "unreal", "-o", "out.glb")
    assert result.exit_code == 0
    assert "joints kept" in result.output
    assert {"root", "pelvis", "thigh_l"} <= names("out.glb")


def test_a_folder_gets_the_engines_format(run):
    Path("in").mkdir()
    avatar().save(Path("in/hero.vrm"))
    for engine, name in (("godot", "hero.glb"), ("unity", "hero.fbx")):
        assert run("export", "in", "--engine", engine, "-o", f"{engine}/").exit_code == 0
        assert {"Root", "Hips", "LeftUpperLeg"} <= names(Path(engine, name))


def test_an_fbx_is_exported_at_the_rate_asked_for(run):
    file = avatar()
    osteo.io.load(animate(file, wriggle(file)).save(Path("hero.glb"))).save("hero.fbx")
    assert (
        run("export", "hero.fbx", "--engine", "unreal", "--fps", 15, "-o", "out.fbx").exit_code == 0
    )
    [old], [new] = (osteo.io.load(name).characters for name in ("hero.fbx", "out.fbx"))
    assert len(new.clips[0].times) == 31
    before, after = (one.bake(one.clips[0], [0, 1, 2])[0].values for one in (old, new))
    assert max(KDTree(a).query(b)[0].max() for a, b in zip(after, before, strict=True)) < 1e-4


def test_a_wrong_parent_writes_nothing(run):
    avatar().save(Path("hero.glb"))
    result = run("export", "hero.glb", "--engine", "godot", "--parent", "a", "b", "-o", "out.glb")
    assert result.exit_code == 1
    assert "there is no joint named" in result.output
    assert not Path("out.glb").exists()
