"""Converts between glTF animations and clips.

A node's transform is absolute and a pose is relative to rest. Usually each is an affine map of the
other, which keeps keys and curves as they are. Where a node between joints moves, or a rest frame
is scaled unevenly, the motion is baked through matrices instead.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, takewhile

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles, Floats
from osteo._errors import InputError
from osteo._model.blocks import frame_blocks
from osteo._model.clip import CHANNELS, Clip, continuous, linear_times
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import Interpolation, Track, merged_times
from osteo.io._gltf import accessors, build, morph_tracks, morphs, prune
from osteo.io._gltf.document import Document, Json
from osteo.io._gltf.rigs import Rig
from osteo.io._gltf.targets import target_of

_PATHS = dict(zip(CHANNELS, ("rotation", "translation", "scale"), strict=True))
_INTERPOLATIONS: dict[str, Interpolation] = {
    "STEP": "step",
    "LINEAR": "linear",
    "CUBICSPLINE": "hermite",
}
_TO_WXYZ = np.roll(np.eye(4), 1, axis=0)
_Maps = dict[str, tuple[Doubles, Doubles]]  # By channel, each joint's matrix and offset.


class AnimatedRig:
    """A rig together with the nodes above and between its joints.

    `nodes` is a skeleton of all those nodes, whose pose is their local transforms.
    `to_parent_joint` has, for each joint, the matrix from its parent node's space to its parent
    joint's space.
    """

    def __init__(self, document: Document, rig: Rig, skeleton: Skeleton) -> None:
        self.document, self.rig, self.skeleton = document, rig, skeleton
        tree, joints = rig.tree, set(rig.nodes)
        links = [
            list(takewhile(lambda n: n not in joints, tree.ancestors(node))) for node in rig.nodes
        ]
        self.members = list(dict.fromkeys([*rig.nodes, *chain.from_iterable(links)]))
        self.index_of = {node: index for index, node in enumerate(self.members)}
        self.nodes = Skeleton(
            np.zeros((len(self.members), 3)),
            [self.index_of.get(tree.parents[n], -1) for n in self.members],
        )
        self.saved = self.nodes.pose_from_matrices(tree.local[self.members], space="local")
        self.to_parent_joint = np.array(
            [np.linalg.multi_dot([np.eye(4), np.eye(4), *tree.local[link[::-1]]]) for link in links]
        )
        self.rest = np.linalg.pinv(self.to_parent_joint) @ skeleton.joint_matrices(space="local")

    def maps(self) -> _Maps | None:
        """Returns the affine maps from a pose's channels to the nodes' values.

        Returns None unless every rest frame is scaled evenly.
        """
        linear = self.rest[:, :3, :3]
        quaternions = rotations.from_matrix(linear)
        scales = np.cbrt(np.linalg.det(linear))[:, None, None]
        if (scales <= 0).any() or np.abs(
            linear / scales - rotations.to_matrix(quaternions)
        ).max() > 2e-5:
            return None
        left_product = rotations.multiply(quaternions[:, None], np.eye(4)).swapaxes(1, 2)
        return {
            "rotations": (_TO_WXYZ.T @ left_product, np.zeros((len(quaternions), 4))),
            "translations": (linear, self.rest[:, :3, 3]),
            "scales": (scales * np.eye(3), np.zeros((len(quaternions), 3))),
        }

    def saved_value(self, channel: str, index: int) -> Doubles:
        value: Doubles = getattr(self.saved, channel)[index]
        return np.roll(value, -1) if channel == "rotations" else value


def read(document: Document, rigs: Sequence[AnimatedRig]) -> Iterator[Clip]:
    """Yields a clip for each animation and each skeleton that it moves.

    An animation that moves only blend shapes gives one clip with no skeleton.
    """
    for index, animation in enumerate(document.all("animations")):
        name, tracks = name_of(animation, index), dict(read_tracks(document, animation))
        shapes = dict(reversed(list(_shape_tracks(document, tracks))))
        moved = {node for node, path in tracks if path != "weights"}
        moved_rigs = [animated for animated in rigs if not moved.isdisjoint(animated.index_of)]
        yield from (clip_of(animated, tracks, shapes, name) for animated in moved_rigs)
        if shapes and not moved_rigs:
            yield Clip(shapes=shapes, name=name)


def write(document: Document, animated: AnimatedRig | None, clip: Clip) -> None:
    # The channels are made one at a time, so that a long take is never copied whole.
    channels = chain(
        _joint_channels(animated, clip) if animated else (), _shape_channels(document, clip)
    )
    if (first := next(channels, None)) is None:
        raise InputError(f"the clip {clip.name!r} moves nothing")
    early = min(float(clip.times[0]), 0)  # glTF has no times before 0.
    delayed = (own._replace(times=own.times - early) for own in chain([first], channels))
    build.add_animation(document, clip.name, delayed)


def remove(document: Document, names: set[str]) -> None:
    removed = [
        other
        for index, other in enumerate(document.all("animations"))
        if name_of(other, index) in names
    ]
    document.keep_only(
        "animations", lambda animation: all(animation is not other for other in removed)
    )
    prune.remove_accessors(
        document,
        {s[key] for other in removed for s in other["samplers"] for key in ("input", "output")},
    )


def name_of(animation: Json, index: int) -> str:
    return str(animation.get("name") or f"animation_{index}")


def read_tracks(document: Document, animation: Json) -> Iterator[tuple[tuple[int, str], Track]]:
    """Yields each animated node and path, and its track. A node has one track of morph weights."""
    weights: list[tuple[Json, Track]] = []
    for channel in animation["channels"]:
        target = target_of(channel)
        node, path = target.get("node"), target["path"]
        sampler = animation["samplers"][channel["sampler"]]
        times = accessors.read(document, sampler["input"], 1)[:, 0]
        if not len(times):
            continue
        if path == "weights":
            weights.append((target, _read_track(document, sampler, times, 1)))
        elif node is not None and path in _PATHS.values():
            width = 4 if path == "rotation" else 3
            yield (node, path), _read_track(document, sampler, times, width)
    for node, track in morph_tracks.by_node(document, weights):
        yield (node, "weights"), track


def _read_track(document: Document, sampler: Json, times: Doubles, width: int) -> Track:
    interpolation = _INTERPOLATIONS[sampler.get("interpolation", "LINEAR")]
    keys = (
        accessors.read(document, sampler["output"], width)
        .reshape(len(times), 3 if interpolation == "hermite" else 1, -1)
        .astype(float)
    )
    kept = np.append(np.diff(times) > 0, True)  # Some exporters give a time twice.
    keys = keys[kept]
    tangents = (keys[:, 0], keys[:, 2]) if interpolation == "hermite" else None
    return Track(
        times[kept], keys[:, keys.shape[1] // 2], interpolation=interpolation, tangents=tangents
    )


def _shape_tracks(
    document: Document, tracks: dict[tuple[int, str], Track]
) -> Iterator[tuple[str, Track]]:
    """Yields the name and the track of each blend shape that morph weights animate.

    A shape with in-betweens gets back the value that gave their morph weights.
    """
    for (node, path), track in tracks.items():
        if path != "weights":
            continue
        mesh = document.item("meshes", document.item("nodes", node)["mesh"])
        names, rules = morphs.names_of(mesh), morphs.rules_of(document, mesh)
        for name in (name for name in names if name not in rules.driven):
            factors = {name: 1.0} | {
                n: at for n, (main, at) in rules.inbetweens.items() if main == name
            }
            yield name, track._mapped(np.array([factors.get(n, 0.0) for n in names]))


def clip_of(
    animated: AnimatedRig, tracks: dict[tuple[int, str], Track], shapes: dict[str, Track], name: str
) -> Clip:
    """Returns the clip that the nodes' tracks make of a rig, with the given tracks of shapes."""
    count, maps = len(animated.skeleton), animated.maps()
    node_tracks = {
        channel: {
            index: tracks.get((node, path)) or Track([0], [animated.saved_value(channel, index)])
            for node, index in animated.index_of.items()
        }
        for channel, path in _PATHS.items()
    }
    if maps is None or any(
        (node, path) in tracks for node in animated.members[count:] for path in _PATHS.values()
    ):
        node_tracks["rotations"] = {
            index: track._mapped(_TO_WXYZ) for index, track in node_tracks["rotations"].items()
        }
        node_clip = Clip(animated.nodes, **node_tracks)  # type: ignore[arg-type]
        times = node_clip._baking_times()
        poses = animated.skeleton.pose_from_matrices(
            animated.nodes.joint_matrices(node_clip.sample(times))[:, :count]
        )
        return Clip.from_poses(animated.skeleton, times, poses, shapes=shapes, name=name)
    mapped: dict[str, dict[int, Track]] = {channel: {} for channel in maps}
    for channel, (matrices, shifts) in maps.items():
        for joint, inverse in enumerate(np.linalg.inv(matrices)):
            mapped[channel][joint] = node_tracks[channel][joint]._mapped(
                inverse, -inverse @ shifts[joint]
            )
    return Clip(animated.skeleton, shapes=shapes, name=name, **mapped)


