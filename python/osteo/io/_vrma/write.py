"""Writes a clip as a .vrma.

No node of the file is turned at rest, so its keys are what the specification calls normalised
local rotations. They come from each bone's turn in model space, and so they include the motion of
any joint between or above the humanoid's bones.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from osteo import rotations
from osteo._base import expect
from osteo._base.arrays import Doubles
from osteo._base.files import write_atomically
from osteo._base.report import Finding, Report
from osteo._base.words import counted, listed
from osteo._errors import InputError
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip, continuous, linear_times
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import Track, merged_times
from osteo.io._gltf import build, container, humanoid
from osteo.io._gltf.document import Document, Json
from osteo.io._vrma.stance import Stance, feet_among, stance_of

_PRESET_NAMES = (
    "happy angry sad relaxed surprised aa ih ou ee oh blink blinkLeft blinkRight neutral"
)
# By a shape's name in lower case, this has its preset. The second table has VRM 0.x's names.
_PRESETS = {name.lower(): name for name in _PRESET_NAMES.split()} | {
    "a": "aa",
    "i": "ih",
    "u": "ou",
    "e": "ee",
    "o": "oh",
    "joy": "happy",
    "sorrow": "sad",
    "fun": "relaxed",
    "blink_l": "blinkLeft",
    "blink_r": "blinkRight",
}
_GAZE = ("lookup", "lookdown", "lookleft", "lookright")  # A .vrma may not have these expressions.


def save_vrma(path: str | os.PathLike[str], clip: Clip) -> Report:
    """Writes a humanoid's clip as a VRM animation, whole or not at all. Any VRM can play it.

    Args:
        path: The file to write. Missing folders are made.
        clip: A clip for a VRM or any other humanoid. Its `shapes` become expressions.

    Returns:
        A report of the motion that the format cannot hold, such as that of a tail.

    Raises:
        InputError: The skeleton is not a humanoid, or the clip is empty.
        OsteoError: The file cannot be written.
    """
    path = expect.path("path", path)
    parts, findings = encode(expect.instance("clip", clip, Clip), path)
    write_atomically(path, parts)
    return Report(tuple(findings))


def encode(clip: Clip, path: Path) -> tuple[list[bytes | memoryview], list[Finding]]:
    """Returns the bytes of the file, and the findings of `save_vrma`."""
    document, extension = build.empty_document(path), dict[str, object](specVersion="1.0")
    start = min(float(clip.times[0]), 0)  # glTF allows no time before 0.
    left_out = [name for name in clip.shapes if name.lower() in _GAZE]
    shapes = {name: track for name, track in clip.shapes.items() if name not in left_out}
    if clip.skeleton is None and not shapes:
        raise InputError(f"the clip {clip.name!r} moves nothing that a .vrma can hold")

    body: Iterator[build.Channel] = iter(())
    if (skeleton := clip.skeleton) is not None:
        stance = stance_of(skeleton)
        extension["humanoid"] = {"humanBones": _add_bones(document, stance)}
        body = _bone_channels(clip, skeleton, stance)
        left_out = _joints_left_out(clip, skeleton, stance) + left_out
    expressions, face = _add_expressions(document, shapes)
    if expressions:
        extension["expressions"] = expressions
    channels = (channel._replace(times=channel.times - start) for channel in chain(body, face))
    build.add_animation(document, clip.name, channels)
    document.json["extensionsUsed"] = [humanoid.ANIMATION]
    document.json["extensions"] = {humanoid.ANIMATION: extension}

    message = f"a .vrma cannot hold {counted(len(left_out), 'moving part')}: {listed(left_out)}"
    findings = [Finding(kind="not_in_vrma", message=message)] if left_out else []
    return container.encode(document, path), findings


def _parent_rows(stance: Stance) -> list[int]:
    """Returns the index of each bone's parent among the bones, or -1 for the hips."""
    rows = {bone: row for row, bone in enumerate(stance.joints)}
    return [rows.get(humanoid.parent_among(bone, rows), -1) for bone in rows]


def _add_bones(document: Document, stance: Stance) -> Json:
    """Adds the bones as the document's first nodes, and returns the table of `humanBones`."""
    points = stance.scale * (stance.matrices[:, :3, 3] @ stance.axes - stance.origin)
    rest = Skeleton(points, _parent_rows(stance), names=list(stance.joints))
    document.json["nodes"] = build.joint_nodes(rest)
    document.item("scenes", 0)["nodes"].append(0)
    return {bone: {"node": node} for node, bone in enumerate(stance.joints)}


