"""Exporting Rigify's human. This runs last, for the reason that test_with_rigify.py gives."""

import numpy as np
import pytest

from support.control_rigs import flesh_on
from support.scenes import bpy, evaluated, select

FRAMES = range(1, 8)


def played(skin):
    frames = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        frames.append(evaluated(skin))
    return np.array(frames)


@pytest.mark.parametrize(
    ("engine", "line"),
    [
        (
            "UNREAL",
            "hand_l lowerarm_l upperarm_l clavicle_l spine_03 spine_02 spine_01 pelvis root",
        ),
        ("UNITY", "LeftFoot LeftLowerLeg LeftUpperLeg Hips Root"),
    ],
    ids=["unreal", "unity"],
)
def test_a_walk_on_the_controls_plays_the_same_after_import(addon, walker, tmp_path, engine, line):
    import addon_utils

    action = walker.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, FRAMES[0], FRAMES[-1]
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    addon_utils.disable("rigify", default_set=True)
    rig = bpy.data.objects["rig"]
    skin, deforming = flesh_on(rig), sum(bone.use_deform for bone in rig.data.bones)
    select(walker, rig)
    bpy.ops.osteo.retarget()
    bpy.ops.osteo.export_for_engine(filepath=str(tmp_path / "hero"), engine=engine)
    found = {entry.summary.kind: entry.summary for entry in addon.common.findings.current()}
    assert found.keys() == {"kept_joints", "lost_shear", "bendy_bones"}
    for bone in rig.data.bones:
        bone.bbone_segments = 1
    wanted, stretches = played(skin), []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        stretches += [abs(b.length - b.bone.length) for b in rig.pose.bones if b.bone.use_deform]
    assert np.ptp(wanted, axis=0).max() > 0.1

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "hero.fbx"))
    [rig] = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    bones, names = rig.data.bones, line.split()
    assert [bone.name for bone in bones[names[0]].parent_recursive] == names[1:]
    assert len(bones) == deforming + 1 == len(bones[names[-1]].children_recursive) + 1
    points = played(bpy.data.objects["Skin"])
    nearest = np.linalg.norm(points[:, :, None] - wanted[:, None], axis=3).max(axis=0).min(axis=1)
    assert nearest.max() == pytest.approx(found["lost_shear"].value, abs=2e-4)
    assert nearest.max() < 1.1 * max(stretches)  # No error builds up along a chain.
