"""A copy of a mesh's vertex groups, by which they are rewritten only where they change."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Object, VertexGroup

import osteo
from osteo._host.arrays import Bools, Floats, Indices
from osteo._host.partial_binds import influence_table

from ..common import read, write

_Entries = tuple[Indices, Floats]  # The vertices of one group, and their weights.
_EMPTY: _Entries = np.empty(0, np.int32), np.empty(0, np.float32)
_TOLERANCE = 5e-7  # A weight that changes by no more than this is not written again.


def _read(skin: Object) -> list[_Entries]:
    vertices, groups, values = read.group_entries(skin.data)
    return write.by_group(vertices, groups, values, len(skin.vertex_groups))


def _difference(old: _Entries, new: _Entries, count: int) -> tuple[Indices, Bools]:
    """Returns the vertices that leave a group, and a mask of the new entries that differ."""
    held = np.full(count, -1, np.float32)
    held[old[0]] = old[1]
    differs = np.abs(held[new[0]] - new[1]) > _TOLERANCE
    held[new[0]] = -1
    return old[0][held[old[0]] >= 0], differs


class TrackedGroups:
    """Groups are known by index, which a renamed bone does not change. It holds no Blender data."""

    def __init__(self, skin: Object) -> None:
        self._count = len(skin.data.vertices)
        self._original = _read(skin)
        self._current = self._original

    def is_current(self, skin: Object) -> bool:
        """Whether the mesh still has the weights that were last written."""
        if not self.fits(skin):
            return False
        pairs = zip(self._current, _read(skin), strict=True)
        differences = (_difference(old, new, self._count) for old, new in pairs)
        return not any(len(gone) or differs.any() for gone, differs in differences)

    def fits(self, skin: Object) -> bool:
        sizes = len(skin.data.vertices), len(skin.vertex_groups)
        return sizes == (self._count, len(self._current))

    def base_weights(self, skin: Object, names: Sequence[str]) -> tuple[Indices, Floats]:
        """Does as `read.weights`, for the base weights, so that no solve depends on the last."""
        joint = {name: index for index, name in enumerate(names)}
        by_group = np.array([joint.get(group.name, -1) for group in skin.vertex_groups], np.int32)
        base = self._base(skin)
        vertices, values = map(np.concatenate, zip(_EMPTY, *base, strict=True))
        joints = np.repeat(by_group, np.array([len(own) for own, _ in base], np.intp))
        order = np.argsort(vertices, kind="stable")
        return influence_table(vertices[order], joints[order], values[order], self._count)

    def update(
        self,
        changes: write.Changes,
        skin: Object,
        names: Mapping[int, str],
        weights: osteo.Weights,
        chosen: Bools,
    ) -> bool:
        """Does as `Changes.weights`, and returns whether anything changed.

        Other groups and other vertices get their base weights back.
        """
        changes.add_groups(skin, list(names.values()))
        solved, groups = write.by_joint(weights, chosen), skin.vertex_groups
        joints = {groups[name].index: joint for joint, name in names.items()}
        wanted = self._base(skin)
        for index, joint in joints.items():
            old, new = wanted[index], solved[joint]
            kept = ~chosen[old[0]]
            wanted[index] = np.append(old[0][kept], new[0]), np.append(old[1][kept], new[1])
        return self._set(changes, skin, wanted)

    def restore(self, changes: write.Changes, skin: Object) -> None:
        self._set(changes, skin, self._padded(self._original, skin))

    def drop_unused(self, skin: Object, used: set[str]) -> bool:
        """Removes the added groups that are not named in `used`, and returns whether there were."""
        added = list(skin.vertex_groups)[len(self._original) :]
        unused = [group for group in added if group.name not in used]
        for group in reversed(unused):
            del self._current[group.index]
            skin.vertex_groups.remove(group)
        return bool(unused)

    def _base(self, skin: Object) -> list[_Entries]:
        """Returns the original weights, but a locked group as it now stands."""
        original, current = self._padded(self._original, skin), self._padded(self._current, skin)
        return [(current if g.lock_weight else original)[g.index] for g in skin.vertex_groups]

    @staticmethod
    def _padded(entries: list[_Entries], skin: Object) -> list[_Entries]:
        return entries + [_EMPTY] * (len(skin.vertex_groups) - len(entries))

    def _set(self, changes: write.Changes, skin: Object, wanted: list[_Entries]) -> bool:
        changed, before = len(wanted) != len(self._current), self._padded(self._current, skin)
        current = list(before)
        for group, old, new in zip(skin.vertex_groups, before, wanted, strict=True):
            gone, differs = _difference(old, new, self._count)
            if len(gone) or differs.any():
                changed = True
                changes.on_failure(_put_back, group, new[0], old)
                group.remove(gone.tolist())
                write.fill(group, new[0][differs], new[1][differs])
                # The copy keeps the weights that were not written, so that no error builds up.
                held = np.empty(self._count, np.float32)
                held[old[0]], held[new[0][differs]] = old[1], new[1][differs]
                current[group.index] = new[0], held[new[0]]
        changes.set(self, "_current", current)
        return changed


def _put_back(group: VertexGroup, written: Indices, old: _Entries) -> None:
    group.remove(written.tolist())
    write.fill_exactly(group, *old)
