"""Chains that follow their targets as those move. This is not saved: bake it to keep it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._base.arrays import Doubles

from ..common import keys
from ..common.handles import Handle
from ..common.operators import OsteoOperator
from ..common.puppet import Puppet
from .posing import Plan, following_paused, sample

Planner = Callable[[str, Puppet, list[Object]], Plan]  # For a bone, and the objects it watches.


@dataclass
class _Follower:
    rig: Handle
    names: list[str]  # Of all the rig's bones, to tell when one is renamed.
    bone: str
    watched: list[Handle]
    plan: Planner
    seen: bytes = b""  # What it last solved for.
    wrote: keys.Channels = field(default_factory=dict)
    home: dict[str, Doubles] = field(default_factory=dict)  # The rotations that it sets out from.


_followers: list[_Follower] = []
_lost: list[tuple[Handle, str]] = []


def bones() -> list[str]:
    return [follower.bone for follower in _followers if follower.rig.find()]


def failures() -> list[str]:
    """Why chains have stopped by themselves, since one was last started or stopped."""
    return [message for rig, message in _lost if rig.find()]


def start(rig: Object, bone: str, watched: list[Object], plan: Planner) -> None:
    names = rig.data.bones.keys()
    _followers.append(_Follower(Handle.of(rig), names, bone, list(map(Handle.of, watched)), plan))
    for handlers in _handler_lists():
        if _follow not in handlers:
            handlers.append(_follow)


def stop(rig: Object | None = None, bone: str = "") -> None:
    """That chain, or with no rig all."""
    _lost.clear()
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
                _catch_up(follower, bpy.context)
            except osteo.OsteoError as error:
                _lost.append((follower.rig, f'"{follower.bone}" no longer follows: {error}'))
                _followers.remove(follower)


def _catch_up(follower: _Follower, context: Context) -> None:
    rig, watched = follower.rig.find(), [handle.find() for handle in follower.watched]
    if rig is None or None in watched:
        raise osteo.OsteoError("its armature or its target has been deleted")
    if rig.mode == "EDIT":
        return
    _notice_renaming(follower, rig.data.bones.keys())
    # Any change to the scene brings this handler back, and most have moved nothing of ours.
    untouched = keys.current(rig, list(follower.wrote)) == follower.wrote
    if untouched and _inputs(rig, follower, watched) == follower.seen:
        return

    puppet = Puppet(rig)
    plan = follower.plan(follower.bone, puppet, watched)
    samples = sample(context, puppet, plan, None)
    # From its own last result a chain would drift, and a straightened knee could bend backwards.
    rotations = samples.start.rotations[0]
    for key in (key for key in plan.written if key[1] != "scale"):
        joint = puppet.skeleton.index(key[0])
        if samples.channels[0][key] != follower.wrote.get(key):  # By its keys, or by hand.
            follower.home[key[0]] = rotations[joint].copy()
        rotations[joint] = follower.home[key[0]]
    keys.assign(
        rig, puppet.channels(plan.solve(samples).pose[0], plan.written, samples.channels[0])
    )
    follower.wrote = keys.current(rig, plan.written)
    follower.seen = _inputs(rig, follower, watched)


def _inputs(rig: Object, follower: _Follower, watched: list[Object]) -> bytes:
    """Where the targets are, and the bone that the chain hangs from."""
    chain = {name for name, _ in follower.wrote}
    base = next(
        (b for b in rig.pose.bones[follower.bone].parent_recursive if b.name not in chain), None
    )
    matrices = [thing.matrix_world for thing in (rig, *watched)] + ([base.matrix] if base else [])
    return np.array(matrices).tobytes()


def _notice_renaming(follower: _Follower, names: list[str]) -> None:
    """A renamed bone keeps its place among the others."""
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
    follower.bone, follower.seen = now[follower.bone], b""
    follower.home = {now[name]: turn for name, turn in follower.home.items() if name in now}
    follower.wrote = {(now[n], key): v for (n, key), v in follower.wrote.items() if n in now}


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
