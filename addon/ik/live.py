"""Chains that follow their targets as those move. This is not saved: bake it to keep it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._arrays import Doubles

from ..frame import keys
from ..frame.handles import Handle
from ..frame.operators import OsteoOperator
from ..frame.puppet import Puppet
from .posing import Plan, following_paused, sample


@dataclass
class _Follower:
    rig: Handle
    bone: str
    watched: list[Handle]
    plan: Callable[[Puppet, list[Object]], Plan]
    seen: bytes = b""  # What it last solved for.
    wrote: keys.Channels = field(default_factory=dict)
    home: dict[str, Doubles] = field(default_factory=dict)  # The rotations that it sets out from.


_followers: list[_Follower] = []


def bones() -> list[str]:
    return [follower.bone for follower in _followers if follower.rig.find()]


def start(
    rig: Object, bone: str, watched: list[Object], plan: Callable[[Puppet, list[Object]], Plan]
) -> None:
    _followers.append(_Follower(Handle.of(rig), bone, list(map(Handle.of, watched)), plan))
    for handlers in _handler_lists():
        if _follow not in handlers:
            handlers.append(_follow)


def stop(rig: Object | None = None, bone: str = "") -> None:
    """That chain, or with no rig all."""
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
                print(f"Osteo no longer follows with {follower.bone}: {error}")
                _followers.remove(follower)


def _catch_up(follower: _Follower, context: Context) -> None:
    rig, watched = follower.rig.get(), [handle.find() for handle in follower.watched]
    if None in watched:
        raise osteo.OsteoError("its target has been deleted")
    if rig.mode == "EDIT":
        return
    puppet = Puppet(rig)
    plan = follower.plan(puppet, watched)
    samples = sample(context, puppet, plan, None)
    base = rig.pose.bones[plan.written[-1][0]].parent
    inputs = [*samples.watched, base.matrix if base else 0]
    # Setting the bones brings this handler back, and then nothing has moved.
    seen = b"".join(np.array(value, float).tobytes() for value in inputs)
    if seen == follower.seen and samples.channels[0] == follower.wrote:
        return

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
    follower.seen, follower.wrote = seen, keys.current(rig, plan.written)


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
