"""Bakes pose correctives into morph weights, so that a player needs to know nothing of their rules.

A baked weight is replaced and never added to, and `animations.read` leaves it out of the clip. So
no round of loading and saving applies a corrective twice.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from osteo._base.arrays import Doubles
from osteo._model.clip import Clip, linear_times
from osteo._model.pose import Pose
from osteo._model.track import Track, merged_times
from osteo._shapes.rules import Rules
from osteo.io._gltf import accessors, animations, morphs, prune
from osteo.io._gltf.animations import AnimatedRig
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.targets import target_of


@dataclass(frozen=True)
class _Follower:
    """A node whose mesh has pose correctives, and the rig that they follow."""

    node: int
    mesh: Json
    rules: Rules
    animated: AnimatedRig

    def weights(self, others: Doubles, pose: Pose, own: dict[str, Doubles]) -> Doubles:
        """Returns the morph weights `others`, with the pose correctives' columns replaced."""
        names = morphs.names_of(self.mesh)
        values = np.array(others, float)
        for name in self.rules.pose_correctives:
            values[..., names.index(name)] = own.get(name, 0)
        turns = self.rules.joint_rotations(pose, self.animated.skeleton)
        return self.rules.add_pose_correctives(values, turns)


def bake(
    document: Document, rigs: Sequence[AnimatedRig], clips: Sequence[Clip], changed: Collection[int]
) -> None:
    """Bakes the animations of the added `clips`, and all others for the meshes in `changed`.

    The default morph weights of those meshes are set for the pose that the file is saved in.
    """
    added, dead = {clip.name: clip for clip in clips}, set[int]()
    for follower in _followers(document, rigs):
        node, animated = document.item("nodes", follower.node), follower.animated
        zeros = np.zeros(len(morphs.names_of(follower.mesh)))
        holder = node if node.get("weights") else follower.mesh
        default = zeros + (holder.get("weights") or 0)
        if node["mesh"] in changed:
            default = follower.weights(default, animated.rig.saved_pose(animated.skeleton), {})
            default = default.round(7)
            if default.any() or "weights" in holder:
                holder["weights"] = default.tolist()
        for index, animation in enumerate(document.all("animations")):
            clip = added.get(animations.name_of(animation, index))
            if clip is None and node["mesh"] not in changed:
                continue
            if track := _baked_track(document, animation, follower, default, clip):
                dead |= _set_weights(document, animation, follower.node, track)
    prune.remove_accessors(document, dead)


def _followers(document: Document, rigs: Sequence[AnimatedRig]) -> Iterator[_Follower]:
    """Yields the nodes with pose correctives. A skinned mesh follows its own rig if it can."""
    for index, node in enumerate(document.all("nodes")):
        if "mesh" not in node:
            continue
        mesh = document.item("meshes", node["mesh"])
        rules = morphs.rules_of(document, mesh)
        able = [each for each in rigs if set(rules.joints) <= set(each.skeleton.names)]
        if rules.joints and able:
            own = [each for each in able if node.get("skin") in each.rig.to_model]
            yield _Follower(index, mesh, rules, (own or able)[0])


def _baked_track(
    document: Document, animation: Json, follower: _Follower, default: Doubles, added: Clip | None
) -> Track | None:
    """Returns the node's morph weights in an animation, or None if it needs no track of them."""
    tracks = dict(animations.read_tracks(document, animation))
    motion = animations.clip_of(follower.animated, tracks, {}, "")
    joints = map(follower.animated.skeleton.index, follower.rules.joints)
    turning = [motion.rotations[joint] for joint in joints if joint in motion.rotations]
    old = tracks.get((follower.node, "weights"))
    times = merged_times(
        motion.times[:1],
        *(linear_times(track, bends=True) for track in turning),
        *([linear_times(old)] if old else []),
    )
    others = old.sample(times) if old else np.tile(default, (len(times), 1))
    own = {} if added is None else added.sample_shapes(times)
    weights = follower.weights(others, motion.sample(times), own)
    return Track(times, weights) if old or np.abs(weights - default).max() > 1e-6 else None


def _set_weights(document: Document, animation: Json, node: int, track: Track) -> set[int]:
    """Gives a node a new channel of morph weights, and returns the accessors that it replaces."""
    target, samplers = {"node": node, "path": "weights"}, animation["samplers"]
    channels = animation["channels"]
    # The new channel has every weight, so it replaces those that point at a single one.
    channels[:] = [
        c for c in channels if target_of(c).get("node") != node or "element" not in target_of(c)
    ]
    sampler = {
        "input": accessors.add(document, track.times[:, None].astype("<f4"), bounds=True),
        "output": accessors.add(document, track.values.reshape(-1, 1).astype("<f4")),
        "interpolation": "LINEAR",
    }
    channel = next((c for c in channels if target.items() <= target_of(c).items()), None)
    if channel is None:
        channels.append(channel := {"target": target})
    elif sum(other["sampler"] == channel["sampler"] for other in channels) == 1:
        old, samplers[channel["sampler"]] = samplers[channel["sampler"]], sampler
        return {old["input"], old["output"]}
    channel["sampler"] = len(samplers)
    samplers.append(sampler)
    return set()
