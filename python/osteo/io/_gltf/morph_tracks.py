"""Joins an animation's channels of morph weights into one track for each node.

A channel moves the weights of a node or, by KHR_animation_pointer, those of a mesh, or a single
weight of either.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from osteo._errors import InputError
from osteo._model.clip import linear_times
from osteo._model.track import Track, merged_times
from osteo.io._gltf import morphs
from osteo.io._gltf.document import Document, Json

_Channel = tuple[Json, Track]  # A target, as `target_of` gives it, and its track.


def by_node(document: Document, channels: Sequence[_Channel]) -> Iterator[tuple[int, Track]]:
    """Yields each node whose morph weights the channels move, and the track of all its weights.

    A node's own weights, animated or not, override those of its mesh.
    """
    of_node, of_mesh = dict[int, list[_Channel]](), dict[int, list[_Channel]]()
    for target, track in sorted(channels, key=lambda channel: "element" in channel[0]):
        if target.get("node") is not None:
            of_node.setdefault(target["node"], []).append((target, track))
        elif "mesh" in target:
            of_mesh.setdefault(target["mesh"], []).append((target, track))
    for index, node in enumerate(document.all("nodes") if of_mesh else ()):
        if node.get("mesh") in of_mesh and not node.get("weights"):
            of_node[index] = of_mesh[node["mesh"]] + of_node.get(index, [])
    for index, own in of_node.items():
        target, track = own[-1]
        yield index, _joined(document, index, own) if "element" in target else track


def _joined(document: Document, index: int, channels: Sequence[_Channel]) -> Track:
    """Returns a node's weights with each channel laid over its defaults, in order.

    The keys stay as they are if all channels have the same times and interpolation.
    """
    node, tracks = document.item("nodes", index), [track for _, track in channels]
    mesh, first = document.item("meshes", node["mesh"]), tracks[0]
    alike = all(
        track.interpolation == first.interpolation and np.array_equal(track.times, first.times)
        for track in tracks
    )
    times = first.times if alike else merged_times(*map(linear_times, tracks))
    count = len(morphs.names_of(mesh))
    values, slopes = np.zeros((len(times), count)), np.zeros((2, len(times), count))
    values[:] = node.get("weights") or mesh.get("weights") or 0
    for target, track in channels:
        if (element := target.get("element")) is not None and element >= count:
            raise InputError(f"it animates weights[{element}] of a mesh that has {count}")
        columns = slice(None) if element is None else slice(element, element + 1)
        values[:, columns] = track.sample(times)
        if alike and track._slopes:
            slopes[:, :, columns] = track._slopes
    interpolation = first.interpolation if alike else "linear"
    tangents = (slopes[0], slopes[1]) if interpolation == "hermite" else None
    return Track(times, values, interpolation=interpolation, tangents=tangents)
