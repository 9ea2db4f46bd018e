"""Every operator on every awkward scene: it works, or refuses and leaves the scene untouched."""

import numpy as np
import pytest

import osteo
from support import shapes
from support.scenes import add_armature, add_mesh, auto_weights, bpy, link, select, select_bones
from support.scenes import snapshot as outline
from support.walkers import biped

SELECTIONS = [
    ("OBJECT", "Skin"),
    ("OBJECT", "Rig"),
    ("OBJECT", "Skin", "Rig"),
    ("OBJECT", "Source", "Rig"),
    ("OBJECT", "Rig", "Source"),
    ("OBJECT", "Twin", "Skin"),
    ("OBJECT", "Skin", "Twin"),
    ("POSE", "Rig"),
    ("POSE", "Ground", "Rig"),
]
OPTIONS = {
    "drag_pose": {"offset": (0, -0.1, 0.1)},
    "fit_to_curve": {"curve": "Path", "chain_length": 2},
    "look_at": {"bake": True},
    "plant_feet": {"bake": True},
    "decimate": {"faces": 40},
}


def add_character(names):
    """Adds a bound mesh with a shape key and a modifier, and its armature, which is keyed."""
    plain = biped()
    heads = plain.heads[:, [0, 2, 1]] * (1, -1, 1)
    rig = add_armature(osteo.Skeleton(heads, plain.parents, names=plain.names), names[1])
    vertices, faces = shapes.cube()
    vertices = (vertices - vertices.mean(axis=0)) / np.ptp(vertices, axis=0) * (1.6, 0.3, 1.7)
    skin = add_mesh((vertices + (0, 0, 0.85), faces), names[0])
    auto_weights(skin, rig)
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="Smile").points[0].co.y += 0.1
    skin.modifiers.new("Triangulate", "TRIANGULATE")
    for frame in (1, 3):
        rig.pose.bones["forearm.L"].rotation_quaternion.x = 0.1 * frame
        rig.pose.bones["forearm.L"].keyframe_insert("rotation_quaternion", frame=frame)
    return skin, rig


def linked(folder, prepare=lambda rig: None):
    collection = bpy.data.collections.new("Hero")
    for thing in add_character(("Skin", "Rig")):
        collection.objects.link(thing)
    prepare(collection.objects["Rig"])
    bpy.data.libraries.write(str(folder / "hero.blend"), {collection})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(folder / "hero.blend"), link=True) as (_, wanted):
        wanted.collections = ["Hero"]
    bpy.context.scene.collection.children.link(wanted.collections[0])
    return wanted.collections[0]


def overridden(folder, editable=True, **options):
    collection = linked(folder, **options)
    scene = bpy.context.scene
    collection.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=editable)
    if collection in scene.collection.children.values():
        scene.collection.children.unlink(collection)


def overridden_but_locked(folder):
    overridden(folder, editable=False)


def no_bones(folder):
    _, rig = add_character(("Skin", "Rig"))
    rig.data = bpy.data.armatures.new("Nothing")


def not_a_number(folder):
    skin, _ = add_character(("Skin", "Rig"))
    skin.data.vertices[0].co.x = skin.data.shape_keys.reference_key.points[0].co.x = np.nan


