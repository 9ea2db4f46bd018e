"""A temporary copy of an object, to see what its modifiers make of other vertex positions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

from osteo._host.arrays import Doubles

from ..common import read
from ..common.write import remove_shape_keys


class Scratch:
    """A copy without shape keys. `mixed` has the vertices as the source's keys had moved them."""

    def __init__(self, context: Context, source: Object) -> None:
        self._context, self.source, self.obj = context, source, source.copy()
        self.obj.data = source.data.copy()
        self.obj.animation_data_clear()
        self.obj.hide_viewport = self.obj.show_only_shape_key = False
        context.scene.collection.objects.link(self.obj)
        self.enable([])
        self.mixed = self.evaluate(None)
        remove_shape_keys(self.obj)

    def enable(self, names: Collection[str]) -> None:
        for modifier in self.obj.modifiers:
            modifier.show_viewport = modifier.name in names

    def evaluate(self, points: NDArray[Any] | None) -> Doubles:
        """Returns the vertices after the enabled modifiers, from `points` if those are given."""
        if points is not None:
            self.obj.data.vertices.foreach_set("co", points.astype(np.float32).ravel())
            self.obj.data.update()
        return read.column(self._evaluated().data.vertices, "co", np.float32, 3).astype(float)

    def baked(self) -> Any:
        """Returns a new mesh with the enabled modifiers applied."""
        depsgraph = self._context.evaluated_depsgraph_get()
        return bpy.data.meshes.new_from_object(
            self._evaluated(), preserve_all_data_layers=True, depsgraph=depsgraph
        )

    def replace_mesh(self, data: Any) -> None:
        old, self.obj.data = self.obj.data, data
        bpy.data.meshes.remove(old)

    def _evaluated(self) -> Object:
        return self.obj.evaluated_get(self._context.evaluated_depsgraph_get())


@contextmanager
def scratch_copy(context: Context, source: Object) -> Iterator[Scratch]:
    scratch = Scratch(context, source)
    try:
        yield scratch
    finally:
        data = scratch.obj.data
        bpy.data.objects.remove(scratch.obj)
        bpy.data.meshes.remove(data)