def _bone_channels(clip: Clip, skeleton: Skeleton, stance: Stance) -> Iterator[build.Channel]:
    times, joints = clip._baking_times(), list(stance.joints.values())
    parents, feet = _parent_rows(stance), [stance.joints[b] for b in feet_among(stance.joints)]
    from_t_pose = np.linalg.pinv(stance.matrices[:, :3, :3]) @ stance.axes
    keys, hips = np.empty((len(joints), len(times), 4), np.float32), np.empty((len(times), 3))
    soles = np.empty(len(times))
    for block in frame_blocks(len(times), len(skeleton)):
        matrices = skeleton.joint_matrices(clip.sample(times[block]))
        turns = rotations.from_matrix(stance.axes.T @ matrices[:, joints, :3, :3] @ from_t_pose)
        turns[:, 1:] = rotations.multiply(rotations.inverse(turns[:, parents[1:]]), turns[:, 1:])
        keys[:, block] = np.roll(turns, -1, axis=-1).swapaxes(0, 1)
        hips[block] = matrices[:, joints[0], :3, 3] @ stance.axes
        soles[block] = (matrices[..., :3, 3] @ stance.axes[:, 1])[:, feet].min(axis=1)

    origin = stance.origin.copy()
    if skeleton._t_pose is None:
        origin[1] = _floor(stance, soles)
    yield build.Channel(0, "translation", times, stance.scale * (hips - origin))
    for node, quaternions in enumerate(keys):
        values = continuous(quaternions.astype(float))
        kept = slice(None) if np.ptp(values, axis=0).max() > 1e-6 else sorted({0, len(times) - 1})
        yield build.Channel(node, "rotation", times[kept], values[kept])


def _floor(stance: Stance, soles: Doubles) -> float:
    """Returns the height of the clip's floor, given that of the lowest foot in each frame.

    Motion capture may rest with its hips at the origin and walk on a floor at 0, or the reverse.
    """
    lowest, at_rest = float(soles.min()), float(stance.origin[1])
    floor = 0.0 if abs(lowest) < abs(lowest - stance.sole) else at_rest
    leg = stance.matrices[0, :3, 3] @ stance.axes[:, 1] - stance.sole
    is_sunk = soles.max() < floor - leg / 2
    return lowest - (stance.sole - at_rest) if is_sunk else floor


def _add_expressions(
    document: Document, shapes: Mapping[str, Track]
) -> tuple[Json, list[build.Channel]]:
    """Adds a node for each shape, and returns the table of `expressions` and their channels."""
    table, channels = dict[str, Json](), []
    # A shape that is spelt exactly as a preset has the first claim on that preset.
    for name in sorted(shapes, key=lambda name: name not in _PRESETS.values()):
        track, preset = shapes[name], _PRESETS.get(name.lower())
        is_preset = preset is not None and preset not in table.get("preset", {})
        group, key = ("preset", str(preset)) if is_preset else ("custom", name)
        node = document.add("nodes", {"name": key})
        document.item("scenes", 0)["nodes"].append(node)
        table.setdefault(group, {})[key] = {"node": node}
        is_step = track.interpolation == "step"
        times = merged_times(track.times if is_step else linear_times(track))
        values = np.outer(np.clip(track.sample(times), 0, 1), (1, 0, 0))
        form = "STEP" if is_step else "LINEAR"
        channels.append(build.Channel(node, "translation", times, values, form))
    return table, channels


def _joints_left_out(clip: Clip, skeleton: Skeleton, stance: Stance) -> list[str]:
    """Returns the names of the joints that move, but are neither a bone nor above one."""
    carried = set(stance.joints.values())
    for joint in reversed(parents_first(skeleton.parents.tolist())):
        if joint in carried:
            carried.add(int(skeleton.parents[joint]))
    moving = {
        joint
        for tracks in (clip.rotations, clip.translations, clip.scales)
        for joint, track in tracks.items()
        if np.ptp(track.values, axis=0).max() > 1e-5
    }
    return [skeleton.names[joint] for joint in sorted(moving - carried)]
