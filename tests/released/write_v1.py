"""Wrote the files in v1/, one of each stored format, with the release at commit 1d2590e.

The files stand for what users have on disk, so they are never written again: a new version of a
format gets a new folder. This script is kept to show what they hold. To repeat it:

    git worktree add ../release 1d2590e    # And build its extension in place.
    export PYTHONPATH=../release/python:../release/tests:../release
    python tests/released/write_v1.py files FOLDER
    python tests/released/write_v1.py scene FOLDER

Both need pytest, which the release's test modules import. `scene` needs bpy 4.2, the oldest
Blender that has to open the .blend.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import walkers

import osteo
import osteo.batch
import osteo.io
import shapes

Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
OPTIONS = """\
version = 1
jobs = 1
timeout = 120

[bind]
inputs = ["assets"]
output = "for-the-engine"
exclude = ["C"]
max-influences = 1
bits = 8
report = ["for-the-engine.json"]

[check]
max_influences = 1
"""


def asset_of(mesh, skeleton=None):
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in mesh[0]]
        lines += ["f {} {} {}".format(*face) for face in mesh[1] + 1]
        path = Path(folder, "skin.obj")
        path.write_text("\n".join(lines))
        return osteo.io.load(path, skeleton=skeleton)


def cubes_on_bones(skeleton):
    """Two small cubes along each bone."""
    ends = zip(skeleton.heads, skeleton.tails, strict=True)
    centres = [centre for head, tail in ends for centre in np.linspace(head, tail, 5)[1::2]]
    return shapes.joined(*(shapes.cube(0.05, centre) for centre in centres))


def face_shapes(vertices):
    """Each shape moves a vertex along one axis, by a multiple of the vertex's own x or y."""
    x, y, _ = np.transpose(vertices)
    deltas = {
        "smile": np.outer(x, [0, 0, 0.5]),
        "half": np.outer(x, [0, 0.125, 0]),
        "open": np.outer(y, [0, -0.25, 0]),
        "fix": np.outer(y, [0.0625, 0, 0]),
    }
    rules = {"inbetweens": {"half": ("smile", 0.25)}, "correctives": {"fix": ("smile", "open")}}
    return osteo.BlendShapes(vertices, deltas, **rules)


def write_faces():
    osteo.io.save_shapes("face.shapes", face_shapes(shapes.grid(3, 3)[0]))
    asset = asset_of(shapes.grid(3, 3))
    asset.shapes = [face_shapes(asset.meshes[0].vertices)]
    asset.save("face.glb")
    presets = {"happy": {"smile": 1.0, "open": 0.5}, "gêné": {"smile": 0.25}}
    osteo.face.save_presets("presets.json", presets)


def write_motion():
    """In one second the left forearm and both toes turn by 0.5. The match omits the left toe."""
    biped = walkers.biped()
    skeleton = osteo.Skeleton(biped.heads, biped.parents, names=biped.names)
    turns = {"forearm.L": (0, -0.5, 0), "toe.L": (-0.5, 0, 0), "toe.R": (-0.5, 0, 0)}
    tracks = {
        name: osteo.Track([0, 1], osteo.rotations.from_euler([(0, 0, 0), angles]))
        for name, angles in turns.items()
    }
    osteo.io.save_bvh("motions/bend.bvh", osteo.Clip(skeleton, rotations=tracks), fps=2)
    hero = walkers.biped(0.3, 0.4)
    asset_of(shapes.cube(0.2, hero.heads[0]), hero).save("hero.glb")
    match = osteo.match_joints(skeleton, hero)
    edited = {part: pair for part, pair in match.items() if pair[1] != "toe.L"}
    osteo.io.save_match("match.json", edited)
    run = osteo.batch.retarget("motions", "hero.glb", "clips", match="match.json", fps=2)
    assert not run.failures


def write_pipeline():
    """A tube of three bones with a cube beside it, and a file that is not glTF."""
    heads = np.outer([0, 1, 2], [0, 1, 0])
    skeleton = osteo.Skeleton(heads, [-1, 0, 1], names=["A", "B", "C"])
    mesh = shapes.joined(shapes.tube(0.1, 3, rings=13, sides=4), shapes.cube(0.05, (0.15, 0.5, 0)))
    asset_of(mesh, skeleton).save("assets/tube.glb")
    Path("broken.glb").write_text("not glTF")
    osteo.batch.bind("assets", "bound")
    osteo.batch.bind(["assets/tube.glb", "broken.glb"], "scratch", report="report.json")
    shutil.rmtree("scratch")
    Path("osteo.toml").write_text(OPTIONS)


def write_files():
    write_faces()
    write_motion()
    write_pipeline()


