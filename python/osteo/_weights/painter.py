"""Heat-diffusion painting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Indices
from osteo._model import tables
from osteo._model.mesh import Mesh, join
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined, OneOrMany
from osteo._model.weights import table_width
from osteo._weights.auto import model_arrays
from osteo._weights.controls import arrays_without, find_controls, marked_joints
from osteo._weights.edit import Edit
from osteo._weights.marks import NO_MARKS, Marks

_MOST_ADDED = 4  # The most influences that one update may add to a vertex.


class HeatPainter(Generic[OneOrMany]):
    """Updates weights as marks are made, by solving again only near the new marks.

    Weights away from the marks stay as they are, even if they were made by hand. Around an erased
    mark they go back to the automatic ones. Making a painter takes as long as `auto_weights`.

    Args:
        mesh: The mesh at rest, or a sequence of meshes.
        weights: The weights to start from, which count as having `marks` in them already.
        skeleton: The skeleton to bind to. Only its deforming joints get weight.
        marks: The marks to paint with. Default: new, empty ones.
        max_influences: The most joints that one vertex may have; `None` for no limit.
        refine: Correct heat diffusion with the learned model. `False` gives heat diffusion alone.
        include_controls: Also weight IK targets, poles, a root on the floor and end markers.
            Otherwise such a control takes part only if it has weight to start with, or once it is
            marked; that update takes as long as making the painter.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels making the painter.
    """

    __module__ = "osteo"

    def __init__(
        self,
        mesh: Mesh | Sequence[Mesh],
        weights: OneOrMany,
        skeleton: Skeleton,
        *,
        marks: Marks | None = None,
        max_influences: int | None = 4,
        refine: bool = True,
        include_controls: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        self._meshes, self._skeleton = Joined(weights, mesh, skeleton).meshes, skeleton
        self._limit = table_width(max_influences, len(skeleton)) or len(skeleton)
        own = Marks(mesh, skeleton) if marks is None else expect.instance("marks", marks, Marks)
        own._check_fit(self._meshes, skeleton)
        self._refine = expect.flag("refine", refine)
        self._weights: OneOrMany = weights
        self._marks, self._seen = own, own._clock
        if (controls := find_controls(self._meshes, skeleton, include_controls)).any():
            controls[self._joints_in_use()] = False
        self._controls = controls
        self._solve(controls, progress)

    @property
    def marks(self) -> Marks:
        """The painter's marks. Change them, and then call `update`."""
        return self._marks

    @property
    def weights(self) -> OneOrMany:
        """The painted weights, as of the last `update`."""
        return self._weights

    def update(self, *, locked: ArrayLike = ()) -> Indices:
        """Solves around the marks that have changed, and returns the vertices that it solved.

        Args:
            locked: Joints that keep their weights: names, indices or a mask.
        """
        return self._update(locked, np.zeros((len(self._meshes), len(self._skeleton)), bool))

    def _update(self, locked: ArrayLike, mesh_locks: Bools) -> Indices:
        """Runs `update`, with further locks for each mesh in the (meshes, joints) `mesh_locks`."""
        marks = self._marks
        joined = Joined(self._weights, skeleton=self._skeleton)
        width, new = joined.arrays[2], marks._marked > self._seen
        edit = Edit(joined, new, locked, min(self._limit, width + _MOST_ADDED))
        changed, erasing = np.empty_like(new), bool((marks._erased > self._seen).any())
        entries = marks._entries()
        self._admit(marked_joints(entries))
        sizes = [len(mesh.vertices) for mesh in self._meshes]
        locks = mesh_locks | edit.arrays[1], np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        _core.brush(edit.arrays, *locks, self._paint_state, entries, erasing, changed)
        edit.limit = min(self._limit, width)
        self._weights, self._seen = tables.like(self._weights, edit.results()), marks._clock
        return arrays.where(changed)

    def __repr__(self) -> str:
        return f"<osteo.HeatPainter: {len(self._marks._marked)} vertices>"

    def _restart(self, weights: OneOrMany, marks: Marks) -> None:
        """Replaces the painter's weights and marks by others for the same meshes."""
        self._weights, self._marks, self._seen = weights, marks, marks._clock
        if self._controls.any():
            self._admit(self._joints_in_use())

    def _joints_in_use(self) -> Indices:
        """The joints that have weight, or a mark that gives them some, with repeats."""
        joints, values, *_ = Joined(self._weights, skeleton=self._skeleton).arrays
        return np.concatenate([joints[values > 0], marked_joints(self._marks._entries())])

    def _admit(self, joints: Indices) -> None:
        """Solves again if any of `joints` was left out as a control."""
        if self._controls[joints].any():
            controls = self._controls.copy()
            controls[joints] = False
            self._solve(controls, None)

    def _solve(self, controls: Bools, progress: Callable[[float], object] | None) -> None:
        """Makes the automatic weights, and what the core needs to paint on them."""
        kinds = self._marks._kinds
        self._paint_state = _core.auto_weights(
            join(self._meshes),
            None,
            arrays_without(self._skeleton, controls),
            model_arrays(self._skeleton, self._refine),
            0,
            None,
            NO_MARKS,
            kinds if kinds.any() else None,
            True,
            expect.listener(progress),
        )
        self._controls = controls