def _joint_channels(animated: AnimatedRig, clip: Clip) -> Iterator[build.Channel]:
    """Yields the joints' channels, except those that only hold a node at its saved transform."""
    maps, times = animated.maps(), clip._baking_times()
    baked = _baked_keys(animated, clip, times) if maps is None else {}
    rest = Pose([[1, 0, 0, 0]])
    for channel, path in _PATHS.items():
        for joint, node in enumerate(animated.rig.nodes):
            if maps is None:
                track = Track(times, baked.pop((channel, joint)))
            else:
                given = clip._tracks[channel].get(joint) or Track([0], getattr(rest, channel))
                track = given._mapped(maps[channel][0][joint], maps[channel][1][joint])
            saved = animated.saved_value(channel, joint)
            signs = (1, -1) if path == "rotation" else (1,)
            still = (
                min(np.abs(track.values - sign * saved).max() for sign in signs)
                <= 1e-6 * np.abs(saved).max()
            )
            if still and not np.any(track._slopes) and (joint, path) != (0, "rotation"):
                continue
            # glTF cannot animate a node that has a matrix, so the matrix is decomposed.
            if "matrix" in (holder := animated.document.item("nodes", node)):
                del holder["matrix"]
                holder.update(
                    {_PATHS[c]: animated.saved_value(c, joint).tolist() for c in CHANNELS}
                )
            yield _channel(node, path, track)