def add_marks(bpy, scenes):
    """Bone A runs along the tube from y = 0 to 1, and B from there to 2."""
    tube, (strand, strand_faces) = shapes.tube(sides=8), shapes.tube(0.01, 0.6, 7, 4)
    parts = {
        "Rigid": shapes.moved(shapes.tube(0.11, 0.9, 10, 8, closed=False), (0, 0.3, 0)),
        "Follows": shapes.cube(0.06, (0, 1.55, 0.135)),
        "Hangs": (strand + np.outer(strand[:, 1], [-0.1, 0, 0]) + (0.17, 1.3, 0), strand_faces),
        "Skin": shapes.cube(0.06, (0, 1.5, -0.16)),
    }
    skins = {name: scenes.add_mesh(mesh, name) for name, mesh in {"Tube": tube, **parts}.items()}
    scenes.auto_weights(*skins.values(), scenes.add_armature(shapes.two_bones(), "Arm"))
    skin = skins["Tube"]
    for y, mode in ((1.5, "ASSIGN"), (0.4, "BAR"), (1.9, "FIX")):
        ring = np.isclose(tube[0][:, 1], y)
        if mode == "FIX":
            for name, value in (("A", 0.25), ("B", 0.75)):
                skin.vertex_groups[name].add(np.flatnonzero(ring).tolist(), value, "REPLACE")
        scenes.select_vertices(skin, ring)
        skin.vertex_groups.active = skin.vertex_groups["A"]
        bpy.ops.osteo.mark_vertices(mode=mode)
    for name, (vertices, _) in parts.items():
        scenes.select_vertices(skins[name], np.ones(len(vertices), bool))
        bpy.ops.osteo.set_shell_kind(kind=name.upper())


def add_handles(bpy, scenes):
    """On a sheet of 9 columns, 0 is anchored, 4 is lifted by 0.5, and the region ends with 6."""
    sheet = shapes.grid(9, 3)
    skin, column = scenes.add_mesh(sheet, "Sheet"), sheet[0][:, 0]
    for chosen, name in ((column == 0, "Anchor"), (column == 4, "Handle")):
        scenes.select_vertices(skin, chosen)
        bpy.ops.osteo.add_handle(name=name, anchor=name == "Anchor")
    scenes.select_vertices(skin, column <= 6)
    bpy.ops.osteo.set_handle_region()
    bpy.context.scene.osteo_deform.order = 1
    bpy.data.objects["Handle"].location.z = 0.5
    bpy.context.view_layer.update()


def add_biped(scenes, name, *lengths):
    skeleton = walkers.biped(*lengths)
    upright = osteo.Skeleton(skeleton.heads @ Z_UP.T, skeleton.parents, names=skeleton.names)
    return scenes.add_armature(upright, name), upright


def on_feet(bpy, scenes, rig, operator, **options):
    scenes.select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    scenes.select_bones(rig, "foot.L", "foot.R")
    rig.data.bones.active = rig.data.bones["foot.R"]
    operator(**options)
    bpy.ops.object.mode_set(mode="OBJECT")


def add_posing(bpy, scenes):
    """The ground is 0.2 above the floor and tilted. Of the two rigs on it, one is baked."""
    on_feet(bpy, scenes, add_biped(scenes, "Pinned")[0], bpy.ops.osteo.pin_bones)
    ground = scenes.add_mesh(shapes.moved(shapes.grid(2, 2, step=4), (-2, -2, 0)), "Ground")
    ground.location.z, ground.rotation_euler.y = 0.2, 0.3
    for name, bake in (("Planted", False), ("Planted and baked", True)):
        options = {"ground": "Ground", "bake": bake, "frame_end": 3}
        on_feet(bpy, scenes, add_biped(scenes, name)[0], bpy.ops.osteo.plant_feet, **options)


def add_match(bpy, scenes):
    """By frame 3 the left forearm and both toes turn by 0.5. The match omits the left toe."""
    source, target = add_biped(scenes, "Actor")[0], add_biped(scenes, "Hero", 0.3, 0.4)[0]
    for name in ("forearm.L", "toe.L", "toe.R"):
        bone = source.pose.bones[name]
        for frame, angle in ((1, 0), (3, 0.5)):
            bone.rotation_quaternion = osteo.rotations.from_euler((angle, 0, 0))
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    scenes.select(source, target)
    bpy.ops.osteo.match_bones()
    [part] = (part for part in target.osteo_match.parts if part.target == "toe.L")
    part.target = ""


def add_ragdoll(bpy, scenes):
    """With no floor, so that it falls freely from frame 5."""
    rig, skeleton = add_biped(scenes, "Doll")
    scenes.auto_weights(scenes.add_mesh(cubes_on_bones(skeleton), "Doll skin"), rig)
    bpy.context.scene.frame_set(5)
    scenes.select(rig)
    bpy.ops.osteo.make_ragdoll(add_floor=False)


def write_scene():
    import bpy  # isort: skip
    import scenes

    import addon

    addon.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    for add in (add_marks, add_handles, add_posing, add_match, add_ragdoll):
        add(bpy, scenes)
    bpy.context.scene.frame_set(1)
    bpy.context.scene.render.filepath = "//"
    # The file browsers of the other workspaces would store the user's home folder.
    bpy.data.batch_remove([one for one in bpy.data.workspaces if one.name != "Layout"])
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("scene.blend").absolute()), compress=True)
    os._exit(0)  # The 4.2 module may crash as it quits.


if __name__ == "__main__":
    what, folder = sys.argv[1:]
    sys.path[:] = [str(Path(path).absolute()) for path in sys.path]
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    {"files": write_files, "scene": write_scene}[what]()
