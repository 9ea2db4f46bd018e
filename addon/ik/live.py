"""Chains that follow their targets as the targets move. Following is not saved in the .blend."""

from collections.abc import Callable
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._host.arrays import Doubles

from ..common import keys
from ..common.control_rig import open_armature
from ..common.object_refs import ObjectRef
from ..common.operators import OsteoOperator
from ..common.posed_armature import PosedArmature
from .posing import Plan, following_paused, sample

# A planner makes the plan for a bone, from the objects that the bone follows.
Planner = Callable[[str, PosedArmature, list[Object]], Plan]


@dataclass
class _Follower:
    rig: ObjectRef
    names: list[str]  # The names of all the rig's bones, to tell when one is renamed.
    bone: str
    watched: list[ObjectRef]
    plan: Planner
    last_inputs: bytes = b""  # The result of `_inputs` at the last solve.
    last_written: keys.Channels = field(default_factory=dict)
    # By bone, the rotation that each solve starts from.
    start_rotations: dict[str, Doubles] = field(default_factory=dict)


_followers: list[_Follower] = []
_failures: list[tuple[ObjectRef, str]] = []


def bones() -> list[str]:
    return [follower.bone for follower in _followers if follower.rig.find()]


def failures() -> list[str]:
    """Returns why chains have stopped following, since a chain was last started or stopped."""
    return [message for rig, message in _failures if rig.find()]


def start(rig: Object, bone: str, watched: list[Object], plan: Planner) -> None:
    names = rig.data.bones.keys()
    _followers.append(
        _Follower(ObjectRef.of(rig), names, bone, list(map(ObjectRef.of, watched)), plan)
    )
    for handlers in _handler_lists():
        if _follow not in handlers:
            handlers.append(_follow)


def stop(rig: Object | None = None, bone: str = "") -> None:
    """Stops the chain that ends in this bone, or all chains if no rig is given."""
    _failures.clear()
    _followers[:] = [f for f in _followers if rig and (f.rig.find() != rig or f.bone != bone)]
    for handlers in _handler_lists():
        if not _followers and _follow in handlers:
            handlers.remove(_follow)


def _handler_lists() -> list[list[object]]:
    return [bpy.app.handlers.depsgraph_update_post, bpy.app.handlers.frame_change_post]


def _follow(scene: object, depsgraph: object = None) -> None:
    if following_paused or bpy.app.is_job_running("RENDER"):
        return
    with following_paused:
        for follower in list(_followers):
            try:
                _solve_again(follower, bpy.context)
            except osteo.OsteoError as error:
                _failures.append((follower.rig, f'"{follower.bone}" no longer follows: {error}'))
                _followers.remove(follower)


def _solve_again(follower: _Follower, context: Context) -> None:
    rig, watched = follower.rig.find(), [ref.find() for ref in follower.watched]
    if rig is None or None in watched:
        raise osteo.OsteoError("its armature or its target has been deleted")
    if rig.mode == "EDIT":
        return
    _notice_renaming(follower, rig.data.bones.keys())
    # Every change to the scene calls this handler, and most changes leave the chain's inputs alone.
    untouched = keys.current(rig, list(follower.last_written)) == follower.last_written
    if untouched and _inputs(rig, follower, watched) == follower.last_inputs:
        return

    with open_armature(rig, [follower.bone], alone=True) as armature:
        _solve(follower, context, armature, watched, untouched=untouched)
    follower.last_inputs = _inputs(rig, follower, watched)


def _solve(
    follower: _Follower,
    context: Context,
    armature: PosedArmature,
    watched: list[Object],
    *,
    untouched: bool,
) -> None:
    plan = follower.plan(follower.bone, armature, watched)
    samples = sample(context, armature, plan, None)
    # From its last result a chain would drift, and a straight knee could bend backwards.
    rotations = samples.start.rotations[0]
    for key in (key for key in plan.written if key[1] != "scale"):
        joint = armature.skeleton.index(key[0])
        # The bone has been posed by its keys or by hand since the last solve.
        is_own = key in follower.last_written
        is_kept = samples.channels[0][key] == follower.last_written[key] if is_own else untouched
        if not is_kept or key[0] not in follower.start_rotations:
            follower.start_rotations[key[0]] = rotations[joint].copy()
        rotations[joint] = follower.start_rotations[key[0]]
    keyed = armature.by_frame(
        samples.frames, plan.solve(samples).pose, plan.written, samples.channels[0]
    )
    keys.assign(armature.rig, channels := keyed[samples.frames[0]])
    follower.last_written = keys.current(armature.rig, [*follower.last_written | channels])


def _inputs(rig: Object, follower: _Follower, watched: list[Object]) -> bytes:
    """Returns the matrices of the rig, the targets and the chain's parent bone, as bytes."""
    chain = {name for name, _ in follower.last_written}
    base = next(
        (b for b in rig.pose.bones[follower.bone].parent_recursive if b.name not in chain), None
    )
    matrices = [obj.matrix_world for obj in (rig, *watched)] + ([base.matrix] if base else [])
    return np.array(matrices).tobytes()


def _notice_renaming(follower: _Follower, names: list[str]) -> None:
    """Updates the follower's bone names. A renamed bone is known by keeping its index."""
    before, follower.names = follower.names, names
    if names == before:
        return
    if len(names) == len(before) and set(names) != set(before):
        known = set(before)
        renamed = {old: new for old, new in zip(before, names, strict=True) if new not in known}
    else:
        renamed = {}
    now = {name: name for name in names} | renamed
    if follower.bone not in now:
        raise osteo.OsteoError("the bone has been deleted")
    follower.bone, follower.last_inputs = now[follower.bone], b""
    follower.start_rotations = {
        now[name]: rotation for name, rotation in follower.start_rotations.items() if name in now
    }
    follower.last_written = {
        (now[n], key): v for (n, key), v in follower.last_written.items() if n in now
    }


class OSTEO_OT_stop_following(OsteoOperator):
    """Leave the chains that follow a target where they are"""

    bl_idname = "osteo.stop_following"
    bl_label = "Stop Following"
    bl_options = {"REGISTER"}

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return None if bones() else "No bone is following a target"

    def run(self, context: Context) -> None:
        stop()
