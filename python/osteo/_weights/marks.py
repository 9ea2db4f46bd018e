"""Marks: the constraints that a rigger puts on a few vertices, for automatic weights to respect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Bytes, Indices
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list, connections
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined, with_twins
from osteo._model.weights import Weights

if TYPE_CHECKING:
    from osteo._core import MarksArrays

KINDS = {
    "automatic": _core.KIND_AUTOMATIC,
    "skin": _core.KIND_SKIN,
    "rigid": _core.KIND_RIGID,
    "follows": _core.KIND_FOLLOWS,
    "hangs": _core.KIND_HANGS,
}
NO_MARKS: MarksArrays = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


class Marks:
    """Constraints for `auto_weights` and `HeatPainter`. They start empty, and are changed in place.

    `vertices` is always indices or a mask, over the meshes end to end. Twins across a seam are
    marked together, and a new mark replaces what it contradicts.

    Args:
        mesh: The mesh, or the sequence of meshes, whose vertices are to be marked.
        skeleton: The skeleton whose joints the marks name.
    """

    __module__ = "osteo"

    def __init__(self, mesh: Mesh | Sequence[Mesh], skeleton: Skeleton) -> None:
        if not (meshes := as_list(mesh)):
            raise InputError("mesh is an empty sequence; there is nothing to mark")
        self._skeleton = expect.instance("skeleton", skeleton, Skeleton)
        self._points, self._shells = connections(meshes)
        count = len(self._points)
        self._owners = np.full(count, -1, np.int32)
        self._barred: dict[int, Bools] = {}
        self._fixed = np.zeros(count, bool)
        self._joints = np.zeros((count, 0), np.int32)
        self._values = np.zeros((count, 0), np.float32)
        self._kinds: Bytes = np.zeros(count, np.uint8)
        # When each vertex was last marked and last erased, for a painter to see what is new.
        self._clock, self._marked, self._erased = 0, np.zeros(count, int), np.zeros(count, int)

    def assign(self, vertices: ArrayLike, joint: int | str) -> None:
        """Gives the vertices wholly to the joint, which also takes over the surface near them.

        One vertex is enough to move a whole rigid shell to another joint. Like every mark, an
        assignment carries to the shells that lie on the marked surface or hang from it.

        Args:
            vertices: Indices or a mask, over the meshes end to end.
            joint: The name or index of a deforming joint.
        """
        index, chosen = self._skeleton.index(joint), with_twins(self._points, vertices)
        if not self._skeleton.deform[index]:
            raise InputError(f"joint {self._skeleton.names[index]!r} does not deform")
        self._stamp(chosen & (self._owners != index))
        self._owners[chosen], self._fixed[chosen] = index, False
        if index in self._barred:
            self._barred[index][chosen] = False

    def bar(self, vertices: ArrayLike, joint: int | str) -> None:
        """Keeps the joint's weight off the vertices, and off the surface near them.

        Args:
            vertices: Indices or a mask, over the meshes end to end.
            joint: The joint's name or index.
        """
        index, chosen = self._skeleton.index(joint), with_twins(self._points, vertices)
        barred = self._barred.setdefault(index, np.zeros_like(chosen))
        self._stamp(chosen & ~barred)
        barred[chosen], self._fixed[chosen] = True, False
        self._owners[chosen & (self._owners == index)] = -1

    def fix(self, vertices: ArrayLike, weights: Weights | Sequence[Weights]) -> None:
        """Holds the vertices at the weights that they have in `weights`.

        Args:
            vertices: Indices or a mask, over the meshes end to end.
            weights: The weights of each whole mesh, and not only of those vertices.
        """
        joints, values, width, _ = Joined(weights, skeleton=self._skeleton).arrays
        if len(joints) != len(self._points):
            raise InputError(f"the weights are for {len(joints)} vertices, not {len(self._points)}")
        chosen = with_twins(self._points, vertices) & (values[:, 0] > 0)
        self._clear(chosen)
        self._stamp(chosen)
        padding = ((0, 0), (0, max(width - self._joints.shape[1], 0)))
        self._joints, self._values = np.pad(self._joints, padding), np.pad(self._values, padding)
        self._fixed[chosen], self._values[chosen] = True, 0
        self._joints[chosen, :width], self._values[chosen, :width] = joints[chosen], values[chosen]

    def erase(self, vertices: ArrayLike) -> None:
        """Removes the assignments, bars and fixed weights of `vertices` (indices or a mask)."""
        had = np.any([self._owners >= 0, self._fixed, *self._barred.values()], axis=0)
        chosen = with_twins(self._points, vertices) & had
        self._clear(chosen)
        self._stamp(chosen)
        self._erased[chosen] = self._clock

    def set_kind(self, vertices: ArrayLike, kind: str) -> None:
        """Says how the shells of the vertices are weighted, from the next `auto_weights` on.

        Args:
            vertices: Indices or a mask. One vertex of a shell is enough.
            kind: "skin", from the bones; "rigid", wholly on one; "follows" what is under it;
                "hangs" from where it is attached; or "automatic".
        """
        shells = self._shells[arrays.selection("vertices", vertices, len(self._shells))]
        number = KINDS[expect.one_of("kind", kind, KINDS)]
        self._kinds[np.isin(self._shells, shells)] = number

    def assigned_to(self, joint: int | str) -> Indices:
        """The indices of the vertices assigned to `joint`."""
        return arrays.where(self._owners == self._skeleton.index(joint))

    def barred_from(self, joint: int | str) -> Indices:
        """The indices of the vertices barred from `joint`."""
        return arrays.where(self._barred.get(self._skeleton.index(joint), np.zeros(0, bool)))

    def fixed(self) -> Indices:
        """The indices of the vertices whose weights are fixed."""
        return arrays.where(self._fixed)

    def of_kind(self, kind: str) -> Indices:
        """The indices of the vertices whose shells `set_kind` has set to `kind`.

        The vertices of all other shells have the kind "automatic".
        """
        return arrays.where(self._kinds == KINDS[expect.one_of("kind", kind, KINDS)])

    def __repr__(self) -> str:
        marked = len(np.unique(self._entries()[0]))
        return f"<osteo.Marks: on {marked} of {len(self._points)} vertices>"

    def _stamp(self, chosen: Bools) -> None:
        self._clock += 1
        self._marked[chosen] = self._clock

    def _clear(self, chosen: Bools) -> None:
        self._owners[chosen], self._fixed[chosen] = -1, False
        for barred in self._barred.values():
            barred[chosen] = False

    def _entries(self) -> MarksArrays:
        """Returns (vertices, joints, values), where -1 assigns, 0 bars and more fixes a weight."""
        owned, fixed = np.flatnonzero(self._owners >= 0), np.flatnonzero(self._fixed)
        rows, slots = np.nonzero(self._values[fixed])
        parts: list[tuple[ArrayLike, ArrayLike, ArrayLike]] = [
            (owned, self._owners[owned], -1),
            (fixed[rows], self._joints[fixed[rows], slots], self._values[fixed[rows], slots]),
            *((np.flatnonzero(barred), joint, 0) for joint, barred in self._barred.items()),
        ]
        vertices, joints, values = np.hstack([np.broadcast_arrays(*part) for part in parts])
        return vertices.astype(np.int32), joints.astype(np.int32), values.astype(float)

    def _check_fit(self, meshes: Sequence[Mesh], skeleton: Skeleton) -> None:
        sizes = sum(len(mesh.vertices) for mesh in meshes), len(skeleton)
        if sizes != (own := (len(self._points), len(self._skeleton))):
            raise InputError(
                f"the marks are for {own[0]} vertices and {own[1]} joints, but there are "
                f"{sizes[0]} and {sizes[1]}"
            )
