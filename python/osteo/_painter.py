"""Heat-diffusion painting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic

import numpy as np
from numpy.typing import ArrayLike

from osteo import _arrays, _core, _expect, _tables
from osteo._arrays import Indices
from osteo._edit import Edit
from osteo._marks import NO_MARKS, Marks
from osteo._mesh import Mesh, join
from osteo._skeleton import Skeleton
from osteo._tables import Joined, OneOrMany
from osteo._weights import table_width

_MOST_ADDED = 4  # Influences that one update may add to a vertex.


class HeatPainter(Generic[OneOrMany]):
    """Keeps weights up with marks as those are made, by solving again only near the new ones.

    Weights away from the marks stay as they are, even if they were made by hand. Around an erased
    mark they go back to the automatic ones. Making a painter takes as long as `auto_weights`.

    Args:
        mesh: One or several, at rest.
        weights: Those to start from, which count as having `marks` in them already.
        skeleton: As for `auto_weights`.
        marks: Default: new, empty ones.
        max_influences: As for `auto_weights`.
        progress: As for `auto_weights`.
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
        progress: Callable[[float], object] | None = None,
    ) -> None:
        self._meshes, self._skeleton = Joined(weights, mesh, skeleton).meshes, skeleton
        self._limit = table_width(max_influences, len(skeleton)) or len(skeleton)
        own = Marks(mesh, skeleton) if marks is None else _expect.instance("marks", marks, Marks)
        own._check_fit(self._meshes, skeleton)
        self._restart(weights, own)
        kinds = own._kinds if own._kinds.any() else None
        self._canvas = _core.auto_weights(
            join(self._meshes),
            skeleton._arrays,
            0,
            None,
            None,
            NO_MARKS,
            kinds,
            True,
            _expect.listener(progress),
        )

    @property
    def marks(self) -> Marks:
        """Change these, and then call `update`."""
        return self._marks

    @property
    def weights(self) -> OneOrMany:
        """As of the last `update`."""
        return self._weights

    def update(self, *, locked: ArrayLike = ()) -> Indices:
        """Solves around the marks that have changed, and returns the vertices that it solved.

        Args:
            locked: Joints that keep their weights: names, indices or a mask.
        """
        marks = self._marks
        joined = Joined(self._weights, skeleton=self._skeleton)
        width, new = joined.arrays[2], marks._marked > self._seen
        edit = Edit(joined, new, locked, min(self._limit, width + _MOST_ADDED))
        changed, erasing = np.empty_like(new), bool((marks._erased > self._seen).any())
        _core.brush(edit.arrays, self._canvas, marks._entries(), erasing, changed)
        edit.limit = min(self._limit, width)
        self._restart(_tables.like(self._weights, edit.results()), marks)
        return _arrays.where(changed)

    def __repr__(self) -> str:
        return f"<osteo.HeatPainter: {len(self._marks._marked)} vertices>"

    def _restart(self, weights: OneOrMany, marks: Marks) -> None:
        self._weights: OneOrMany = weights
        self._marks, self._seen = marks, marks._clock