def no_faces(folder):
    select(add_character(("Skin", "Rig"))[0])
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.delete(type="ONLY_FACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.object.modifiers.new("Weld", "WELD")


def add_surroundings():
    add_character(("Twin", "Source"))
    add_mesh(([(-3, -3, 0), (3, -3, 0), (3, 3, 0.4), (-3, 3, 0.4)], [(0, 1, 2, 3)]), "Ground")
    spline = link("Path", bpy.data.curves.new("Path", "CURVE")).data.splines.new("POLY")
    spline.points.add(1)
    spline.points[1].co = (0, 1, 1, 1)
    bpy.context.scene.frame_end = 3


def snapshot(addon):
    """Adds to the outline what the operators for shapes, poses and motion change."""

    def describe(thing):
        action = thing.animation_data and thing.animation_data.action
        state = [action and action.name, thing.osteo_planted.changes]
        state += [(part.name, part.source, part.target) for part in thing.osteo_match.parts]
        for bone in thing.pose.bones if thing.pose else ():
            state += [bone.constraints.keys(), np.round(bone.matrix_basis, 4).tolist()]
        state += addon.ik.pins.pinned(thing) if thing.pose else []
        keys = getattr(thing.data, "shape_keys", None)
        return state + [(key.name, key.value) for key in (keys.key_blocks if keys else ())]

    bpy.context.view_layer.update()
    outlines, counts = outline()
    outlines.sort(key=str)  # Blender lists linked objects in the order in which it has read them.
    # Reading the settings of an override's reference would make them, and so hide their loss.
    objects = outlines, {thing.name: describe(thing) for thing in bpy.context.scene.objects}
    return {"objects": objects, "counts": counts, "active": bpy.context.object.name}


def choose(mode, *names):
    things = [bpy.context.scene.objects[name] for name in names]
    select(*things)
    if mode == "POSE" and bpy.ops.object.mode_set.poll():
        select_bones(things[-1], "foot.L")
        things[-1].data.bones.active = things[-1].data.bones.get("foot.L")
        bpy.ops.object.posemode_toggle()


def reopen(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    bpy.ops.wm.open_mainfile(filepath=str(path))


@pytest.mark.parametrize(
    "make", [linked, overridden, overridden_but_locked, no_bones, not_a_number, no_faces]
)
def test_an_operator_works_for_good_or_changes_nothing(addon, make, tmp_path):
    make(tmp_path)
    add_surroundings()
    reopen(tmp_path / "scene.blend")
    faults, calls = [], 0
    for selection in SELECTIONS:
        before = None
        for name in dir(bpy.ops.osteo):
            if before is None:
                bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
                choose(*selection)
                before = snapshot(addon)
            operator = getattr(bpy.ops.osteo, name)
            if not operator.poll():
                continue
            calls += 1
            try:
                operator(**OPTIONS.get(name, {}))
            except RuntimeError as error:
                if "Traceback" in str(error) or snapshot(addon) != before:
                    faults.append((selection, name, str(error)))
                    before = None
                continue
            if (done := snapshot(addon)) != before:
                before = None
                reopen(tmp_path / "done.blend")
                if snapshot(addon)["objects"] != done["objects"]:
                    faults.append((selection, name, "the saved file has lost the result"))
    assert calls > 50
    assert not faults


def test_an_override_can_change_the_pins_and_the_match_of_its_library(addon, tmp_path):
    def prepare(rig):
        rig.pose.bones["foot.L"]["osteo_pin"] = 1
        part = rig.osteo_match.parts.add()
        part.name, part.source, part.target = "foot.L", "hand.R", "hand.R"

    overridden(tmp_path, prepare=prepare)
    add_surroundings()
    choose("OBJECT", "Source", "Rig")
    bpy.ops.osteo.match_bones()
    bpy.ops.osteo.retarget()
    choose("POSE", "Rig")
    bpy.ops.osteo.pin_bones(clear=True)
    select_bones(bpy.context.object, "foot.R")
    bpy.ops.osteo.pin_bones()
    for _ in range(2):
        reopen(tmp_path / "shot.blend")
    rig = bpy.context.scene.objects["Rig"]
    assert addon.ik.pins.pinned(rig) == ["foot.R"]
    assert [rig.osteo_match.parts[name].target for name in ("foot.L", "head")] == ["foot.L", "head"]
    assert rig.animation_data.action.name.startswith("Rig Source")


@pytest.mark.parametrize("operator", ["decimate", "apply_modifiers"])
def test_a_refused_mesh_is_called_by_its_own_name(operator, tmp_path):
    not_a_number(tmp_path)
    choose("OBJECT", "Skin")
    with pytest.raises(RuntimeError, match=r'"Skin": vertices\[0\] holds NaN'):
        getattr(bpy.ops.osteo, operator)()
