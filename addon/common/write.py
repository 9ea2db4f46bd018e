"""Writes Osteo's results as plain Blender data. Each change is undone if a later one fails."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, VertexGroup
from mathutils import Matrix
from numpy.typing import NDArray

import osteo
from osteo._host.arrays import Bools, Floats, Indices

from . import read

_FEWEST_FOR_DIGITS = 1500
_BLOCK = 10_000  # The weights of this many vertices stay in the cache from one digit to the next.


class Changes:
    """A `with` block that undoes its changes, last first, if it ends in an exception."""

    def __init__(self) -> None:
        self._undo = ExitStack()

    def __enter__(self) -> "Changes":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.undo()

    def undo(self) -> None:
        self._undo.close()

    def on_failure(self, undo: Callable[..., object], *arguments: object) -> None:
        self._undo.callback(undo, *arguments)

    def set(self, holder: Any, name: str, value: object) -> None:
        before = getattr(holder, name)
        self._undo.callback(
            setattr, holder, name, before.copy() if isinstance(before, Matrix) else before
        )
        setattr(holder, name, value)

    def make_single_user(self, skin: Object) -> None:
        own = skin.data.copy()
        self._undo.callback(bpy.data.meshes.remove, own)
        self.set(skin, "data", own)

    def parent(self, skin: Object, rig: Object, frame: Matrix) -> None:
        """Parents as Ctrl-P does, but leaves the mesh in place. `frame` is `read.parent_frame`."""
        if skin.parent != rig or skin.parent_type != "OBJECT":
            inverse = rig.matrix_world.inverted_safe() @ frame
            # Setting a parent resets these properties, so an undo must restore them after it.
            for name in ("matrix_parent_inverse", "parent_bone", "parent_type"):
                self.set(skin, name, getattr(skin, name))
            self.set(skin, "parent", rig)
            skin.parent_type, skin.matrix_parent_inverse = "OBJECT", inverse
        self.deform(skin, rig)

    def deform(self, skin: Object, rig: Object) -> None:
        """Makes sure that an Armature modifier with this rig deforms the mesh."""
        ours = [m for m in skin.modifiers if m.type == "ARMATURE" and m.object == rig]
        if ours:
            self.set(ours[0], "use_vertex_groups", True)
        else:
            self._undo.callback(setattr, skin.modifiers, "active", skin.modifiers.active)
            modifier = skin.modifiers.new("Armature", "ARMATURE")
            self._undo.callback(skin.modifiers.remove, modifier)
            modifier.object = rig

    def attribute(self, skin: Object, name: str, values: NDArray[Any]) -> None:
        """Sets a boolean or integer attribute of the vertices, and makes it if it is missing."""
        attributes = skin.data.attributes
        if name in attributes:
            before = read.column(attributes[name].data, "value", values.dtype.type)
            self._undo.callback(lambda: attributes[name].data.foreach_set("value", before))
        else:
            attributes.new(name, "BOOLEAN" if values.dtype == bool else "INT", "POINT")
            self._undo.callback(lambda: attributes.remove(attributes[name]))
        attributes[name].data.foreach_set("value", values)

    def add_groups(self, skin: Object, names: Sequence[str]) -> None:
        """Adds the named vertex groups that the mesh lacks."""
        groups = skin.vertex_groups
        active = groups.active_index
        self._undo.callback(setattr, groups, "active_index", active)
        for name in names:
            if name not in groups:
                self._undo.callback(groups.remove, groups.new(name=name))
        groups.active_index = max(active, 0)

    def weights(
        self, skin: Object, names: Mapping[int, str], weights: osteo.Weights, chosen: Bools
    ) -> None:
        """Replaces, on the chosen vertices, the group of each joint in `names`."""
        if old := [
            skin.vertex_groups[name] for name in names.values() if name in skin.vertex_groups
        ]:
            vertices, groups, values = read.group_entries(skin.data)
            for group in old:
                own = (groups == group.index) & chosen[vertices]
                self._undo.callback(_restore, group, chosen, vertices[own], values[own])
                group.remove(vertices[own].tolist())
        self.add_groups(skin, list(names.values()))

        entries = by_joint(weights, chosen)
        for joint, name in names.items():
            fill(skin.vertex_groups[name], *entries[joint])


@contextmanager
def outside_edit_mode(context: Context) -> Iterator[None]:
    """Leaves Edit Mode for the block, because mesh data is stale and read-only in that mode."""
    edited = list(context.objects_in_mode) if context.mode == "EDIT_MESH" else []
    unselected = [obj for obj in edited if not obj.select_get()]
    if edited:
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        for obj in unselected:  # Only selected objects go back into Edit Mode.
            obj.select_set(True)
        if edited:
            bpy.ops.object.mode_set(mode="EDIT")
        for obj in unselected:
            obj.select_set(False)


def remove_shape_keys(skin: Object) -> None:
    """Deletes a mesh's shape keys, with their data-block.

    Up to Blender 5.0, the keys of a copied mesh count one user too many. `shape_key_clear` then
    leaves their data-block behind, and saving the file reports an invalid pointer.
    """
    if skin.data.shape_keys:
        bpy.data.batch_remove([skin.data.shape_keys])
        skin.active_shape_key_index = 0


def free_name(wanted: str, used: Collection[str]) -> str:
    """Returns an unused name: `wanted`, numbered if need be, and too short for Blender to cut."""
    stem = wanted.encode()[:56].decode(errors="ignore")
    choices = (stem, *(f"{stem}.{number:03}" for number in range(1, len(used) + 1)))
    return next(name for name in choices if name not in used)


def by_group(
    vertices: Indices, groups: Indices, values: Floats, count: int
) -> list[tuple[Indices, Floats]]:
    """Splits entries into the vertices and the values of each of the first `count` groups."""
    sizes = np.bincount(groups, minlength=count)
    order = np.argsort(groups.astype(np.min_scalar_type(len(sizes))), kind="stable")
    vertices, values, ends = vertices.take(order), values.take(order), np.cumsum([0, *sizes])
    return [(vertices[a:b], values[a:b]) for a, b in pairwise(ends[: count + 1])]


def by_joint(weights: osteo.Weights, chosen: Bools) -> list[tuple[Indices, Floats]]:
    """Returns, for each joint, the chosen vertices that it has weight on, and those weights."""
    used = np.flatnonzero((weights.values > 0) & chosen[:, None]).astype(np.int32)
    joints, values = weights.joints.take(used), weights.values.take(used)
    return by_group(used // weights.values.shape[1], joints, values, weights.joint_count)


def fill(group: VertexGroup, vertices: Indices, values: Floats) -> None:
    """Sets the group's weight at each vertex, from 0 to 1, to within 6e-8.

    `VertexGroup.add` is slow, and takes many vertices but only one value. So a large group is
    written in base 256, with one call for each value of each of three digits.
    """
    if len(vertices) < _FEWEST_FOR_DIGITS:
        fill_exactly(group, vertices, values)
        return
    steps = np.maximum(np.rint(values * 2**24), values > 0).astype(np.int32)
    blocks = -(-len(vertices) // _BLOCK)
    for block in zip(np.array_split(vertices, blocks), np.array_split(steps, blocks), strict=True):
        _fill_by_digits(group, *block)


def _fill_by_digits(group: VertexGroup, vertices: Indices, steps: Indices) -> None:
    add = group.add
    for shift, mask, how in ((16, 0x1FF, "REPLACE"), (8, 0xFF, "ADD"), (0, 0xFF, "ADD")):
        digits = (steps >> shift & mask).astype(np.uint16)
        ordered, start = vertices.take(np.argsort(digits, kind="stable")).tolist(), 0
        unit = 2.0 ** (shift - 24)
        for digit, end in enumerate(np.bincount(digits).cumsum().tolist()):
            if end > start and (digit or how == "REPLACE"):
                add(ordered[start:end], digit * unit, how)
            start = end


def fill_exactly(group: VertexGroup, vertices: Indices, values: Floats) -> None:
    add, whole = group.add, values == 1
    if whole.any():
        add(vertices[whole].tolist(), 1.0, "REPLACE")
    for vertex, value in zip(vertices[~whole].tolist(), values[~whole].tolist(), strict=True):
        add((vertex,), value, "REPLACE")


def _restore(group: VertexGroup, chosen: Bools, vertices: Indices, values: Floats) -> None:
    group.remove(np.flatnonzero(chosen).tolist())
    fill_exactly(group, vertices, values)