def _baked_keys(animated: AnimatedRig, clip: Clip, times: Doubles) -> dict[tuple[str, int], Floats]:
    """Returns, by channel and joint, the values of the joint's node at `times`."""
    skeleton, count = animated.skeleton, len(animated.skeleton)
    loose = Skeleton(np.zeros((count, 3)), [-1] * count)
    from_parent_joint = np.linalg.pinv(animated.to_parent_joint)
    keys = {
        (channel, joint): np.empty((len(times), width), np.float32)
        for channel, (_, width) in CHANNELS.items()
        for joint in range(count)
    }
    for block in frame_blocks(len(times), len(skeleton)):
        local = skeleton.joint_matrices(clip.sample(times[block]), space="local")
        baked = loose.pose_from_matrices(from_parent_joint @ local)
        baked.rotations = np.roll(baked.rotations, -1, axis=-1)
        for (channel, joint), values in keys.items():
            values[block] = getattr(baked, channel)[:, joint]
    return keys


def _channel(node: int, path: str, track: Track) -> build.Channel:
    times, values, interpolation = (
        track.times,
        track.values,
        {v: k for k, v in _INTERPOLATIONS.items()}.get(track.interpolation),
    )
    if interpolation is None or (interpolation == "CUBICSPLINE" and len(times) == 1):
        times = linear_times(track)
        values, interpolation = track.sample(times), "LINEAR"
    if path == "rotation":
        lengths = np.linalg.norm(np.asarray(values, float), axis=1, keepdims=True)
        values = values / np.maximum(lengths, 1e-300)
        values = values if interpolation == "CUBICSPLINE" else continuous(values)
    if interpolation == "CUBICSPLINE":
        values = np.stack([track._slopes[0], values, track._slopes[1]], axis=1)
    return build.Channel(
        node,
        path,
        times,
        values.reshape(-1, 1 if path == "weights" else values.shape[-1]),
        interpolation,
    )


def _shape_channels(document: Document, clip: Clip) -> Iterator[build.Channel]:
    for index, node in enumerate(document.all("nodes")):
        mesh = document.item("meshes", node["mesh"]) if "mesh" in node else {"primitives": [{}]}
        names, rules = morphs.names_of(mesh), morphs.rules_of(document, mesh)
        if not (
            tracks := {names.index(n): track for n, track in clip.shapes.items() if n in names}
        ):
            continue
        first, *others = tracks.values()
        alike = all(
            t.interpolation == first.interpolation and np.array_equal(t.times, first.times)
            for t in others
        )
        exact = (
            alike
            and first.interpolation != "bezier"
            and (not rules.driven or first.interpolation == "step")
        )
        times = (
            first.times
            if exact
            else merged_times(*(linear_times(t, bends=bool(rules.driven)) for t in tracks.values()))
        )
        keys = np.zeros((3, len(times), len(names)))
        keys[1] = node.get("weights") or mesh.get("weights") or 0
        for column, track in tracks.items():
            keys[1, :, column] = track.sample(times)
            keys[::2, :, column] = track._slopes if exact and track._slopes else 0
        interpolation = first.interpolation if exact else "linear"
        tangents = (keys[0], keys[2]) if interpolation == "hermite" else None
        yield _channel(
            index,
            "weights",
            Track(times, rules.apply(keys[1]), interpolation=interpolation, tangents=tangents),
        )
